#include "backends/cuda/store/block_keeper.hpp"

#include <utility>
#include <vector>

#include "backends/cuda/operators/checks.hpp"
#include "backends/cuda/rows/gather.hpp"
#include "job/segment_writer.hpp"

namespace yoke::detail {
namespace {

RunIndex index_run(const Stage& stage, std::uint64_t position, const DeviceBatch& run,
                   Workbench& bench) {
  const BatchShape& shape = run.shape();
  RunIndex index{position, shape.rows(),
                 RunIndex::stride_for(shape, stage.plan.output.sample_bytes)};
  std::vector<std::uint32_t> rows(index.entries());
  for (std::size_t i = 0; i < rows.size(); ++i)
    rows[i] = static_cast<std::uint32_t>(index.row_of(i));
  const std::uint32_t* const picked = bench.upload(rows);

  // The keys, and then the extents of each column that has any, as if they were its cells.
  std::vector<PickedColumn> columns{PickedColumn(*run.rows().columns, picked)};
  std::uint64_t row_bytes = sort_bytes_per_row;
  for (const ColumnView& column : std::span(run.rows().columns, shape.columns.size())) {
    row_bytes += column.extents != nullptr ? sizeof(Extent) : column.row_bytes;
    if (column.extents == nullptr) continue;
    columns.emplace_back(
        ColumnView{reinterpret_cast<const std::byte*>(column.extents), nullptr, sizeof(Extent)},
        picked);
  }
  const auto gathered = Gather(bench, columns, static_cast<std::uint32_t>(rows.size())).make();
  bench.wait();
  HostBatch entries = gathered->to_host();

  for (std::size_t i = 0; i < rows.size(); ++i) {
    std::uint64_t& bytes = index.bytes_through.emplace_back((rows[i] + 1) * row_bytes);
    for (const Column& extents : std::span(entries.columns).subspan(1))
      bytes += extents.data.as<Extent>()[i].end;
  }
  index.keys = std::move(entries.columns.front());
  return index;
}

}  // namespace

void BlockKeeper::close() {
  if (downloads_) downloads_->close();
}

bool BlockKeeper::may_keep(const Stage& stage) {
  // What is lost with the GPU is made again.
  if (!stage.plan.job.needs.backups || !paths_.is_enabled()) return false;
  if (downloads_) return true;
  try {
    paths_.require(copying_check, gpu_);
    downloads_ = std::make_shared<BlockDownloads>(gpu_, loss_, timeout_seconds_);
  } catch (const DeviceUnfit& refusal) {
    paths_.note_fallback(refusal);
  }
  return downloads_ != nullptr;
}

std::shared_ptr<const DeviceBlock> BlockKeeper::keep(const Stage& stage, const Batch& rows,
                                                     SegmentOutput& output) {
  if (!may_keep(stage) || !make_room(rows->shape().bytes())) return nullptr;
  const auto block = std::make_shared<DeviceBlock>(rows, downloads_, stage.shared_store());
  store_.keep_own(block, rows);
  output.resident += {rows->shape().rows(), rows->shape().bytes()};
  return block;
}

void BlockKeeper::keep_rows(const Stage& stage, std::uint64_t position, const Batch& rows,
                            SegmentOutput& output) {
  if (auto block = keep(stage, rows, output)) {
    output.rows.emplace(position, std::move(block));
  } else {
    SegmentWriter(stage, output).keep_rows(position, rows->to_host());
  }
}

void BlockKeeper::keep_run(const Stage& stage, std::uint64_t position, const Batch& run,
                           Workbench& bench, SegmentOutput& output) {
  bench.wait();
  auto block = keep(stage, run, output);
  if (!block) return SegmentWriter(stage, output).keep_run(position, run->to_host());
  RunIndex index = index_run(stage, position, *run, bench);
  RunSummary summary = index.summarise(stage.plan.output.sample_bytes);
  output.device_runs.push_back(std::make_shared<DeviceRun>(
      DeviceRun{std::move(block), std::move(index), std::move(summary)}));
}

}  // namespace yoke::detail
