#include "steps/format_json.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include <fmt/core.h>

#include <yoke/api/error.hpp>

#include "base/utf8.hpp"
#include "data/item_names.hpp"
#include "io/csv/cells.hpp"
#include "steps/print_number.hpp"

namespace yoke::detail {
namespace {

std::string_view text_in(Span<std::byte> cell) {
  return {reinterpret_cast<const char*>(cell.data()), cell.size()};
}

class JsonWriter {
 public:
  explicit JsonWriter(Buffer& out) : out_(out) {}

  void add(std::string_view text) { out_.append(text.data(), text.size()); }

  void add_string(std::string_view text) {
    const auto needs_escape = [](char byte) {
      return static_cast<unsigned char>(byte) < ' ' || byte == '"' || byte == '\\';
    };
    add("\"");
    while (!text.empty()) {
      const auto plain =
          static_cast<std::size_t>(std::ranges::find_if(text, needs_escape) - text.begin());
      add(text.substr(0, plain));
      if (plain == text.size()) break;
      const char byte = text[plain];
      const std::size_t known = std::string_view("\"\\\n\r\t").find(byte);
      add(known != std::string_view::npos ? std::string{'\\', "\"\\nrt"[known]}
                                          : fmt::format("\\u{:04x}", +byte));
      text.remove_prefix(plain + 1);
    }
    add("\"");
  }

  void add_cell(ColumnType type, Span<std::byte> cell) {
    if (type.kind == ElementKind::character) return add_string(text_in(cell));
    const std::size_t bytes = type.may_be_absent ? type.element_bytes / 2 : type.element_bytes;
    if (type.may_be_absent && cell[bytes] == std::byte{0}) return add("null");
    if (!type.is_span) return add_number(cell.data(), type.kind, bytes);
    add("[");
    for (std::size_t at = 0; at < cell.size(); at += bytes) {
      if (at > 0) add(",");
      add_number(cell.data() + at, type.kind, bytes);
    }
    add("]");
  }

 private:
  void add_number(const std::byte* from, ElementKind kind, std::size_t bytes) {
    if (kind == ElementKind::boolean) return add(*from != std::byte{0} ? "true" : "false");
    std::array<char, most_number_chars> digits{};
    const std::string_view number(digits.data(), print_number(digits.data(), from, kind, bytes));
    if (number.ends_with("nan") || number.ends_with("inf")) return add("null");
    add(number);
    // Readers take a column's type from its first rows.
    if (kind == ElementKind::floating && number.find_first_of(".e") == std::string_view::npos)
      add(".0");
  }

  Buffer& out_;
};

}  // namespace

void format_json(const FormatRows& format, const HostBatch& rows, const SourceCore& source,
                 Buffer& out) {
  require_utf8(format, rows, source);
  JsonWriter json(out);
  for (std::uint64_t row = 0; row < rows.rows(); ++row) {
    for (std::size_t i = 0; i < format.schema.size(); ++i) {
      json.add(i == 0 ? "{" : ",");
      json.add_string(format.names[i]);
      json.add(":");
      json.add_cell(format.schema[i], rows.columns[i].cell(row));
    }
    json.add("}\n");
  }
}

void require_utf8(const FormatRows& format, const HostBatch& rows, const SourceCore& source) {
  for (std::size_t i = 0; i < format.schema.size(); ++i) {
    if (format.schema[i].kind != ElementKind::character) continue;
    for (std::uint32_t row = 0; row < rows.rows(); ++row) {
      const std::string_view text = text_in(rows.columns[i].cell(row));
      const auto is_ascii = [](char byte) { return static_cast<unsigned char>(byte) < 0x80; };
      if (std::ranges::all_of(text, is_ascii) || is_utf8(text)) continue;
      const Position position = rows.origins_view().position_of(row);
      throw InputError(fmt::format(
          "cannot write {}: its field {} is not UTF-8, as JSON and Parquet need",
          name_item(position, source.files(), line_of(position, source)), csv::shown(text)));
    }
  }
}

}  // namespace yoke::detail
