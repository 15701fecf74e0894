#include "io/npy_header.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <string_view>

#include <fmt/core.h>

#include <yoke/api/error.hpp>

#include "base/encoding.hpp"
#include "data/text_split.hpp"
#include "io/unpack/codec.hpp"

namespace yoke::detail {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
/// NumPy's own reader stops at 10,000.
constexpr std::uint64_t most_header_bytes = 65536;
/// As in NumPy.
constexpr std::size_t most_dimensions = 64;
/// For what the size of the file does not limit: the width of no rows, and rows of no width.
constexpr std::uint64_t most_empty_side = std::uint64_t{1} << 32;
/// In the order of NumberType.
constexpr std::array<std::string_view, 12> type_codes{"i1", "i2", "i4", "i8", "u1", "u2",
                                                      "u4", "u8", "f4", "f8", "f2", "b1"};

class HeaderReader {
 public:
  explicit HeaderReader(const FileEntry& entry) : entry_(entry) {}

  NpyHeader read() {
    read_text();
    parse_type(value_of("descr"));
    const std::string_view order = value_of("fortran_order");
    if (!order.starts_with("True") && !order.starts_with("False")) damaged("fortran_order");
    header_.fortran_order = order.starts_with("True");
    parse_shape(value_of("shape"));

    const std::uint64_t needed =
        product(header_.info.rows, product(header_.info.columns, header_.number_bytes));
    const std::uint64_t present = entry_.bytes - header_.data_offset;
    if (present < needed) {
      fail(fmt::format("is truncated: its {} rows of {} numbers need {} bytes, but {} are there",
                       header_.info.rows, header_.info.columns, needed, present));
    }
    return header_;
  }

 private:
  [[noreturn]] void fail(const std::string& what) const {
    throw InputError(fmt::format("'{}' {}", entry_.name, what));
  }
  [[noreturn]] void damaged(std::string_view key) const {
    fail(fmt::format("has a damaged .npy header: cannot read its '{}'", key));
  }

  std::uint64_t product(std::uint64_t left, std::uint64_t right) const {
    std::uint64_t result = 0;
    if (__builtin_mul_overflow(left, right, &result)) damaged("shape");
    return result;
  }

  void read_text() {
    const OpenFile file(entry_);
    std::array<char, 12> start{};
    const std::size_t present = std::min<std::uint64_t>(start.size(), file.size());
    file.read(0, start.data(), present);
    const std::string_view seen(start.data(), std::min(present, magic.size()));
    if (seen.starts_with("PK")) fail("is a zip archive, perhaps .npz; unzip it to get .npy files");
    if (codec_of({start.data(), std::min(present, start.size())}))
      fail("is compressed; end its name in '.gz', '.zst' or the like to have it unpacked");
    if (!magic.starts_with(seen)) fail("is not a .npy file; save it with numpy.save");
    if (present < start.size()) fail("is truncated: it ends inside its .npy header");

    const int version = static_cast<unsigned char>(start[6]);
    if (version < 1 || version > 3) fail(fmt::format("has the unknown .npy version {}", version));
    const std::uint64_t text_offset = version == 1 ? 10 : 12;
    const std::uint64_t text_bytes =
        version == 1 ? load_bytes<std::uint16_t>(&start[8]) : load_bytes<std::uint32_t>(&start[8]);
    if (text_bytes > most_header_bytes) fail("has a .npy header of more than 64 KiB");
    header_.data_offset = text_offset + text_bytes;
    if (header_.data_offset > file.size()) fail("is truncated: it ends inside its .npy header");

    // The header is a Python dictionary, in which blanks and the kind of quote mean nothing.
    text_.resize(text_bytes);
    file.read(text_offset, text_.data(), text_bytes);
    std::erase_if(text_,
                  [](char byte) { return is_white_space(static_cast<unsigned char>(byte)); });
    std::ranges::replace(text_, '"', '\'');
  }

  /// The header's text from the value of `key` on.
  std::string_view value_of(std::string_view key) const {
    const std::string label = fmt::format("'{}':", key);
    const std::size_t at = text_.find(label);
    if (at == std::string::npos) damaged(key);
    return std::string_view(text_).substr(at + label.size());
  }

  void parse_type(std::string_view value) {
    if (value.starts_with('[')) fail("holds a structured array; save a plain array of numbers");
    const std::size_t close = value.find('\'', 1);
    if (!value.starts_with('\'') || close == std::string_view::npos) damaged("descr");
    const std::string_view described = value.substr(1, close - 1);
    const std::string_view code = described.substr(described.find_first_of("<>|=") == 0 ? 1 : 0);
    const auto* found = std::ranges::find(type_codes, code);
    if (found == type_codes.end()) {
      fail(fmt::format("holds values of type '{}'; save it as floats, integers or bools",
                       described.substr(0, 32)));
    }
    header_.info.type = static_cast<NumberType>(found - type_codes.begin());
    header_.number_bytes = static_cast<std::uint64_t>(code[1] - '0');
    header_.big_endian = described.starts_with('>');
  }

  void parse_shape(std::string_view value) {
    if (!value.starts_with('(')) damaged("shape");
    value.remove_prefix(1);
    header_.info.rows = header_.info.columns = 1;
    for (std::size_t dimensions = 0; !value.starts_with(')'); ++dimensions) {
      if (dimensions == most_dimensions) fail("has more than 64 dimensions");
      std::uint64_t size = 0;
      const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), size);
      if (error != std::errc{}) damaged("shape");
      value.remove_prefix(static_cast<std::size_t>(end - value.data()));
      if (value.starts_with('L')) value.remove_prefix(1);  // written by Python 2
      if (value.starts_with(',')) value.remove_prefix(1);
      std::uint64_t& side = dimensions == 0 ? header_.info.rows : header_.info.columns;
      side = product(side, size);
      if (dimensions > 0) header_.row_shape.push_back(size);
    }
    const auto [shorter, longer] = std::minmax(header_.info.rows, header_.info.columns);
    if (shorter == 0 && longer > most_empty_side) fail("has no numbers, but a side of over 2^32");
  }

  const FileEntry& entry_;
  std::string text_;
  NpyHeader header_;
};

}  // namespace

NpyHeader read_npy_header(const FileEntry& entry) { return HeaderReader(entry).read(); }

}  // namespace yoke::detail
