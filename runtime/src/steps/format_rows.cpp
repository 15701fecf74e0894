#include "steps/format_rows.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include <fmt/core.h>

#include <yoke/api/error.hpp>

#include "data/item_names.hpp"
#include "io/csv/cells.hpp"
#include "io/csv/quoting.hpp"
#include "steps/format_json.hpp"
#include "steps/print_number.hpp"

namespace yoke::detail {
namespace {

constexpr std::string_view number_characters = "0123456789+-.einfa";

/// The starts that OWASP lists under CSV injection, which include the full-width forms of =+-@.
bool starts_like_formula(std::string_view text) {
  using namespace std::string_view_literals;
  constexpr std::array starts{"="sv,  "+"sv,  "-"sv,      "@"sv,      "\t"sv,     "\r"sv,
                              "\n"sv, "\0"sv, "\uff1d"sv, "\uff0b"sv, "\uff0d"sv, "\uff20"sv};
  return std::ranges::any_of(starts,
                             [&](std::string_view start) { return text.starts_with(start); });
}

/// A field that would break a line of plain text. Whoever catches it knows which line that is.
class UnwritableField : public InputError {
 public:
  UnwritableField(std::string_view field, std::string_view culprit)
      : InputError(fmt::format("its field {} holds {}; use CsvFormat, which quotes it, or set "
                               "TextFormat's raw to write it as it is",
                               csv::shown(field), culprit)) {}

  InputError in(std::string_view line) const {
    return InputError(fmt::format("cannot write {} as text: {}", line, what()));
  }
};

class LineWriter {
 public:
  LineWriter(const FormatRows& format, bool has_several_fields, Buffer& out)
      : out_(out),
        style_(format.style),
        is_csv_(format.is_csv()),
        may_start_file_(format.is_csv() && format.names.empty()),
        separator_(format.separator),
        has_several_fields_(has_several_fields) {}

  /// An empty name is quoted, or a header with many of them would look like a title.
  void name(std::string_view field) {
    if (is_csv_ && field.empty()) return quoted(field);
    text(field);
  }

  void cell(ColumnType type, Span<std::byte> bytes) {
    if (type.kind == ElementKind::character)
      return text({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    const std::size_t number_bytes =
        type.may_be_absent ? type.element_bytes / 2 : type.element_bytes;
    if (type.may_be_absent && bytes[number_bytes] == std::byte{0}) return bare({});
    for (std::size_t at = 0; at < bytes.size(); at += type.element_bytes)
      number(bytes.data() + at, type.kind, number_bytes);
  }

  void end_line() {
    // Readers pass over a line that has nothing but separators.
    if (is_csv_ && out_.size() - line_start_ + 1 == fields_) {
      out_.resize(line_start_);
      for (std::size_t left = std::exchange(fields_, 0); left > 0; --left) quoted({});
    }
    *out_.extend(1) = std::byte{'\n'};
    line_start_ = out_.size();
    fields_ = 0;
  }

 private:
  using Style = FormatRows::Style;

  void text(std::string_view field) {
    if (style_ == Style::spreadsheet_csv && starts_like_formula(field)) return quoted(field, "'");
    if (may_start_file_ && fields_ == 0 && csv::starts_like_comment(field)) return quoted(field);
    guarded(field);
  }

  void number(const std::byte* from, ElementKind kind, std::size_t bytes) {
    if (!numbers_may_hold_separator_)
      return end_field(print_number(begin_field(most_number_chars), from, kind, bytes));
    std::array<char, most_number_chars> digits{};
    guarded({digits.data(), print_number(digits.data(), from, kind, bytes)});
  }

  /// Quotes or refuses a field that would not read back as one.
  void guarded(std::string_view field) {
    if (is_csv_ && csv::needs_quotes(field, separator_)) return quoted(field);
    if (style_ == Style::text) {
      for (const char byte : field) {
        if (csv::is_newline(byte)) throw UnwritableField(field, "a line end");
        if (byte == separator_ && has_several_fields_)
          throw UnwritableField(field, "the separator");
      }
    }
    bare(field);
  }

  void bare(std::string_view field) {
    end_field(std::ranges::copy(field, begin_field(field.size())).out);
  }

  void quoted(std::string_view field, std::string_view prefix = {}) {
    char* to = begin_field(prefix.size() + 2 * field.size() + 2);
    *to++ = '"';
    to = std::ranges::copy(prefix, to).out;
    for (const char byte : field) {
      if (byte == '"') *to++ = '"';
      *to++ = byte;
    }
    *to++ = '"';
    end_field(to);
  }

  char* begin_field(std::size_t most_bytes) {
    char* to = reinterpret_cast<char*>(out_.extend(most_bytes + 1));
    if (fields_++ > 0) *to++ = separator_;
    return to;
  }
  void end_field(const char* end) { out_.resize(static_cast<std::size_t>(end - out_.as<char>())); }

  Buffer& out_;
  Style style_;
  bool is_csv_;
  /// Whether a row of CSV could be the first line, as where there is no header.
  bool may_start_file_;
  char separator_;
  bool has_several_fields_;
  bool numbers_may_hold_separator_ = number_characters.find(separator_) != std::string_view::npos;
  std::size_t fields_ = 0;
  std::size_t line_start_ = out_.size();
};

/// Such a column gives each row any number of fields.
bool is_span_of_numbers(ColumnType type) {
  return type.is_span && type.kind != ElementKind::character;
}

void pack_rows(const FormatRows& format, const HostBatch& rows, Buffer& out) {
  for (std::uint64_t row = 0; row < rows.rows(); ++row) {
    const std::size_t start = out.size();
    for (const Column& column : rows.columns)
      out.append(column.cell(row).data(), column.cell(row).size());
    if (format.row_bytes && out.size() - start != *format.row_bytes) {
      const std::uint64_t element_bytes = format.schema.front().element_bytes;
      throw Error(
          fmt::format("the rows of a .npy array have one length, but these have {} and {} numbers",
                      *format.row_bytes / element_bytes, (out.size() - start) / element_bytes));
    }
  }
}

}  // namespace

void format_rows(const FormatRows& format, const HostBatch& rows, const SourceCore& source,
                 Buffer& out) {
  if (format.style == FormatRows::Style::packed) return pack_rows(format, rows, out);
  if (format.style == FormatRows::Style::json) return format_json(format, rows, source, out);
  const Schema& schema = format.schema;
  LineWriter line(format, schema.size() > 1 || is_span_of_numbers(schema.front()), out);
  std::uint32_t row = 0;
  try {
    for (; row < rows.rows(); ++row) {
      for (std::size_t i = 0; i < schema.size(); ++i)
        line.cell(schema[i], rows.columns[i].cell(row));
      line.end_line();
    }
  } catch (const UnwritableField& field) {
    const Position position = rows.origins_view().position_of(row);
    throw field.in(name_item(position, source.files(), line_of(position, source)));
  }
}

std::string format_header(const FormatRows& format) {
  const std::vector<std::string>& names = format.names;
  if (names.empty() || format.style == FormatRows::Style::json) return "";
  if (format.is_csv() && names.size() != format.schema.size() &&
      std::ranges::none_of(format.schema, is_span_of_numbers)) {
    throw InputError(fmt::format("a CSV header needs a name for each of the {} fields, but has {}",
                                 format.schema.size(), names.size()));
  }
  Buffer out;
  LineWriter line(format, names.size() > 1, out);
  try {
    for (const std::string& name : names) line.name(name);
  } catch (const UnwritableField& field) {
    throw field.in("the header");
  }
  line.end_line();
  return {out.as<char>(), out.size()};
}

}  // namespace yoke::detail
