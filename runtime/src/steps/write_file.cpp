#include "steps/write_file.hpp"

#include "data/batch_shape.hpp"
#include "io/output_folder.hpp"
#include "io/parquet/to_arrow.hpp"
#include "steps/format_json.hpp"
#include "steps/format_rows.hpp"

namespace yoke::detail {
namespace {

std::string_view extension_of(const FormatRows& format) {
  using Style = FormatRows::Style;
  if (format.is_csv()) return format.separator == '\t' ? "tsv" : "csv";
  if (format.style == Style::parquet) return "parquet";
  if (format.style == Style::json) return "jsonl";
  return format.style == Style::packed ? "bin" : "txt";
}

}  // namespace

void write_rows(const FormatRows& format, const SourceCore& source, SequentialReader& reader,
                const OutputFile& file, const std::function<void()>& on_progress) {
  HostBatch spelled_out;
  const auto next = [&] {
    on_progress();
    const HostBatch* rows = reader.next();
    if (rows == nullptr || BatchShape::of(*rows).is_spelled_out()) return rows;
    spelled_out.assign(*rows);
    spell_out(spelled_out);
    return static_cast<const HostBatch*>(&spelled_out);
  };
  if (format.style == FormatRows::Style::parquet) {
    const auto next_checked = [&] {
      const HostBatch* const rows = next();
      if (rows != nullptr) require_utf8(format, *rows, source);
      return rows;
    };
    return parquet::write_file(format.schema, format.names, next_checked,
                               [&](std::string_view bytes) { file.append(bytes); });
  }
  file.append(format_header(format));
  Buffer bytes;
  for (const HostBatch* rows = next(); rows != nullptr; rows = next()) {
    bytes.clear();
    format_rows(format, *rows, source, bytes);
    file.append({bytes.as<char>(), bytes.size()});
  }
}

void write_part(const FormatRows& format, const PartedRows& parts, std::uint64_t index,
                const std::string& folder, const std::function<void()>& on_progress) {
  OutputFile file(folder + '/' + name_of_part(index, extension_of(format)), true);
  SequentialReader reader(parts.rows(), parts.part(index), 0);
  write_rows(format, parts.rows(), reader, file, on_progress);
  file.commit();
}

}  // namespace yoke::detail
