#pragma once

// What the readers of tables share to fill a batch.

#include <cstdint>
#include <limits>
#include <new>
#include <string_view>
#include <vector>

#include <yoke/detail/data/host_batch.hpp>

namespace yoke::detail {

/// How full a batch's columns were, to go back to.
class Savepoint {
 public:
  Savepoint(BatchWriter out, std::size_t columns);
  void restore() const;

 private:
  struct Sizes {
    std::uint64_t rows;
    std::size_t data_bytes;
  };

  BatchWriter out_;
  std::vector<Sizes> sizes_;
};

/// Adds `count` rows to a column of spans. The caller fills their extents, and adds their data.
Extent* add_spans(Column& column, std::size_t count);
/// Throws Error if that is more than extents can count.
void require_extents_reach(std::uint64_t data_bytes);

/// As Column::extend for one row, and quicker once the rows differ in size.
inline std::byte* add_span(Column& column, std::size_t bytes) {
  const std::size_t begin = column.data.size();
  const std::size_t end = begin + bytes;
  if (column.layout != Layout::ragged || end > std::numeric_limits<std::uint32_t>::max())
    return column.extend(1, bytes);
  ++column.rows;
  new (column.extents.extend(sizeof(Extent)))
      Extent{static_cast<std::uint32_t>(begin), static_cast<std::uint32_t>(end)};
  return column.data.extend(bytes);
}
/// The row must lie at the end of the column's data.
void drop_last_row(Column& column);

/// Adds one cell of a list that is read as Text.
void append_as_csv(std::string_view text, Buffer& data);

}  // namespace yoke::detail
