#include "io/parquet/from_arrow.hpp"

#include <algorithm>
#include <cstring>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include <fmt/format.h>

#include "io/csv/cells.hpp"
#include "io/number_types.hpp"
#include "io/table_batches.hpp"

namespace yoke::detail {
namespace {

/// By row, the first cause found.
using Faults = std::map<std::uint64_t, std::string>;

/// `span_of(row)` gives a row's bytes among the `all_bytes` at `from`.
void copy_text(const char* from, std::uint64_t all_bytes, ItemRange rows, auto span_of,
               Column& column) {
  constexpr std::size_t step = 16;
  std::uint64_t size = column.data.size();
  std::uint64_t added_bytes = 0;
  for (std::uint64_t row = rows.begin; row < rows.end; ++row) added_bytes += span_of(row).size();
  require_extents_reach(size + added_bytes);
  Extent* extent = add_spans(column, rows.size());
  column.data.extend(added_bytes);
  std::byte* const to = column.data.data();
  for (std::uint64_t row = rows.begin; row < rows.end; ++row) {
    const ItemRange span = span_of(row);
    // Copying a little too much costs less than copying by length, and a Buffer has slack for it.
    if (span.size() <= step && span.begin + step <= all_bytes) {
      std::memcpy(to + size, from + span.begin, step);
    } else if (!span.empty()) {
      std::memcpy(to + size, from + span.begin, span.size());
    }
    *extent++ = {static_cast<std::uint32_t>(size), static_cast<std::uint32_t>(size + span.size())};
    size += span.size();
  }
}

void add_text(const ArrowCells& cells, ItemRange rows, Column& column) {
  const ArrowCells texts = cells.is_dictionary() ? cells.dictionary() : cells;
  const std::uint64_t all_bytes = texts.size() > 0 ? texts.span_at(texts.size() - 1).end : 0;
  const auto* const offsets = texts.numbers<std::int32_t>();
  const std::int32_t* const indexes =
      cells.is_dictionary() ? cells.numbers<std::int32_t>() : nullptr;
  const bool may_have_nulls = cells.may_have_nulls();
  const auto span_of = [=](std::uint64_t row) -> ItemRange {
    if (may_have_nulls && cells.is_null(row)) return {};
    const std::int32_t* const ends = indexes != nullptr ? offsets + indexes[row] : offsets + row;
    return {static_cast<std::uint64_t>(ends[0]), static_cast<std::uint64_t>(ends[1])};
  };
  copy_text(texts.bytes(), all_bytes, rows, span_of, column);
}

void add_text_list(std::span<const ArrowCells> columns, ItemRange rows, Column& column) {
  Extent* extent = add_spans(column, rows.size());
  for (std::uint64_t row = rows.begin; row < rows.end; ++row) {
    const auto begin = static_cast<std::uint32_t>(column.data.size());
    for (const ArrowCells& cells : columns) {
      if (&cells != &columns.front()) column.data.append(",", 1);
      append_as_csv(cells.text_at(row), column.data);
    }
    require_extents_reach(column.data.size());
    *extent++ = {begin, static_cast<std::uint32_t>(column.data.size())};
  }
}

/// Numbers of one column, and where they go.
struct NumberRun {
  ArrowCells cells;
  ItemRange places;
  std::byte* to;
  std::size_t step_bytes;
  bool may_be_null;
};

/// Calls `reject(place, what it is)` for each number that cannot be had.
template <class To, class From>
void convert(const NumberRun& run, const auto& reject) {
  const From* const numbers = run.cells.numbers<From>();
  const bool may_have_nulls = run.cells.may_have_nulls();
  std::byte* to = run.to;
  for (std::uint64_t place = run.places.begin; place < run.places.end;
       ++place, to += run.step_bytes) {
    const bool is_null = may_have_nulls && run.cells.is_null(place);
    const bool is_held = !is_null && can_hold<To>(numbers[place]);
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): int8 numbers
    const To number = is_held ? static_cast<To>(numbers[place]) : To{};
    if (!is_held && !(is_null && run.may_be_null)) [[unlikely]]
      reject(place, is_null ? "a null" : fmt::to_string(+numbers[place]));
    if (run.may_be_null) {
      store_maybe(to, number, is_held);
    } else {
      std::memcpy(to, &number, sizeof number);
    }
  }
}

template <class To>
void add_numbers(const TableField& field, std::span<const ArrowCells> columns, ItemRange rows,
                 Column& column, Faults& faults) {
  // `row` is unset where places are rows.
  const auto write = [&](std::size_t name, const NumberRun& run, std::optional<std::uint64_t> row) {
    const std::function<void(std::uint64_t, const std::string&)> reject =
        [&](std::uint64_t place, const std::string& what) {
          faults.emplace(row.value_or(place),
                         fmt::format("column {} has {}, and {} is needed",
                                     csv::shown(field.names[name]), what, describe_range<To>()));
        };
    with_number_type(run.cells.number_type(),
                     [&]<class From>(From) { convert<To, From>(run, reject); });
  };
  if (std::ranges::none_of(columns, &ArrowCells::is_list)) {
    const bool may_be_null = field.kind == TableField::Kind::maybe_number;
    const std::size_t row_bytes = may_be_null ? sizeof(Maybe<To>) : columns.size() * sizeof(To);
    std::byte* const to = column.extend(rows.size(), row_bytes);
    for (std::size_t i = 0; i < columns.size(); ++i)
      write(i, {columns[i], rows, to + i * sizeof(To), row_bytes, may_be_null}, std::nullopt);
    return;
  }
  for (std::uint64_t row = rows.begin; row < rows.end; ++row) {
    const auto places_in = [row](const ArrowCells& cells) {
      return cells.is_list() && !cells.is_null(row) ? cells.span_at(row) : ItemRange{row, row + 1};
    };
    std::uint64_t count = 0;
    for (const ArrowCells& cells : columns) count += places_in(cells).size();
    std::byte* to = column.extend(1, count * sizeof(To));
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const ArrowCells& cells = columns[i];
      if (cells.is_list() && cells.is_null(row)) {
        faults.emplace(row, fmt::format("column {} has a null, and a list is needed",
                                        csv::shown(field.names[i])));
      } else {
        write(i,
              {cells.is_list() ? cells.elements() : cells, places_in(cells), to, sizeof(To), false},
              row);
      }
      to += places_in(cells).size() * sizeof(To);
    }
  }
}

Faults add_columns(const std::vector<TableField>& fields, std::span<const ArrowCells> cells,
                   ItemRange rows, BatchWriter out) {
  Faults faults;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const TableField& field = fields[i];
    const std::span<const ArrowCells> columns = cells.first(field.names.size());
    cells = cells.subspan(columns.size());
    if (field.kind == TableField::Kind::text) {
      add_text(columns.front(), rows, out.column(i));
    } else if (field.kind == TableField::Kind::text_list) {
      add_text_list(columns, rows, out.column(i));
    } else {
      with_number_type(field.number, [&]<class To>(To) {
        add_numbers<To>(field, columns, rows, out.column(i), faults);
      });
    }
  }
  return faults;
}

}  // namespace

void append_arrow_rows(const std::vector<TableField>& fields, std::span<const ArrowCells> cells,
                       ItemRange rows, Position first, BatchWriter out) {
  const auto position_of = [&](std::uint64_t row) {
    return Position{first.index + row, first.file, first.offset + row};
  };
  const auto add = [&](ItemRange some) {
    out.locate(position_of(some.begin), 1);
    return add_columns(fields, cells, some, out);
  };
  const Savepoint before(out, fields.size());
  Faults faults = add(rows);
  if (faults.empty()) return;
  before.restore();
  for (auto& [row, cause] : faults) {
    if (row > rows.begin) add({rows.begin, row});
    out.reject({position_of(row), std::move(cause)});
    rows.begin = row + 1;
  }
  if (!rows.empty()) add(rows);
}

}  // namespace yoke::detail
