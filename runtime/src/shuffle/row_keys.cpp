#include "shuffle/row_keys.hpp"

#include <yoke/detail/cpu/key_table.hpp>

namespace yoke::detail {

Column hashed_keys(const HostBatch& rows, std::span<const ColumnType> key) {
  Column keys(heap());
  Buffer packed;
  for (std::uint64_t row = 0; row < rows.rows(); ++row) {
    packed.resize(sizeof(std::uint32_t));
    for (std::size_t column = 0; column < key.size(); ++column) {
      const Span<std::byte> cell = rows.columns[column].cell(row);
      append_key_column(packed, cell.data(), cell.size(), key[column].is_span);
    }
    const auto hash = static_cast<std::uint32_t>(KeyTable::hash(
        {packed.data() + sizeof(std::uint32_t), packed.size() - sizeof(std::uint32_t)}));
    std::memcpy(packed.data(), &hash, sizeof hash);
    keys.push(packed.data(), packed.size());
  }
  return keys;
}

}  // namespace yoke::detail
