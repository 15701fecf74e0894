#include "io/npy.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include <yoke/api/error.hpp>

#include "base/archive.hpp"
#include "io/npy_header.hpp"
#include "io/number_types.hpp"

namespace yoke {
namespace detail {
namespace {

/// IEEE 754's binary16, which a float holds exactly.
float widen_half(std::uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  const float size = exponent == 31
                         ? (fraction == 0 ? std::numeric_limits<float>::infinity()
                                          : std::numeric_limits<float>::quiet_NaN())
                         : std::ldexp(static_cast<float>(exponent > 0 ? 1024 + fraction : fraction),
                                      std::max(exponent, 1) - 25);
  return bits >> 15 != 0 ? -size : size;
}

/// Leaves `numbers` as a type that C++ has, and returns that.
NumberType make_native(NumberType type, Buffer& numbers) {
  if (type == NumberType::boolean) return NumberType::uint8;
  if (type != NumberType::float16) return type;
  static const auto widened = [] {
    std::vector<float> all(1 << 16);
    for (std::size_t bits = 0; bits < all.size(); ++bits)
      all[bits] = widen_half(static_cast<std::uint16_t>(bits));
    return all;
  }();
  const std::span halves(numbers.as<std::uint16_t>(), numbers.size() / sizeof(std::uint16_t));
  Buffer floats;
  floats.resize(halves.size() * sizeof(float));
  std::ranges::transform(halves, floats.as<float>(),
                         [](std::uint16_t bits) { return widened[bits]; });
  numbers = std::move(floats);
  return NumberType::float32;
}

/// Converts `count` numbers to every `step`th place of `to`. Returns how many `To` could hold.
template <class To, class From>
std::uint64_t convert(const From* from, std::uint64_t count, To* to, std::uint64_t step) {
  for (std::uint64_t i = 0; i < count; ++i) {
    if (!can_hold<To>(from[i])) return i;
    to[i * step] = static_cast<To>(from[i]);  // NOLINT(bugprone-signed-char-misuse): int8 numbers
  }
  return count;
}

struct NpyFile {
  using Item = Span<std::byte>;

  FileEntry entry;
  NpyHeader header;
  NumberType wanted{};

  std::uint64_t size() const { return header.info.rows; }
  std::vector<std::string> files() const { return {entry.name}; }
  void add_listed_files(ListedFiles& to) const { to.add({entry}); }
  std::string describe() const { return to_state(*this); }
  static NpyFile restore(std::string_view state) { return from_state<NpyFile>(state); }
  void fields(auto& archive) { archive(entry, header, wanted); }

  void read(std::uint64_t begin, std::uint64_t end, ItemWriter<Item>& out) const {
    const std::uint64_t rows = end - begin;
    const std::uint64_t columns = header.info.columns;
    const std::uint64_t row_step = header.number_bytes * (header.fortran_order ? 1 : columns);
    out.locate({begin, 0, header.data_offset + begin * row_step}, row_step);

    std::uint64_t wanted_bytes = 0;
    with_number_type(wanted, [&](auto zero) { wanted_bytes = sizeof zero; });
    std::byte* to = out.extend(rows, columns * wanted_bytes);
    const OpenFile file(entry);
    if (!header.fortran_order) return read_numbers(file, begin * columns, rows * columns, to, 1);
    for (std::uint64_t column = 0; column < columns; ++column) {
      read_numbers(file, column * size() + begin, rows, to + place_in_row(column) * wanted_bytes,
                   columns);
    }
  }

  /// In Fortran order the first dimension runs fastest, and in a row the last.
  std::uint64_t place_in_row(std::uint64_t stored_column) const {
    std::uint64_t place = 0;
    for (const std::uint64_t side : header.row_shape) {
      place = place * side + stored_column % side;
      stored_column /= side;
    }
    return place;
  }

  /// Reads `count` numbers, from the file's number `first` on, to every `step`th place of `to`.
  void read_numbers(const OpenFile& file, std::uint64_t first, std::uint64_t count, std::byte* to,
                    std::uint64_t step) const {
    const std::uint64_t offset = header.data_offset + first * header.number_bytes;
    const std::uint64_t bytes = count * header.number_bytes;
    if (wanted == header.info.type && step == 1 && !header.big_endian) {
      return file.read(offset, to, bytes);
    }
    Buffer stored;
    file.read(offset, stored.extend(bytes), bytes);
    for (std::uint64_t at = 0; header.big_endian && at < bytes; at += header.number_bytes) {
      std::reverse(stored.data() + at, stored.data() + at + header.number_bytes);
    }
    std::uint64_t converted = 0;
    with_number_type(make_native(header.info.type, stored), [&]<class From>(From) {
      with_number_type(wanted, [&]<class To>(To) {
        converted = convert(stored.as<From>(), count, reinterpret_cast<To*>(to), step);
      });
    });
    if (converted == count) return;
    const std::uint64_t index = first + converted;
    throw InputError(fmt::format(
        "'{}' has a value in row {} that the integer type asked for cannot hold", entry.name,
        header.fortran_order ? index % size() : index / header.info.columns));
  }
};

}  // namespace

SourcePtr npy_file(const std::string& path, NumberType wanted) {
  const FileEntry entry = find_file(path);
  adopt({entry});
  return untyped(dataset(NpyFile{entry, read_npy_header(entry), wanted}));
}

SourcePtr npy_file_in_rows(const std::string& path, NumberType wanted, std::uint64_t rows,
                           std::uint64_t columns) {
  const FileEntry entry = find_file(path);
  adopt({entry});
  NpyHeader header = read_npy_header(entry);
  NpyInfo& info = header.info;
  if (info.rows * info.columns != rows * columns) {
    throw InputError(fmt::format("'{}' has {} numbers, but {} rows of {} need {}", entry.name,
                                 info.rows * info.columns, rows, columns, rows * columns));
  }
  if (header.fortran_order && info.rows != rows) {
    throw InputError(fmt::format(
        "'{}' is in Fortran order, so its rows can only be its first dimension; save it through "
        "numpy.ascontiguousarray",
        entry.name));
  }
  info.rows = rows;
  info.columns = columns;
  return untyped(dataset(NpyFile{entry, std::move(header), wanted}));
}

}  // namespace detail

std::vector<std::uint64_t> npy_shape(const std::string& path) {
  const detail::NpyHeader header = detail::read_npy_header(detail::find_file(path));
  std::vector<std::uint64_t> shape = header.row_shape;
  shape.insert(shape.begin(), header.info.rows);
  return shape;
}

NpyInfo npy_info(const std::string& path) {
  return detail::read_npy_header(detail::find_file(path)).info;
}

}  // namespace yoke
