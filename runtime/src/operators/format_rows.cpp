#include "operators/format_rows.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>

#include <fmt/core.h>

#include <yoke/api/error.hpp>

namespace yoke::detail {
namespace {

/// More than any number takes.
constexpr std::size_t most_number_chars = 40;

/// With the fewest digits that read back as the same value, and no exponent at everyday sizes.
template <class Float>
char* print_float(char* to, Float value) {
  const Float size = std::abs(value);
  if (size >= 1 && size < std::ldexp(Float{1}, std::numeric_limits<Float>::digits)) {
    const auto whole = static_cast<std::int64_t>(value);
    if (static_cast<Float>(whole) == value)
      return std::to_chars(to, to + most_number_chars, whole).ptr;
  }
  if (std::isnan(value)) return std::copy_n("nan", 3, to);
  if (size >= Float{1e-4F} && size < Float{1e16F}) {
    return std::to_chars(to, to + most_number_chars, value, std::chars_format::fixed).ptr;
  }
  return std::to_chars(to, to + most_number_chars, value).ptr;
}

char* print_number(char* to, const std::byte* from, ElementKind kind, std::size_t bytes) {
  if (kind == ElementKind::floating) {
    return bytes == sizeof(float) ? print_float(to, load_bytes<float>(from))
                                  : print_float(to, load_bytes<double>(from));
  }
  // The slack behind every column allows the wide load.
  const auto unused_bits = static_cast<int>(64 - 8 * bytes);
  const std::uint64_t high = load_bytes<std::uint64_t>(from) << unused_bits;
  if (kind == ElementKind::signed_integer) {
    return std::to_chars(to, to + most_number_chars, static_cast<std::int64_t>(high) >> unused_bits)
        .ptr;
  }
  return std::to_chars(to, to + most_number_chars, high >> unused_bits).ptr;
}

class LineWriter {
 public:
  LineWriter(const FormatRows& format, Buffer& out)
      : out_(out), separator_(format.separator), quotes_(format.style == FormatRows::Style::csv) {}

  void text(std::string_view field) {
    char* to = begin_field(2 * field.size() + 2);
    const auto is_special = [&](char byte) {
      return byte == separator_ || byte == '"' || byte == '\n' || byte == '\r';
    };
    if (!quotes_ || std::ranges::none_of(field, is_special))
      return end_field(std::ranges::copy(field, to).out);
    *to++ = '"';
    for (const char byte : field) {
      if (byte == '"') *to++ = '"';
      *to++ = byte;
    }
    *to++ = '"';
    end_field(to);
  }

  void cell(ColumnType type, Span<std::byte> bytes) {
    if (type.kind == ElementKind::character)
      return text({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    const std::size_t number_bytes =
        type.may_be_absent ? type.element_bytes / 2 : type.element_bytes;
    if (type.may_be_absent && bytes[number_bytes] == std::byte{0}) return text({});
    for (std::size_t at = 0; at < bytes.size(); at += type.element_bytes) {
      end_field(
          print_number(begin_field(most_number_chars), bytes.data() + at, type.kind, number_bytes));
    }
  }

  void end_line() {
    // Readers pass over a blank line.
    if (quotes_ && fields_ == 1 && out_.size() == line_start_) out_.append("\"\"", 2);
    *out_.extend(1) = std::byte{'\n'};
    line_start_ = out_.size();
    fields_ = 0;
  }

 private:
  char* begin_field(std::size_t most_bytes) {
    char* to = reinterpret_cast<char*>(out_.extend(most_bytes + 1));
    if (fields_++ > 0) *to++ = separator_;
    return to;
  }
  void end_field(const char* end) { out_.resize(static_cast<std::size_t>(end - out_.as<char>())); }

  Buffer& out_;
  char separator_;
  bool quotes_;
  std::size_t fields_ = 0;
  std::size_t line_start_ = out_.size();
};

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

void format_rows(const FormatRows& format, const HostBatch& rows, Buffer& out) {
  if (format.style == FormatRows::Style::packed) return pack_rows(format, rows, out);
  LineWriter line(format, out);
  for (std::uint64_t row = 0; row < rows.rows(); ++row) {
    for (std::size_t i = 0; i < format.schema.size(); ++i)
      line.cell(format.schema[i], rows.columns[i].cell(row));
    line.end_line();
  }
}

std::string format_header(const FormatRows& format, const std::vector<std::string>& names) {
  if (names.empty()) return "";
  Buffer out;
  LineWriter line(format, out);
  for (const std::string& name : names) line.text(name);
  line.end_line();
  return {out.as<char>(), out.size()};
}

}  // namespace yoke::detail
