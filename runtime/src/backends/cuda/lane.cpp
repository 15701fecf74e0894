#include "backends/cuda/lane.hpp"

#include <fmt/core.h>

#include "backends/cuda/kernels.hpp"
#include "base/failure.hpp"
#include "job/screening.hpp"

namespace yoke::detail {
namespace {

[[noreturn]] void blame_host_call(const char* function) {
  throw KernelIncomplete(fmt::format(
      "the GPU's kernel skipped {}, which most likely calls a function that lacks YOKE_HD; to have "
      "nvcc name it, drop --expt-relaxed-constexpr and pass libraries with -I, not -isystem",
      function));
}

}  // namespace

Lane::Lane(Gpu& gpu, DeviceStore& store, WorkOrder& kernels)
    : gpu_(gpu),
      kernels_(kernels),
      input_(gpu, store, stream_),
      output_(gpu, stream_),
      host_status_(gpu.pinned) {
  host_status_.resize(sizeof(BatchStatus));
}

void Lane::begin(const Stage& stage, bool is_dry_run) {
  is_dry_run_ = is_dry_run;
  type_ = &stage.type;
  emits_ = false;
  output_.begin(stage.type);
  scratch_used_ = scratch_bytes_ = 0;
  sink_ = {};
  sink_.status = device_.status.reserve<BatchStatus>(gpu_.memory, 1);
  stream_.zero(sink_.status, sizeof(BatchStatus));
  sink_.faults_end = stage.plan.faults_end();
  sink_.probes_items = stage.plan.repeats_to_screen() ? 1 : 0;
  max_failed_items_ = stage.plan.faults.max_failed_items;
  if (stage.plan.faults.max_failed_items == 0) return;
  sink_.failed_capacity = std::min(stage.plan.faults.max_failed_items, most_rows()) + 1;
  sink_.failed = device_.failed.reserve<FailCall>(gpu_.memory, sink_.failed_capacity);
}

void Lane::check_work_done() const {
  const CudaKernels& kernels = *type_->cuda;
  const BatchStatus& done = status();
  if (kernels.map != nullptr && done.mapped_rows < input_.shape().rows() + done.text_rows)
    blame_host_call("the job's map");
  const bool applied_log =
      done.emitted > 0 && done.emitted <= sink_.log.capacity && done.table_full == 0;
  const bool merges = kernels.states_by_block || (applied_log && !kernels.atomic_states);
  if (merges && done.merged == 0) blame_host_call("the reducer's merge");
}

void Lane::add_news(MapNews& news) {
  for (std::size_t i = 0; i < counter_count; ++i) news.counters[i] += status().counters[i];
  const Word count = std::min(status().failed_items, sink_.failed_capacity);
  if (count == 0) return;
  const Buffer listed = gpu_.download(sink_.failed, count * sizeof(FailCall));
  const std::span calls(listed.as<FailCall>(), count);
  // A list that ran over has more than max_failed_items, unless a job's own kernel named items
  // twice.
  if (status().failed_items > count && type_->cuda->map == nullptr &&
      failed_rows(calls).size() <= max_failed_items_) {
    throw Error(
        "kernels called emit.fail more often than max_failed_items allows or their batch has "
        "items");
  }
  news.failed.insert(news.failed.end(), calls.begin(), calls.end());
}

std::uint64_t Lane::most_rows() const {
  const BatchShape::ColumnShape& first = input_.shape().columns.front();
  return input_.shape().has_unsplit_text() ? most_extents(first.layout, first.data_bytes)
                                           : first.rows;
}

std::uint32_t* Lane::block_sums() {
  return device_.block_sums.reserve<std::uint32_t>(gpu_.memory, gpu_.resident_blocks());
}

const GpuSink& Lane::prepare_emits(const EmitRoom& room, const GpuSegment& segment) {
  if (emits_) return sink_;
  MemoryPool& memory = gpu_.memory;
  if (type_->form == JobForm::transform) {
    output_.prepare_emits(room, {input_.shape().rows(), most_rows()}, block_sums(), sink_);
  } else if (type_->cuda->logs) {
    sink_.log.capacity = is_dry_run_ ? 0 : room.entries;
    sink_.log.slots = device_.emits[0].reserve<std::uint32_t>(memory, room.entries);
    sink_.log.entries =
        device_.emits[1].reserve(memory, room.entries * type_->cuda->log_entry_bytes);
    if (!type_->cuda->atomic_states) {
      sink_.log.links = device_.emits[2].reserve<std::uint32_t>(memory, room.entries);
    }
  }
  segment.bind(sink_);
  emits_ = true;
  return sink_;
}

std::byte* Lane::prepare_values(std::uint64_t rows, std::uint64_t row_bytes) {
  std::byte* values = output_.prepare_values(rows, row_bytes);
  scratch_bytes_ += rows * row_bytes;
  return values;
}

std::byte* Lane::scratch(std::size_t bytes) {
  if (scratch_used_ == device_.scratch.size()) device_.scratch.emplace_back();
  scratch_bytes_ += bytes;
  return device_.scratch[scratch_used_++].reserve(gpu_.memory, bytes);
}

void Lane::enqueue_map(const Stage& stage, const RowsView* sides, unsigned map_blocks) {
  const DeviceBatch& items = input_.on_device();
  MapInput input{stage.plan.job.bytes.data(), items.rows(), items.origins(), sides,
                 stage.plan.shape()};
  ColumnView text;
  if (items.shape().has_unsplit_text()) {
    const BatchShape::ColumnShape& shape = items.shape().columns.front();
    auto* extents = device_.text_extents.reserve<Extent>(gpu_.memory, most_rows());
    text = {input.items.columns->data, extents};
    input.items.columns = &text;
    input.origins.text_extents = extents;
    split_text_on_gpu(
        shape.layout, text.data, static_cast<std::uint32_t>(shape.data_bytes), extents,
        sink_.status, block_sums(),
        Gpu::grid(shape.data_bytes / text_vector_bytes, gpu_.resident_blocks(), stream_));
  }
  const GpuBlocks blocks = input_.blocks();
  enqueue(
      [&] { type_->cuda->map(input, blocks, sink_, Gpu::grid(most_rows(), map_blocks, stream_)); });
}

void Lane::enqueue(const std::function<void()>& kernels) {
  kernels_.next(stream_, [&] {
    began_.record(stream_);
    kernels();
    if (!emits_ || !type_->cuda->logs) return;
    type_->cuda->apply_log(sink_, Gpu::grid(sink_.log.capacity, gpu_.resident_blocks(), stream_));
    if (sink_.table.counters == nullptr) return;
    stream_.copy(reinterpret_cast<std::byte*>(sink_.status) + offsetof(BatchStatus, table),
                 sink_.table.counters, sizeof(TableCounters), cudaMemcpyDeviceToDevice);
  });
  output_.enqueue_ordering();
  stream_.copy(host_status_.data(), sink_.status, sizeof(BatchStatus), cudaMemcpyDeviceToHost);
  finished_.record(stream_);
}

Gather Lane::enqueue_measuring(Workbench& bench) {
  began_.record(stream_);
  std::vector<PickedColumn> columns;
  for (const ColumnView& column : output_.enqueue_in_order(status())) columns.emplace_back(column);
  Gather rows(bench, columns, static_cast<std::uint32_t>(output_.rows(status())));
  if (rows.awaits_sizes()) finished_.record(stream_);
  return rows;
}

void Lane::enqueue_copy(const Gather& rows, const DeviceBatch& to) {
  if (rows.awaits_sizes()) began_.record(stream_);
  rows.enqueue_copy(to);
  finished_.record(stream_);
}

std::shared_ptr<const HostBatch> Lane::enqueue_download() {
  std::shared_ptr<HostBatch> rows = gpu_.outputs.take();
  try {
    began_.record(stream_);
    output_.enqueue_download(status(), *rows);
    finished_.record(stream_);
  } catch (...) {
    drain();  // before the batch goes back to the pool
    throw;
  }
  return rows;
}

bool Lane::free_device_memory() {
  const bool had_any = device_.status.as() != nullptr;
  device_ = {};
  input_.free_device_memory();
  output_.free_device_memory();
  return had_any;
}

}  // namespace yoke::detail
