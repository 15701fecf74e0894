#include <algorithm>
#include <limits>
#include <memory>
#include <utility>

#include <fmt/core.h>

#include <yoke/api/error.hpp>
#include <yoke/api/tables.hpp>

#include "base/thread_team.hpp"
#include "io/csv/cells.hpp"
#include "io/csv/names.hpp"
#include "io/input_notices.hpp"
#include "io/json/row_writer.hpp"
#include "io/json/survey.hpp"
#include "io/line_ends.hpp"
#include "io/text_shards.hpp"

namespace yoke {
namespace detail {
namespace json {
namespace {

class JsonFiles final : public SourceCore {
 public:
  JsonFiles(std::vector<TableField> fields, SourcePtr lines)
      : SourceCore({.positions = lines->shape().positions,
                    .columns = static_cast<std::uint32_t>(fields.size()),
                    .item_per_position = false,
                    .counts_bytes = true}),
        fields_(std::move(fields)),
        lines_(std::move(lines)) {}

  void read(std::uint64_t begin, std::uint64_t end, BatchWriter out) const override {
    RowWriter rows(fields_, out);
    parse_lines(
        *lines_, {begin, end},
        {[&](const Position& position, dom::object object) { rows.add(position, object); },
         [&](Position position, std::string cause) { out.reject({position, std::move(cause)}); }});
  }
  SourceSpec describe(SourceShipper& shipper) const override {
    return {kind, to_state(fields_) + to_state(lines_->describe(shipper)), {}};
  }
  void add_listed_files(ListedFiles& to) const override {
    lines_->add_listed_files(to);
    to.options = to_state(fields_);
  }
  std::vector<std::string> files() const override { return lines_->files(); }
  std::vector<std::uint64_t> lines_at(const std::vector<Position>& positions) const override {
    return lines_->lines_at(positions);
  }

 private:
  static SourcePtr restore(std::string_view state) {
    ArchiveReader archive(std::as_bytes(std::span(state)));
    auto fields = archive.read<std::vector<TableField>>();
    return std::make_shared<JsonFiles>(std::move(fields),
                                       restore_lines(archive.read<SourceSpec>().state));
  }
  static const std::string kind;

  std::vector<TableField> fields_;
  SourcePtr lines_;
};

const std::string JsonFiles::kind = register_source(typeid(JsonFiles), restore);

struct JsonReader {
  std::vector<TableField> wanted;

  std::uint32_t columns() const { return static_cast<std::uint32_t>(wanted.size()); }
  std::string identity() const { return to_state(wanted); }
  void fields(auto& archive) { archive(wanted); }
  SourcePtr open(std::vector<FileEntry> files) const {
    return std::make_shared<JsonFiles>(wanted, text_files(std::move(files), Layout::lines));
  }
};

/// One JSON document is refused before its one line, which may be the whole file, is read.
void refuse_document(const FileEntry& text) {
  if (first_character_of(text) != '[') return;
  cannot_read(text.name,
              "it starts with a JSON array, and an object on each line is needed; "
              "`jq -c '.[]'` converts it");
}

/// Of the lines that start in the first `bytes` of a file. Sets `is_whole` if those are all.
Survey survey_of(const FileEntry& file, std::uint64_t bytes, bool& is_whole) {
  const FileEntry text = start_of_text(file, "", bytes);
  refuse_document(text);
  is_whole = text.bytes < bytes;
  Survey survey;
  survey.add(*text_files({text}, Layout::lines), {0, std::min(bytes, text.bytes)});
  if (survey.first_fault() && !survey.has_objects())
    cannot_read(file.name, "it does not have a JSON object on each line: " + *survey.first_fault());
  return survey;
}

/// Surveys ever more of the files, until it has met the `wanted` names or has seen enough. Sets
/// `is_whole` if it has seen all.
Survey look_for(const std::vector<TableField>& wanted, const std::vector<FileEntry>& files,
                bool& is_whole) {
  constexpr std::uint64_t first_bytes = 64 << 10;
  constexpr std::uint64_t most_bytes = 64 << 20;
  Survey survey;
  const auto has_met = [&](const TableField& field) {
    return std::ranges::all_of(field.names, [&](const std::string& name) {
      return csv::is_column_number(name) ? survey.has_objects() : survey.find(name) != nullptr;
    });
  };
  std::uint64_t bytes_left = most_bytes;
  is_whole = true;
  for (const FileEntry& file : files) {
    is_whole = false;
    for (std::uint64_t bytes = first_bytes; !is_whole && bytes <= bytes_left; bytes *= 16) {
      survey.add(survey_of(file, bytes, is_whole));
      bytes_left -= bytes;
      if (survey.has_objects() && std::ranges::all_of(wanted, has_met)) return survey;
    }
    if (!is_whole) break;
  }
  is_whole = is_whole && !survey.is_cut_short();
  return survey;
}

/// Replaces numbers by names. Throws InputError where no row could be read.
void check_fields(std::vector<TableField>& wanted, const std::vector<FileEntry>& files) {
  bool is_whole = false;
  const Survey survey = look_for(wanted, files, is_whole);
  if (!survey.has_objects()) return;
  const std::vector<std::string> names = survey.names();
  const std::string& file = files.front().name;
  for (TableField& field : wanted) {
    for (std::string& name : field.names) {
      if (csv::is_column_number(name)) {
        for (const std::uint32_t place : csv::NameIndex(names).find(name)) name = names[place];
      }
      const Survey::Field* const found = survey.find(name);
      const std::string fields = "the fields are " + survey.list();
      if (found == nullptr && (is_whole || csv::is_column_number(name)))
        throw InputError(
            fmt::format("'{}': there is no field {}; {}", file, csv::shown(name), fields));
      if (found == nullptr) {
        print_notice_once(
            file + name, fmt::format("'{}': no line near the start has the field {}, which is null "
                                     "wherever it is absent; {}",
                                     file, csv::shown(name), fields));
      } else if (!found->types.empty() && !found->kinds.contains(field.kind)) {
        throw InputError(fmt::format("'{}': the field {} cannot be read as a number; {}", file,
                                     csv::shown(name), fields));
      }
    }
  }
}

}  // namespace
}  // namespace json

SourcePtr jsonl_files(const Paths& paths, std::vector<TableField> fields) {
  std::vector<FileEntry> files = list_files(paths, Content::text);
  json::check_fields(fields, files);
  return text_source(std::move(files), json::JsonReader{std::move(fields)});
}

}  // namespace detail

std::vector<std::string> jsonl_columns(const Paths& paths) {
  constexpr std::int64_t most_pieces = 256;
  std::vector<detail::TableField> none;
  detail::json::check_fields(none, list_files(paths, detail::Content::text));
  const detail::SourcePtr text = untyped(lines(paths));
  const std::uint64_t bytes = text->shape().positions;
  std::vector<detail::json::Survey> pieces(most_pieces);
  detail::ThreadTeam().run(most_pieces, [&](std::int64_t begin, std::int64_t end) {
    const auto start_of = [&](std::int64_t piece) {
      return bytes * static_cast<std::uint64_t>(piece) / most_pieces;
    };
    pieces[static_cast<std::size_t>(begin)].add(*text, {start_of(begin), start_of(end)});
  });
  detail::json::Survey all;
  for (const detail::json::Survey& piece : pieces) all.add(piece);
  if (all.is_cut_short()) {
    throw InputError(fmt::format("'{}' has more than 100,000 fields, or 16 MiB of their names",
                                 paths.list().front()));
  }
  return all.names();
}

}  // namespace yoke
