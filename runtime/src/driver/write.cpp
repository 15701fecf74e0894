// How the driver turns Cluster::write() into jobs. Rows can be written side by side only once their
// places in the file are known, so rows that differ in size are first turned into a dataset of
// bytes.

#include <algorithm>
#include <filesystem>
#include <numeric>
#include <set>

#include "base/utf8.hpp"
#include "data/reading.hpp"
#include "driver/session.hpp"
#include "io/npy_output.hpp"
#include "io/own_output.hpp"
#include "io/unpack/codec.hpp"
#include "steps/format_rows.hpp"
#include "steps/output_target.hpp"
#include "steps/write_file.hpp"

namespace yoke::detail {
namespace {

/// Rows of one column and one size, and what precedes them in the file.
struct FileContent {
  std::string preamble;
  SourcePtr rows;
  std::uint64_t row_bytes = 1;
};

using Formatter = std::function<SourcePtr(const FormatRows&)>;

FormatRows with_lines(FormatRows step) {
  const char separator = step.separator;
  if (separator == '\n' || separator == '\r' || (step.is_csv() && separator == '"')) {
    throw InputError("a line end, or in CSV a quote, cannot separate fields");
  }
  format_header(step);  // for its errors
  return step;
}

FormatRows with_named_fields(const Table& table, FormatRows::Style style,
                             const std::vector<std::string>& names) {
  if (names.size() != table.schema.size()) {
    throw InputError(fmt::format(
        "JSON and Parquet need a header with a name for each of the {} fields, but it has {}",
        table.schema.size(), names.size()));
  }
  if (std::set(names.begin(), names.end()).size() < names.size() ||
      !std::ranges::all_of(names, is_utf8))
    throw InputError("the names in the header of JSON or Parquet must differ, and be UTF-8");
  return {.schema = table.schema, .style = style, .names = names};
}

FormatRows step_for(const Table& table, const TextFormat& text) {
  const auto style = text.raw ? FormatRows::Style::raw_text : FormatRows::Style::text;
  return with_lines({table.schema, style, text.separator, {}, text.header});
}

FormatRows step_for(const Table& table, const CsvFormat& csv) {
  const auto style = csv.spreadsheet ? FormatRows::Style::spreadsheet_csv : FormatRows::Style::csv;
  return with_lines({table.schema, style, csv.separator, {}, csv.header});
}

FormatRows step_for(const Table& table, const JsonLinesFormat& json) {
  return with_named_fields(table, FormatRows::Style::json, json.header);
}

FormatRows step_for(const Table& table, const ParquetFormat& parquet) {
  return with_named_fields(table, FormatRows::Style::parquet, parquet.header);
}

FormatRows step_for(const Table& table, BinaryFormat) {
  return {table.schema, FormatRows::Style::packed};
}

FormatRows step_for(const Table&, const NpyFormat&) {
  throw InputError("a .npy array is one file, so its path cannot end in '/'");
}

FormatRows step_for(const WriteRequest& request) {
  return std::visit([&](const auto& format) { return step_for(request.table, format); },
                    request.format);
}

/// For the formats that have a line for each item.
FileContent content_of(const Table& table, const auto& lines, const Formatter& format) {
  const FormatRows step = step_for(table, lines);
  return {format_header(step), format(step)};
}

FileContent content_of(const Table& table, BinaryFormat, const Formatter& format) {
  const ColumnType first = table.schema.front();
  if (table.schema.size() == 1 && !first.is_span && table.source->shape().item_per_position) {
    return {"", table.source, first.element_bytes};
  }
  return {"", format({table.schema, FormatRows::Style::packed})};
}

/// `own`, unless another is `wanted`.
std::vector<std::uint64_t> npy_shape_for(std::vector<std::uint64_t> own,
                                         const std::vector<std::uint64_t>& wanted) {
  constexpr std::size_t most_dimensions = 32;
  if (wanted.empty()) return own;
  const auto numbers_in = [](const std::vector<std::uint64_t>& shape) {
    return std::accumulate(shape.begin(), shape.end(), 1.0, [](double product, std::uint64_t side) {
      return product * static_cast<double>(side);
    });
  };
  if (wanted.size() > most_dimensions) throw InputError("a .npy file has at most 32 dimensions");
  if (numbers_in(wanted) != numbers_in(own)) {
    throw InputError(fmt::format("the shape of a .npy file is to have {} numbers, but there are {}",
                                 numbers_in(wanted), numbers_in(own)));
  }
  return wanted;
}

FileContent content_of(const Table& table, const NpyFormat& npy, const Formatter& format) {
  const ColumnType type = table.schema.front();
  if (!type.is_span) {
    FileContent content = content_of(table, BinaryFormat{}, format);
    const std::uint64_t count =
        content.rows->shape().positions * content.row_bytes / type.element_bytes;
    content.preamble = npy_preamble(type, npy_shape_for({count}, npy.shape));
    return content;
  }
  RowCursor cursor(table.source);
  const RowsView first = [&] {
    const Result::UnrecordedReads unrecorded;
    return cursor.next();
  }();
  const std::uint64_t row_bytes =
      first.rows > 0 ? read_item<Span<std::byte>>(first.columns, 0).size() : 0;
  const SourcePtr bytes = format({table.schema, FormatRows::Style::packed, 0, row_bytes});
  const SourceShape shape = table.source->shape();
  const std::uint64_t rows = row_bytes > 0             ? bytes->shape().positions / row_bytes
                             : shape.item_per_position ? shape.positions
                                                       : 0;
  return {npy_preamble(type, npy_shape_for({rows, row_bytes / type.element_bytes}, npy.shape)),
          bytes};
}

void stream(const FileContent& content, const OutputFile& file) {
  const std::uint64_t count = content.rows->shape().positions;
  const std::uint64_t step = (std::uint64_t{1} << 20) / content.row_bytes + 1;
  file.append(content.preamble);
  HostBatch batch;
  for (std::uint64_t begin = 0; begin < count; begin += step) {
    read_batch(*content.rows, {begin, std::min(begin + step, count)}, batch);
    spell_out(batch);
    file.append({batch.columns.front().data.as<char>(), batch.rows() * content.row_bytes});
  }
}

/// Enough for many devices to share, each of a size that readers like. The first rows stand for
/// all.
std::uint64_t parts_for(const SourceCore& rows) {
  constexpr double usual_parts = 64;
  constexpr double least_part_bytes = 4 << 20;
  constexpr double most_part_bytes = 256 << 20;
  constexpr std::uint64_t sampled_bytes = 256 << 10;
  const Result::UnrecordedReads unrecorded;
  SequentialReader reader(rows, 0);
  std::uint64_t bytes = 0;
  for (const HostBatch* batch = nullptr;
       bytes < sampled_bytes && (batch = reader.next_with_bad_rows()) != nullptr;)
    bytes += std::max(batch->bytes(), batch->rows());
  if (bytes == 0) return 1;
  const double all_bytes = static_cast<double>(bytes) / reader.share_read();
  const double part_bytes = std::clamp(all_bytes / usual_parts, least_part_bytes, most_part_bytes);
  return clamp_items(all_bytes / part_bytes, 1, std::min(most_parts, rows.shape().positions));
}

void refuse_misleading_name(const WriteRequest& request) {
  if (std::error_code no_folder; std::filesystem::is_directory(request.path, no_folder)) {
    throw InputError(fmt::format("{}; name a file, or end the name with '/' for a folder of parts",
                                 cannot_write(request.path, EISDIR)));
  }
  // Bytes may be compressed already, and some name a Parquet file for the codec inside it.
  if (std::holds_alternative<BinaryFormat>(request.format) ||
      std::holds_alternative<ParquetFormat>(request.format) || !codec_by_name(request.path, ""))
    return;
  throw InputError(
      fmt::format("cannot write '{}': yoke does not compress its output; drop the extension, or "
                  "write to '-' and pipe that",
                  request.path));
}

/// For a write that a checkpoint has finished.
bool passes_over(Journal& journal, const JournalEntry& entry, const WriteRequest& request) {
  const std::optional<std::string> change = journal.change_of_output(entry, request.path);
  if (!change) return true;
  const auto is_absent = [](const auto& result) { return result->failure().has_value(); };
  if (std::ranges::none_of(results_in(request.table.source), is_absent)) return false;
  journal.note_lost_output(entry, *change);
  return true;
}

}  // namespace

void DriverSession::write(const WriteRequest& request, const CallOptions& options) {
  write(request,
        OutputWriter{[&](OutputFile& file) { write_file(request, options, file); },
                     [&](OutputFolder& folder) { write_folder(request, options, folder); }});
}

void DriverSession::check_output(const WriteRequest& request) const {
  if (names_folder(request.path)) return static_cast<void>(OutputFolder(request.path));
  refuse_misleading_name(request);
  refuse_to_replace_input(request.path);
  check_replaceable(request.path);
}

void DriverSession::write(const WriteRequest& request, const OutputWriter& writer) {
  const bool one_host =
      std::ranges::count(roster_.hosts, roster_.hosts.front()) == std::ssize(roster_.hosts);
  // The output is opened first, so that a bad path costs no work.
  std::optional<OutputFile> file;
  std::optional<OutputFolder> folder;
  const auto open = [&] {
    if (names_folder(request.path)) return static_cast<void>(folder.emplace(request.path));
    refuse_misleading_name(request);
    refuse_to_replace_input(request.path);
    file.emplace(request.path, one_host);
  };
  open();
  if (file && file->is_stream()) {
    for (const auto& result : results_in(request.table.source)) result->note_read();
    writer.fill_file(*file);
    return file->commit();
  }
  std::optional<JournalEntry> entry;
  if (journal_) entry = journal_->enter(identifier_.of(request), *parts_, leases_);
  if (entry && entry->finished && passes_over(*journal_, *entry, request)) return;
  // Each loss of a rank may cost one attempt.
  for (std::size_t attempts = 1;; ++attempts) {
    try {
      file ? writer.fill_file(*file) : writer.fill_folder(folder.value());
      file ? file->commit() : folder->commit();
      break;
    } catch (const DatasetChanged&) {
      if (attempts == roster_.hosts.size()) throw;
      open();
    }
  }
  note_written(request.path);
  if (!entry) return;
  SavedJob saved{.identity = entry->identity, .kind = SavedJob::Kind::file};
  journal_->note({entry->id, std::move(saved), nullptr, std::filesystem::absolute(request.path)});
}

SourcePtr DriverSession::without_bad_rows(const SourcePtr& rows, const CallOptions& options) {
  if (rows->shape().item_per_position ||
      options.max_failed_items.value_or(settings_.max_failed_items) == 0)
    return rows;
  return run(prepare(CopyRows{}, "Read", rows, options)).rows;
}

void DriverSession::write_folder(const WriteRequest& request, const CallOptions& options,
                                 OutputFolder& folder) {
  const FormatRows format = step_for(request);
  const SourcePtr rows = without_bad_rows(request.table.source, options);
  const auto parts = std::make_shared<const PartedRows>(rows, parts_for(*rows));
  // Only rank 0 is sure to reach the folder.
  if (roster_.devices.front().rank != master_rank) {
    for (std::uint64_t part = 0; part < parts->shape().positions; ++part)
      write_part(format, *parts, part, folder.partial_path(), [] {});
  } else {
    run(prepare(WriteParts{{request.path, folder.partial_path(), "", {}}, format}, "Write", parts,
                {options.name, {}, {}, options.sharing}));
  }
}

void DriverSession::write_file(const WriteRequest& request, const CallOptions& options,
                               OutputFile& file) {
  // Its footer says where every page lies, so one thread writes it.
  if (std::holds_alternative<ParquetFormat>(request.format)) {
    const FormatRows format = step_for(request);
    const SourcePtr rows = without_bad_rows(request.table.source, options);
    SequentialReader reader(*rows);
    return write_rows(format, *rows, reader, file, [] {});
  }
  const Formatter format = [&](const FormatRows& step) {
    const auto make = [&] {
      return run(prepare(step, "Format", request.table.source, options)).rows;
    };
    // A stream cannot start over once it has been written to.
    return file.is_stream() ? make_secured(make, roster_.hosts.size()) : make();
  };
  const FileContent content =
      std::visit([&](const auto& chosen) { return content_of(request.table, chosen, format); },
                 request.format);

  // Only rank 0 is sure to reach the file.
  if (file.is_stream() || roster_.devices.front().rank != master_rank) {
    stream(content, file);
  } else {
    file.set_size(content.preamble.size() + content.rows->shape().positions * content.row_bytes);
    file.append(content.preamble);
    run(prepare(WriteRows{target_of(file), content.preamble.size(), content.row_bytes}, "Write",
                content.rows, {options.name, {}, {}, options.sharing}));
  }
}

}  // namespace yoke::detail
