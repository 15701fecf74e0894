#pragma once

// What libyoke_parquet offers. It alone links Arrow, and is opened when a program first needs it.
// Rows cross in Arrow's C structs. Its calls throw std::runtime_error, or what a callback threw.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/parquet/arrow_c.hpp"

namespace yoke::detail::parquet {

/// What a column can be read as. All but the last two can also be read as text.
enum class Holds : std::uint8_t { numbers, text, only_nulls, lists_of_numbers, other };

/// A field of a struct is a column too, with a dot in its name.
struct ColumnFacts {
  std::string name;
  /// As Arrow spells it.
  std::string type;
  Holds holds{};
  /// What its numbers count, such as "days" or "ms", if they are times.
  std::string unit;
};

struct GroupFacts {
  std::uint64_t rows = 0;
  /// Of all its columns, unpacked.
  std::uint64_t bytes = 0;
};

/// One column of a stream.
struct Pick {
  enum class As : std::uint8_t { text, integers, reals };

  /// Unset for a column that has `constant` in every row, or else null.
  std::optional<std::uint32_t> column;
  std::string constant;
  As as{};

  void fields(auto& archive) { archive(column, constant, as); }
};

/// Any thread may call.
class File {
 public:
  virtual ~File() = default;
  virtual const std::vector<ColumnFacts>& columns() const = 0;
  virtual const std::vector<GroupFacts>& groups() const = 0;
  /// Text comes as binary, or as a dictionary of binary with 32-bit indexes. Numbers come as
  /// integers, floats or doubles, or lists of those. The file must outlive the stream.
  virtual void read(std::uint32_t group, const std::vector<Pick>& picks,
                    ArrowArrayStream& out) const = 0;
};

/// Many threads may call at once.
using ReadBytes = std::function<void(std::uint64_t offset, void* to, std::size_t bytes)>;
using WriteBytes = std::function<void(std::string_view)>;

class Library {
 public:
  virtual ~Library() = default;
  virtual std::unique_ptr<File> open(ReadBytes read, std::uint64_t bytes) const = 0;
  /// Takes `rows` over, and writes them all as one file.
  virtual void write(ArrowArrayStream& rows, const WriteBytes& write) const = 0;
};

/// The function that the library exports. Its number changes with anything in this file.
inline constexpr const char* entry_point = "yoke_parquet_library_1";

/// Throws Error if it cannot be loaded.
const Library& library();

}  // namespace yoke::detail::parquet
