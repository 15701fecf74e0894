#include "shuffle/picked_rows.hpp"

#include <cstring>
#include <utility>

#include "shuffle/gather.hpp"

namespace yoke::detail {
namespace {

constexpr std::uint64_t least_row_bytes = 4 * sizeof(RowRef);
/// The pointer to each slice's block counts against no budget.
constexpr std::uint64_t least_slice_bytes = 256 * sizeof(Block);

std::uint64_t bytes_in(const Column& column, ItemRange rows) {
  return static_cast<std::uint64_t>(column.cell(rows.end - 1).end() -
                                    column.cell(rows.begin).begin());
}

class PickedRows final : public SourceCore {
 public:
  PickedRows(std::vector<Block> runs, Block order)
      : SourceCore({.positions = order->rows(),
                    .columns = static_cast<std::uint32_t>(runs.front()->columns.size() - 1)}),
        runs_(std::move(runs)),
        order_(std::move(order)) {}

  void read(std::uint64_t begin, std::uint64_t end, BatchWriter out) const override {
    const std::span rows(order_->columns.front().data.as<RowRef>() + begin, end - begin);
    std::vector<const Column*> from(runs_.size());
    for (std::size_t column = 0; column < shape().columns; ++column) {
      for (std::size_t i = 0; i < runs_.size(); ++i) from[i] = &runs_[i]->columns[1 + column];
      Column& to = out.column(column);
      if (to.rows == 0) {
        gather(from, rows, to);
      } else {
        Column picked(heap());
        gather(from, rows, picked);
        to.append(picked, 0, picked.rows);
      }
    }
  }

 private:
  std::vector<Block> runs_;
  Block order_;
};

}  // namespace

bool is_worth_picking(std::span<const Slice> slices) {
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;
  for (const Slice& slice : slices) {
    if (slice.is_transient) return false;
    rows += slice.rows.size();
    for (const Column& column : std::span(slice.block->columns).subspan(1))
      bytes += bytes_in(column, slice.rows);
  }
  return bytes >= rows * least_row_bytes && bytes >= slices.size() * least_slice_bytes;
}

SourcePtr pick_rows(std::span<const Slice> slices, std::span<const RowRef> order,
                    BlockStore& store) {
  std::vector<Block> runs;
  runs.reserve(slices.size());
  for (const Slice& slice : slices) runs.push_back(slice.block);
  HostBatch refs;
  refs.reset(1);
  std::memcpy(refs.columns.front().extend(order.size(), sizeof(RowRef)), order.data(),
              order.size_bytes());
  return std::make_shared<PickedRows>(std::move(runs), store.keep(std::move(refs)));
}

}  // namespace yoke::detail
