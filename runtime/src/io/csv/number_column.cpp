#include "io/csv/number_column.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include <fmt/core.h>

#include "io/csv/cells.hpp"
#include "io/csv/plain_decimals.hpp"
#include "io/number_types.hpp"

namespace yoke::detail::csv {
namespace {

/// One cell of every row, and where its numbers go.
struct NumberCells {
  Chunk& chunk;
  const Table& table;
  const Request& request;
  const std::string& name;
  std::uint32_t cell;
  bool may_be_empty;
  std::byte* out;
  std::size_t row_bytes;
};

std::string explain(NumberFault fault, Decimal decimal, std::string_view range) {
  switch (fault) {
    case NumberFault::other_decimal:
      return fmt::format("is no number with a decimal {}; if that is the wrong mark, set {}",
                         decimal == Decimal::comma ? "comma" : "point", option("decimal"));
    case NumberFault::ambiguous:
      return fmt::format("could have decimals or thousands; set {} to ',' or '.'",
                         option("decimal"));
    case NumberFault::not_whole:
      return "is not written as a whole number";
    case NumberFault::out_of_range:
      return fmt::format("is out of range, which is {}", range);
    default:
      return "is not a number";
  }
}

/// Whether they are one number, however each is spelled.
bool has_value_of(std::string_view text, Decimal decimal, std::string_view marker) {
  const auto are_equal = [&]<class T>(T) -> std::optional<bool> {
    T value{};
    T marked{};
    if (read_number(text, decimal, value) != NumberFault::none ||
        read_number(marker, Decimal::point, marked) != NumberFault::none)
      return std::nullopt;
    return value == marked;
  };
  // A double cannot tell all 64-bit integers apart.
  const std::optional<bool> as_integers = are_equal(std::int64_t{});
  return as_integers ? *as_integers : are_equal(double{}).value_or(false);
}

/// The general path. Where there is no number it gives none, and rejects the row if it must.
template <class T>
[[gnu::noinline]] Maybe<T> read_cell(const NumberCells& cells, Row row, std::string_view cell) {
  std::string spare;
  const std::string_view text = trimmed(cell_text(cell, cells.table.syntax, spare));
  const auto is_marked_by = [&](const std::string& marker) {
    return text == marker || has_value_of(text, cells.table.decimal, marker);
  };
  if (text.empty() || std::ranges::any_of(cells.request.missing, is_marked_by)) {
    if (cells.may_be_empty) return {};
    cells.chunk.reject(
        row, fmt::format("column {} is empty, and a number is needed", shown(cells.name)));
    return {};
  }
  using Integer = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;
  std::conditional_t<std::is_integral_v<T>, Integer, T> wide{};
  NumberFault fault = read_number(text, cells.table.decimal, wide);
  if constexpr (std::is_integral_v<T>) {
    if (fault == NumberFault::none && !std::in_range<T>(wide)) fault = NumberFault::out_of_range;
  }
  if (fault == NumberFault::none) return {static_cast<T>(wide), true};

  using Limits = std::numeric_limits<T>;
  const std::string range = fmt::format("{} to {}", +Limits::lowest(), +Limits::max());
  std::string cause = fmt::format("{} in column {} {}", shown(text), shown(cells.name),
                                  explain(fault, cells.table.decimal, range));
  if (fault == NumberFault::not_a_number && cells.may_be_empty) {
    cause += fmt::format("; if it marks an empty cell, add it to {}", option("missing"));
  }
  cells.chunk.reject(row, std::move(cause));
  return {};
}

/// Whether the nearest double to a number, or NaN, is enough to tell its `T`.
template <class T>
bool settles(double nearest) {
  if constexpr (std::is_integral_v<T>) {
    using Limits = std::numeric_limits<T>;
    constexpr double most_exact = 0x1p53 - 1;
    return nearest >= std::max(static_cast<double>(Limits::lowest()), -most_exact) &&
           nearest <= std::min(static_cast<double>(Limits::max()), most_exact);
  } else {
    // Rounding again goes wrong only from exactly halfway between two floats.
    const bool is_halfway = (std::bit_cast<std::uint64_t>(nearest) & 0x1fffffff) == 0x10000000;
    return !std::isnan(nearest) && (std::is_same_v<T, double> || !is_halfway);
  }
}

template <class T, bool MayBeEmpty>
void write_cells(const NumberCells& cells) {
  const CellFinder find = cells.chunk.cells(cells.cell);
  const Decimal decimal = cells.table.decimal;
  std::optional<char> mark;
  if (std::is_floating_point_v<T> && decimal != Decimal::unknown)
    mark = decimal == Decimal::comma ? ',' : '.';
  const bool unquote = cells.chunk.marks().has_quotes && !cells.chunk.marks().has_awkward_quotes;
  const bool is_fast = std::ranges::none_of(cells.request.missing, looks_like_number);
  const std::size_t row_bytes = cells.row_bytes;
  std::byte* out = cells.out;
  const auto put = [&](T value, bool is_present) {
    if constexpr (MayBeEmpty) {
      store_maybe(out, value, is_present);
    } else {
      std::memcpy(out, &value, sizeof value);
    }
    out += row_bytes;
  };

  PlainDecimals nearest;
  nearest.fill(std::numeric_limits<double>::quiet_NaN());
  for (std::span<const Row> left = cells.chunk.rows(); !left.empty();) {
    const std::span<const Row> rows = left.first(std::min(left.size(), nearest.size()));
    left = left.subspan(rows.size());
    if (is_fast) read_plain_decimals(rows, find, unquote, mark, nearest);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (settles<T>(nearest[i])) [[likely]] {
        put(static_cast<T>(nearest[i]), true);
      } else if (MayBeEmpty && find(rows[i]).empty()) {
        put(0, false);
      } else {
        const Maybe<T> read = read_cell<T>(cells, rows[i], find(rows[i]));
        put(read.value, read.present);
      }
    }
  }
}

template <class T>
void write_as(Chunk& chunk, const Table& table, const Request& request, std::size_t index,
              Column& column) {
  const TableField& field = request.columns[index];
  const bool may_be_empty = field.kind == TableField::Kind::maybe_number;
  const std::size_t row_bytes = may_be_empty ? sizeof(Maybe<T>) : field.names.size() * sizeof(T);
  std::byte* const out = column.extend(chunk.rows().size(), row_bytes);
  for (std::size_t i = 0; i < field.names.size(); ++i) {
    const NumberCells cells{chunk,
                            table,
                            request,
                            field.names[i],
                            table.cells_read[index][i],
                            may_be_empty,
                            out + i * sizeof(T),
                            row_bytes};
    may_be_empty ? write_cells<T, true>(cells) : write_cells<T, false>(cells);
  }
}

}  // namespace

void write_numbers(Chunk& chunk, const Table& table, const Request& request, std::size_t index,
                   Column& column) {
  // In the order of NumberType.
  static constexpr decltype(&write_numbers) writers[] = {
      write_as<std::int8_t>,   write_as<std::int16_t>,  write_as<std::int32_t>,
      write_as<std::int64_t>,  write_as<std::uint8_t>,  write_as<std::uint16_t>,
      write_as<std::uint32_t>, write_as<std::uint64_t>, write_as<float>,
      write_as<double>};
  writers[static_cast<std::size_t>(request.columns[index].number)](chunk, table, request, index,
                                                                   column);
}

}  // namespace yoke::detail::csv
