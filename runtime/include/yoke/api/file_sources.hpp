#pragma once

// The built-in sources that read files. Each lists and checks its files when called, and throws
// InputError. A rank reads its share itself where it sees the file, and else has it shipped.
// docs/reference/files.md has the rules for paths, compression and encodings.

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <yoke/api/dataset.hpp>

namespace yoke {

/// Files, folders, patterns, pipes, `-` and `host:/path`, in the order given. A folder stands for
/// the files below it, sorted by path, less hidden names and markers such as _SUCCESS.
class Paths {
 public:
  Paths(std::vector<std::string> paths) : paths_(std::move(paths)) {}
  Paths(std::initializer_list<std::string> paths) : paths_(paths) {}
  template <std::convertible_to<std::string> Path>
  Paths(const Path& path) : paths_{std::string(path)} {}

  const std::vector<std::string>& list() const { return paths_; }

 private:
  std::vector<std::string> paths_;
};

enum class NumberType : std::uint8_t {
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float32,
  float64,
  float16,
  boolean,
};

struct NpyInfo {
  std::uint64_t rows = 0;
  /// The product of all dimensions after the first.
  std::uint64_t columns = 0;
  NumberType type{};
};

namespace detail {

template <class T>
concept NpyNumber = std::is_arithmetic_v<T> && !std::same_as<T, bool> && sizeof(T) <= 8;

template <NpyNumber T>
constexpr NumberType number_type() {
  if (std::is_floating_point_v<T>)
    return sizeof(T) == 4 ? NumberType::float32 : NumberType::float64;
  const NumberType narrowest = std::is_signed_v<T> ? NumberType::int8 : NumberType::uint8;
  return static_cast<NumberType>(static_cast<int>(narrowest) + std::countr_zero(sizeof(T)));
}

SourcePtr record_files(const Paths& paths, std::uint64_t record_bytes);
SourcePtr npy_file(const std::string& path, NumberType wanted);

}  // namespace detail

/// The runs of bytes other than ASCII white space. A byte-order mark that starts a file is
/// dropped, and no word spans two files.
Dataset<Text> words(const Paths& paths);

/// The lines, blank ones too, less their LF or CRLF. The last line of a file needs neither.
/// In a file with no LF, CR ends a line. A byte-order mark that starts a file is dropped.
Dataset<Text> lines(const Paths& paths);

/// That many lines to an item, joined by LF. No item spans two files. Too few lines at a file's end
/// are a bad row, and blank lines after its last item are dropped. Reads the files once when
/// called.
Dataset<Text> lines(const Paths& paths, std::uint32_t lines_per_item);

/// The same lines, each after its number in its file, from 1. Reads the files once when called.
Dataset<Tuple<std::uint64_t, Text>> numbered_lines(const Paths& paths);

/// An item for each file, empty ones too: its bytes as they are, unpacked if its name ends in
/// ".gz", ".zst", ".bz2", ".xz" or ".lz4".
Dataset<Text> files(const Paths& paths);

/// Binary files that hold one `Record` after another, as it lies in memory.
template <detail::Plain Record>
  requires(!detail::is_tuple<Record>)
Dataset<Record> records(const Paths& paths) {
  return Dataset<Record>(detail::record_files(paths, sizeof(Record)));
}

NpyInfo npy_info(const std::string& path);
/// All the dimensions of a NumPy array.
std::vector<std::uint64_t> npy_shape(const std::string& path);

/// The rows of a NumPy array of integers, floats or bools, converted to `T`. A value that an
/// integer `T` cannot hold is an error.
template <detail::NpyNumber T>
Dataset<Span<T>> npy(const std::string& path) {
  return Dataset<Span<T>>(detail::npy_file(path, detail::number_type<T>()));
}

}  // namespace yoke
