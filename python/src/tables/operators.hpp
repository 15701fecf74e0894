#pragma once

// Sorts and aggregates of tables whose cells lie as cells/layout.hpp says.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <yoke/detail/data/field_types.hpp>

namespace yoke::python {

/// For the keys of a sort or of an aggregate, and for an aggregate's results.
inline constexpr std::size_t most_named_columns = 32;

/// How the values of a field compare and add up. A boolean is an unsigned byte.
enum class ValueKind : std::uint8_t { signed_integer, unsigned_integer, floating, bytes };

/// What DriverSession::submit() needs.
struct TableJob {
  std::string key;
  std::string bytes;
};

struct SortKey {
  /// That of its validity. Its values are in the next.
  std::uint16_t column = 0;
  ValueKind kind{};
  bool is_descending = false;
};

/// Nulls come last either way.
TableJob sort_job(std::uint32_t columns, const std::vector<SortKey>& keys);

struct Aggregation {
  enum class Function : std::uint8_t { count_rows, count, sum, mean, min, max };

  /// Turns the stored value of a decimal into its number, for a mean.
  double divisor = 1;
  /// That of its validity. Its values, if it needs them, are in the next.
  std::uint32_t column = 0;
  Function function{};
  ValueKind kind{};
  /// Of its result, in bytes.
  std::uint16_t width = 0;
};

/// For rows that start with the columns of `key`. Each row of the result has those, and then a
/// validity and a value for each aggregation. Nulls are passed over.
TableJob aggregate_job(const detail::Schema& key, const std::vector<Aggregation>& aggregations);

}  // namespace yoke::python
