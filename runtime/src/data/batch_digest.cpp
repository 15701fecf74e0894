#include "data/batch_digest.hpp"

#include <algorithm>

namespace yoke::detail {
namespace {

void add_ragged(Digester& digester, const Column& column) {
  const auto* const extents = column.extents.as<Extent>();
  const auto bytes_of = [](Extent extent) { return std::uint64_t{extent.end - extent.begin}; };
  if (std::all_of(extents, extents + column.rows,
                  [&](Extent it) { return bytes_of(it) == bytes_of(*extents); })) {
    digester.add(bytes_of(*extents));
  } else {
    std::vector<std::uint32_t> sizes(column.rows);
    std::transform(extents, extents + column.rows, sizes.begin(),
                   [](Extent it) { return it.end - it.begin; });
    digester.add_bytes(sizes.data(), sizes.size() * sizeof(std::uint32_t));
  }
  for (std::uint64_t row = 0; row < column.rows;) {
    Extent stretch = extents[row++];
    for (; row < column.rows && extents[row].begin == stretch.end; ++row)
      stretch.end = extents[row].end;
    digester.add_bytes(column.data.data() + stretch.begin, bytes_of(stretch));
  }
}

}  // namespace

void add_items(Digester& digester, const HostBatch& batch) {
  for (const Column& column : batch.columns) {
    digester.add(column.rows);
    if (column.rows == 0 && !column.is_unsplit_text()) continue;
    if (column.layout == Layout::ragged) {
      add_ragged(digester, column);
    } else if (column.layout == Layout::numbers) {
      digester.add(column.first_number);
    } else {
      digester.add(column.is_unsplit_text() ? static_cast<std::uint64_t>(column.layout)
                                            : column.row_bytes);
      digester.add_bytes(column.data.data(), column.data.size());
    }
  }
}

}  // namespace yoke::detail
