#include "backends/cuda/lane_output.hpp"

#include <algorithm>
#include <utility>

#include "backends/cuda/kernels.hpp"

namespace yoke::detail {

void LaneOutput::begin(const JobType& type) {
  type_ = &type;
  emits_.reset();
  values_.reset();
  is_sorted_ = false;
}

void LaneOutput::prepare_emits(const EmitRoom& room, Items items, std::uint32_t* block_sums,
                               GpuSink& sink) {
  MemoryPool& memory = gpu_.memory;
  const Schema& schema = type_->output;
  GpuOutput& output = sink.output;
  const bool has_own_kernels = type_->cuda->map == nullptr;
  output.capacity = room.entries;
  // A job that is expected to emit for few of its items gets no room by row.
  output.row_capacity =
      has_own_kernels || items.known > room.entries ? 0 : std::min(items.most, room.entries);
  output.places = device_.places.reserve<EmitPlace>(memory, room.entries);
  output.emits_by_row = device_.emits_by_row.reserve<std::uint32_t>(memory, items.most);
  device_.columns.resize(std::max(device_.columns.size(), schema.size()));
  for (std::size_t i = 0; i < schema.size(); ++i) {
    OutputColumn& column = device_.columns[i];
    output.columns[i].entries = column.entries.reserve(
        memory, (room.entries + output.row_capacity) * entry_bytes(schema[i]));
    column.ordered.reserve(memory, room.entries * entry_bytes(schema[i]));
    if (!schema[i].is_span) continue;
    output.columns[i].heap = column.heap.reserve(memory, room.heap_bytes[i]);
    output.columns[i].heap_capacity = room.heap_bytes[i];
  }
  // A job's own kernels count up from zero, and need not visit every row.
  if (has_own_kernels) {
    stream_.zero(output.emits_by_row, items.most * sizeof(std::uint32_t));
  }
  emits_ = {items, block_sums, sink.status, output};
}

std::byte* LaneOutput::prepare_values(std::uint64_t rows, std::uint64_t row_bytes) {
  std::byte* values = device_.values.reserve(gpu_.memory, rows * row_bytes);
  values_ = {rows, row_bytes};
  return values;
}

void LaneOutput::enqueue_ordering() {
  // With room by row, only the status tells whether there is anything to order.
  if (emits_ && emits_->output.row_capacity == 0) enqueue_sort(*emits_);
}

bool LaneOutput::lies_by_row(const BatchStatus& status) const {
  return emits_ && status.emitted == 0 &&
         status.emitted_by_row == emits_->items.known + status.text_rows;
}

void LaneOutput::enqueue_sort(const Emits& emits) {
  if (std::exchange(is_sorted_, true)) return;
  const auto& [items, block_sums, status, output] = emits;
  const Schema& schema = type_->output;
  const auto host_rows = static_cast<std::uint32_t>(items.known);
  rank_emits(output.emits_by_row, host_rows, status, block_sums,
             Gpu::grid(items.most, gpu_.resident_blocks(), stream_));
  for (std::size_t i = 0; i < schema.size(); ++i) {
    order_entries(output, i, entry_bytes(schema[i]), device_.columns[i].ordered.as(), host_rows,
                  status, Gpu::grid(output.capacity, gpu_.resident_blocks(), stream_));
  }
}

std::uint64_t LaneOutput::rows(const BatchStatus& status) const {
  if (type_->form != JobForm::transform) return 0;
  return values_ ? values_->rows : EmitRoom::used_by(status).entries;
}

std::vector<ColumnView> LaneOutput::enqueue_in_order(const BatchStatus& status) {
  if (values_) return {{device_.values.as(), nullptr, values_->row_bytes}};
  const Emits& emits = emits_.value();
  const bool by_row = lies_by_row(status);
  if (!by_row) enqueue_sort(emits);
  std::vector<ColumnView> columns;
  for (const ColumnType& type : type_->output) {
    const OutputColumn& column = device_.columns[columns.size()];
    const std::byte* const entries =
        by_row ? column.entries.as() + emits.output.capacity * entry_bytes(type)
               : column.ordered.as();
    columns.push_back(type.is_span
                          ? ColumnView{column.heap.as(), reinterpret_cast<const Extent*>(entries)}
                          : ColumnView{entries, nullptr, type.element_bytes});
  }
  return columns;
}

void LaneOutput::enqueue_download(const BatchStatus& status, HostBatch& to) {
  const auto download = [&](Buffer& part, const void* from, std::size_t bytes) {
    gpu_.enqueue_download(stream_, part.extend(bytes), from, bytes);
  };
  const std::vector<ColumnView> columns = enqueue_in_order(status);
  to.reset(columns.size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    Column& column = to.columns[i];
    column.rows = rows(status);
    column.row_bytes = columns[i].row_bytes;
    if (columns[i].extents != nullptr) {
      column.layout = Layout::ragged;
      download(column.extents, columns[i].extents, column.rows * sizeof(Extent));
      download(column.data, columns[i].data, status.heap_bytes[i]);
    } else {
      download(column.data, columns[i].data, column.rows * column.row_bytes);
    }
  }
}

}  // namespace yoke::detail
