#include <algorithm>
#include <memory>
#include <utility>

#include <fmt/core.h>

#include <yoke/api/csv.hpp>
#include <yoke/api/error.hpp>

#include "base/archive.hpp"
#include "base/utf8.hpp"
#include "data/blocks.hpp"
#include "io/csv/cells.hpp"
#include "io/csv/names.hpp"
#include "io/csv/reader.hpp"
#include "io/text_shards.hpp"

namespace yoke {
namespace detail {
namespace csv {
namespace {

/// Offsets in a chunk have 32 bits.
constexpr std::uint64_t highest_row_limit = std::uint64_t{1} << 28;

struct Description {
  Request request;
  std::vector<FileEntry> entries;
  std::vector<Table> tables;
  std::vector<std::uint64_t> ends;

  std::uint64_t size() const { return ends.empty() ? 0 : ends.back(); }
  void fields(auto& archive) { archive(request, entries, tables, ends); }
};

/// Checkpoints hold a digest of these bytes, so they must stay as they are.
std::string identity_of(const std::vector<Table>& tables) {
  ArchiveWriter writer;
  writer.length(tables.size());
  for (Table table : tables) {
    writer(table.syntax.delimiter, table.syntax.quotes, table.syntax.trim, table.decimal,
           table.start, table.cells, table.header_cells, table.cells_read);
    if (table.syntax.escape != '"') writer(table.syntax.escape);
  }
  return {reinterpret_cast<const char*>(writer.bytes.data()), writer.bytes.size()};
}

/// Its item type is known only at run time, so it cannot be a yoke::Source.
class CsvFiles final : public SourceCore {
 public:
  explicit CsvFiles(Description files)
      : SourceCore({.positions = files.size(),
                    .columns = static_cast<std::uint32_t>(files.request.columns.size()),
                    .item_per_position = false,
                    .counts_bytes = true}),
        files_(std::move(files)),
        memos_(files_.entries.size()) {}

  void read(std::uint64_t begin, std::uint64_t end, BatchWriter out) const override {
    for_each_overlap(files_.ends, {begin, end}, [&](std::size_t index, ItemRange bytes) {
      const FileEntry& entry = files_.entries[index];
      const Position first{files_.ends[index] - entry.bytes, static_cast<std::uint32_t>(index), 0};
      read_rows({entry, files_.tables[index], memos_[index], first}, files_.request, bytes, out);
    });
  }

  SourceSpec describe(SourceShipper&) const override { return {kind, to_state(files_), {}}; }
  void add_listed_files(ListedFiles& to) const override {
    to.add(files_.entries);
    to.options = to_state(files_.request.missing) + identity_of(files_.tables);
  }
  std::vector<std::string> files() const override { return names_of(files_.entries); }
  std::vector<std::uint64_t> lines_at(const std::vector<Position>& positions) const override {
    return detail::lines_at(files_.entries, positions);
  }

 private:
  static SourcePtr restore(std::string_view state) {
    return std::make_shared<CsvFiles>(from_state<Description>(state));
  }
  static const std::string kind;

  Description files_;
  mutable std::vector<QuoteMemo> memos_;
};

const std::string CsvFiles::kind = register_source(typeid(CsvFiles), restore);

void check(const CsvOptions& options) {
  const auto require = [](bool holds, std::string_view member, const std::string& rule) {
    if (!holds) throw InputError(fmt::format("{} must be {}", option(member), rule));
  };
  const char delimiter = options.delimiter.value_or(',');
  const char decimal = options.decimal.value_or('.');
  require(!is_newline(delimiter) && delimiter != '"', "delimiter", "neither a quote nor a newline");
  require(decimal == '.' || decimal == ',', "decimal", "'.' or ','");
  require(options.most_row_bytes > 0 && options.most_row_bytes <= highest_row_limit,
          "most_row_bytes", fmt::format("from 1 to {}", highest_row_limit));
  require(options.escape.value_or('"') == '"' || options.escape == '\\', "escape", "'\"' or '\\'");
}

InputError no_header(const Paths& paths) {
  if (paths.list().empty()) return InputError("no CSV file was given");
  return InputError(fmt::format("'{}' is empty, and a header is needed", paths.list().front()));
}

/// What a file's bytes are converted from, as list_files() takes it.
std::string conversion_for(const CsvOptions& options) {
  return options.encoding == "bytes" ? "" : options.encoding;
}

/// Nothing for a file that is empty or blank.
std::optional<Heading> heading_of(const FileEntry& entry, const std::vector<TableField>& columns,
                                  const CsvOptions& options, const std::optional<Heading>& first) {
  constexpr std::uint64_t sampled_bytes = 256 << 10;
  const FileEntry start = start_of_text(entry, conversion_for(options), sampled_bytes);
  std::optional<Inspection> found = inspect(start, columns, options, first);
  return found ? std::optional(std::move(found->heading)) : std::nullopt;
}

struct CsvReader {
  std::vector<TableField> wanted;
  CsvOptions options;
  /// Of the first file that is not empty.
  std::string first_name;
  Heading first;

  std::uint32_t columns() const { return static_cast<std::uint32_t>(wanted.size()); }
  std::string identity() const {
    return fmt::format(
        "{} {} {} {} {} {} {} {}", +options.delimiter.value_or(0), +options.decimal.value_or(0),
        options.header_line ? std::int64_t{*options.header_line} : -1,
        options.trim ? +*options.trim : -1, options.quotes, +options.escape.value_or(0),
        options.keep_empty_rows ? +*options.keep_empty_rows : -1,
        to_state(options.missing) + to_state(wanted));
  }
  void fields(auto& archive) {
    archive(wanted, options.delimiter, options.decimal, options.header_line, options.trim,
            options.quotes, options.missing, options.most_row_bytes, options.escape,
            options.encoding, options.keep_empty_rows, first_name, first);
  }

  SourcePtr open(std::vector<FileEntry> entries) const {
    Description files{
        {wanted, options.missing, options.most_row_bytes, options.encoding != "bytes"},
        std::move(entries),
        {},
        {}};
    for (const FileEntry& entry : files.entries) {
      std::optional<Inspection> found = inspect(
          entry, wanted, options, entry.name == first_name ? std::nullopt : std::optional(first));
      Table& table = files.tables.emplace_back();
      table.start = entry.bytes;
      if (found) table = std::move(found->table);
      files.ends.push_back(files.size() + entry.bytes);
    }
    return std::make_shared<CsvFiles>(std::move(files));
  }
};

}  // namespace
}  // namespace csv

SourcePtr csv_files(const Paths& paths, std::vector<TableField> fields, const CsvOptions& options) {
  csv::check(options);
  const std::string encoding = csv::conversion_for(options);
  std::vector<FileEntry> entries = list_files(paths, Content::text, encoding);
  for (const FileEntry& entry : entries) {
    if (std::optional<csv::Heading> first = csv::heading_of(entry, fields, options, std::nullopt)) {
      csv::CsvReader reader{std::move(fields), options, entry.name, std::move(*first)};
      return text_source(std::move(entries), std::move(reader), encoding);
    }
  }
  throw csv::no_header(paths);
}

}  // namespace detail

std::vector<std::string> csv_columns(const Paths& paths, const CsvOptions& options) {
  namespace csv = detail::csv;
  csv::check(options);
  std::optional<csv::Heading> first;
  std::vector<std::string> names;
  for (const detail::FileEntry& entry :
       list_files(paths, detail::Content::text, csv::conversion_for(options))) {
    const std::optional<csv::Heading> heading = csv::heading_of(entry, {}, options, first);
    if (!heading) continue;
    const auto odd = std::ranges::find_if_not(heading->names, detail::is_utf8);
    if (odd != heading->names.end() && options.encoding != "bytes")
      throw InputError(fmt::format("'{}': {}", entry.name, csv::not_utf8(*odd)));
    csv::add_new_names(heading->names, names);
    if (!first) first = heading;
  }
  if (!first) throw csv::no_header(paths);
  return names;
}

}  // namespace yoke
