#include "cuda/lane.hpp"

#include <yoke/scheduler/types.hpp>

#include "cuda/kernels.hpp"

namespace yoke::detail {
namespace {

std::uint32_t entry_bytes(ColumnType column) {
  return column.is_span ? std::uint32_t{sizeof(Extent)} : column.element_bytes;
}

}  // namespace

EmitRoom EmitRoom::used_by(const BatchStatus& status) {
  EmitRoom used{status.emitted};
  std::ranges::copy(status.heap_bytes, used.heap_bytes.begin());
  return used;
}

EmitRoom EmitRoom::scaled(double factor) const {
  const auto scale = [&](std::uint64_t amount) {
    return clamp_items(static_cast<double>(amount) * factor, 0, most_amount);
  };
  EmitRoom result{scale(entries)};
  std::ranges::transform(heap_bytes, result.heap_bytes.begin(), scale);
  return result;
}

bool EmitRoom::holds(const EmitRoom& other) const {
  return entries >= other.entries &&
         std::ranges::equal(heap_bytes, other.heap_bytes, std::greater_equal{});
}

void EmitRoom::raise_to(const EmitRoom& other) {
  entries = std::max(entries, other.entries);
  for (std::size_t i = 0; i < heap_bytes.size(); ++i) {
    heap_bytes[i] = std::max(heap_bytes[i], other.heap_bytes[i]);
  }
}

std::uint64_t EmitRoom::bytes(const JobType& type) const {
  if (type.cuda->logs) return entries * (2 * sizeof(std::uint32_t) + type.cuda->log_entry_bytes);
  if (type.form != JobForm::transform) return 0;
  std::uint64_t total = entries * sizeof(EmitPlace);
  for (std::size_t i = 0; i < type.output.size(); ++i) {
    total += 2 * entries * entry_bytes(type.output[i]) + heap_bytes[i];
  }
  return total;
}

Lane::Lane(Gpu& gpu, BlockCache& cache, WorkOrder& kernels)
    : gpu_(gpu),
      kernels_(kernels),
      input_(gpu, cache, stream_),
      output_(gpu.pinned),
      host_status_(gpu.pinned) {
  host_status_.resize(sizeof(BatchStatus));
}

void Lane::begin(const Stage& stage) {
  type_ = &stage.type;
  emits_ = false;
  values_.reset();
  scratch_used_ = scratch_bytes_ = 0;
  sink_ = {};
  sink_.status = device_.status.reserve<BatchStatus>(gpu_.memory, 1);
  stream_.zero(sink_.status, sizeof(BatchStatus));
  if (stage.plan.max_failed_items == 0) return;
  sink_.failed_capacity = std::min(stage.plan.max_failed_items, most_rows()) + 1;
  sink_.failed = device_.failed.reserve<MapFault>(gpu_.memory, sink_.failed_capacity);
}

void Lane::add_news(MapNews& news) {
  for (std::size_t i = 0; i < counter_count; ++i) news.counters[i] += status().counters[i];
  const Word count = std::min(status().failed_items, sink_.failed_capacity);
  if (count == 0) return;
  // A list that ran over has more than max_failed_items, unless a job's own kernel named items
  // twice.
  if (status().failed_items > count && type_->cuda->map == nullptr) {
    throw Error(
        "kernels called emit.fail more often than max_failed_items allows or their batch has "
        "items");
  }
  const Buffer failed = gpu_.download(sink_.failed, count * sizeof(MapFault));
  news.failed.insert(news.failed.end(), failed.as<MapFault>(), failed.as<MapFault>() + count);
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
    reserve_output(room);
    block_sums();
    // A job's own kernels count up from zero, and need not visit every row.
    if (type_->cuda->map == nullptr) {
      stream_.zero(sink_.output.emits_by_row, most_rows() * sizeof(std::uint32_t));
    }
  } else if (type_->cuda->logs) {
    sink_.log.capacity = room.entries;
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
  std::byte* values = device_.values.reserve(gpu_.memory, rows * row_bytes);
  values_ = {rows, row_bytes};
  scratch_bytes_ += rows * row_bytes;
  return values;
}

std::byte* Lane::scratch(std::size_t bytes) {
  if (scratch_used_ == device_.scratch.size()) device_.scratch.emplace_back();
  scratch_bytes_ += bytes;
  return device_.scratch[scratch_used_++].reserve(gpu_.memory, bytes);
}

void Lane::reserve_output(const EmitRoom& room) {
  MemoryPool& memory = gpu_.memory;
  const Schema& schema = type_->output;
  GpuOutput& output = sink_.output;
  output.capacity = room.entries;
  output.places = device_.emits[0].reserve<EmitPlace>(memory, room.entries);
  output.emits_by_row = device_.emits[1].reserve<std::uint32_t>(memory, most_rows());
  device_.output.resize(std::max(device_.output.size(), schema.size()));
  for (std::size_t i = 0; i < schema.size(); ++i) {
    OutputColumn& column = device_.output[i];
    output.columns[i].entries =
        column.entries.reserve(memory, room.entries * entry_bytes(schema[i]));
    column.ordered.reserve(memory, room.entries * entry_bytes(schema[i]));
    if (!schema[i].is_span) continue;
    output.columns[i].heap = column.heap.reserve(memory, room.heap_bytes[i]);
    output.columns[i].heap_capacity = room.heap_bytes[i];
  }
}

void Lane::enqueue_map(const Stage& stage, const RowsView* sides, unsigned map_blocks) {
  const DeviceBatch& items = input_.on_device();
  MapInput input{stage.plan.job_bytes.data(), items.rows(), items.origins(), sides,
                 stage.plan.shape};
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
  enqueue([&] { type_->cuda->map(input, sink_, Gpu::grid(most_rows(), map_blocks, stream_)); });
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
  if (emits_ && type_->form == JobForm::transform) enqueue_ordering();
  stream_.copy(host_status_.data(), sink_.status, sizeof(BatchStatus), cudaMemcpyDeviceToHost);
  finished_.record(stream_);
}

void Lane::enqueue_ordering() {
  const Schema& schema = type_->output;
  const GpuOutput& output = sink_.output;
  rank_emits(output.emits_by_row, static_cast<std::uint32_t>(input_.shape().rows()), sink_.status,
             block_sums(), Gpu::grid(most_rows(), gpu_.resident_blocks(), stream_));
  for (std::size_t i = 0; i < schema.size(); ++i) {
    order_entries(output, i, entry_bytes(schema[i]), device_.output[i].ordered.as(), sink_.status,
                  Gpu::grid(output.capacity, gpu_.resident_blocks(), stream_));
  }
}

bool Lane::enqueue_download() {
  const std::uint64_t rows = values_ ? values_->rows : status().emitted;
  if (type_->form != JobForm::transform || rows == 0) return false;
  const auto download = [&](Buffer& to, const DeviceBuffer& from, std::size_t bytes) {
    gpu_.enqueue_download(stream_, to.extend(bytes), from.as(), bytes);
  };
  const Schema& output = type_->output;
  output_.reset(output.size());
  began_.record(stream_);
  for (std::size_t i = 0; i < output.size(); ++i) {
    Column& column = output_.columns[i];
    column.rows = rows;
    if (values_) {
      column.row_bytes = values_->row_bytes;
      download(column.data, device_.values, rows * column.row_bytes);
    } else if (output[i].is_span) {
      // Only the extents were put in order; the spans stay where they were written.
      column.layout = Layout::ragged;
      download(column.extents, device_.output[i].ordered, column.rows * sizeof(Extent));
      download(column.data, device_.output[i].heap, status().heap_bytes[i]);
    } else {
      column.row_bytes = output[i].element_bytes;
      download(column.data, device_.output[i].ordered, column.rows * column.row_bytes);
    }
  }
  finished_.record(stream_);
  return true;
}

bool Lane::free_device_memory() {
  const bool had_any = device_.status.as() != nullptr;
  device_ = {};
  input_.free_device_memory();
  return had_any;
}

}  // namespace yoke::detail
