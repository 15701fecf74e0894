#include "backends/cuda/store/resident_rows.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "backends/cuda/store/replica.hpp"
#include "data/reading.hpp"
#include "io/range.hpp"
#include "io/zip.hpp"

namespace yoke::detail {
namespace {

/// So much is worth a launch of its own.
constexpr std::uint64_t ample_batch_bytes = std::uint64_t{4} << 20;

void keep_first_rows(DeviceSlices& slices, std::uint64_t rows) {
  for (DeviceSlice& slice : slices) {
    slice.rows.end = std::min(slice.rows.end, slice.rows.begin + rows);
    rows -= slice.rows.size();
  }
  std::erase_if(slices, [](const DeviceSlice& slice) { return slice.rows.empty(); });
}

/// Whether its columns are aligned, and have extents only where their cells differ in size.
bool looks_uploaded(const DeviceSlice& slice) {
  const BatchShape& shape = slice.batch->shape();
  return slice.rows.begin == 0 &&
         (slice.rows.end == shape.rows() ||
          std::ranges::count(shape.columns, Layout::ragged, &BatchShape::ColumnShape::layout) == 0);
}

/// The columns of several slices, side by side.
struct JoinedColumns {
  BatchShape shape;
  std::vector<ColumnView> views{};
  std::vector<std::shared_ptr<const DeviceBatch>> owners{};

  void add(const DeviceSlice& slice) {
    const std::uint64_t rows = slice.rows.size();
    for (std::size_t i = 0; BatchShape::ColumnShape column : slice.batch->shape().columns) {
      column.data_bytes = column.data_bytes / column.rows * rows;
      column.extent_bytes = column.extent_bytes / column.rows * rows;
      column.rows = rows;
      shape.columns.push_back(column);
      views.push_back(slice.column(i++));
    }
    owners.push_back(slice.batch);
  }

  void add_numbers(const SourceCore& source, ItemRange range) {
    HostBatch numbers;
    read_batch(source, range, numbers);
    shape.columns.push_back(BatchShape::of(numbers).columns.front());
    views.push_back(numbers.columns.front().view());
  }
};

}  // namespace

DeviceSlice ResidentRows::first_slice(const SourceCore& source, ItemRange range) const {
  DeviceSlice found = own_slice(source, range);
  const auto* const stored = dynamic_cast<const PiecedSource*>(&source);
  if (found.batch || stored == nullptr) return found;
  const auto take = [&](const ReplicaContents::Piece& piece, const DeviceSlice& slice,
                        const CutRange&) {
    if (range.begin < piece.position || range.begin >= piece.position + piece.rows) return;
    const std::uint64_t first = slice.rows.begin + (range.begin - piece.position);
    found = {slice.batch, {first, std::min(slice.rows.end, first + range.size())}};
  };
  Replica::for_each_piece(store_, stored->dataset(), take);
  return found;
}

DeviceSlice ResidentRows::own_slice(const SourceCore& source, ItemRange range) const {
  const SourcePiece piece = first_piece(source, range);
  return {std::static_pointer_cast<const DeviceBatch>(store_.find_own(*piece.source)), piece.range};
}

std::uint64_t ResidentRows::first_resident(const SourceCore& source, ItemRange range) const {
  while (!range.empty()) {
    const DeviceSlice slice = first_slice(source, range);
    if (slice.batch) break;
    range.begin += slice.rows.size();
  }
  return range.begin;
}

bool ResidentRows::has_any(const SourcePtr& source) const {
  const std::uint64_t end = source->shape().positions;
  return store_.has_results() && std::ranges::any_of(unzip(source), [&](const SourcePtr& part) {
           return first_resident(*part, {0, end}) < end;
         });
}

DeviceSlices ResidentRows::slices_for_batch(const SourceCore& source, ItemRange range) const {
  DeviceSlices slices;
  for (std::uint64_t bytes = 0; !range.empty() && bytes < ample_batch_bytes;) {
    DeviceSlice slice = first_slice(source, range);
    if (!slice.batch || (!slices.empty() && slice.bytes() >= ample_batch_bytes)) break;
    bytes += slice.bytes();
    range.begin += slice.rows.size();
    slices.push_back(std::move(slice));
  }
  return slices;
}

DeviceSlice ResidentRows::join(const DeviceSlices& slices, bool spelled_out) const {
  if (slices.size() == 1 && (!spelled_out || looks_uploaded(slices.front()))) return slices.front();
  Workbench bench(gpu_, gpu_.control);
  DeviceSlice joined = DeviceSlice::whole(concatenate(bench, slices));
  bench.wait();
  return joined;
}

ResidentBlock ResidentRows::find(const SourcePtr& source, ItemRange range, bool spelled_out) const {
  if (!store_.has_results()) return {range, nullptr};
  const std::vector<SourcePtr> parts = unzip(source);
  const auto takes_no_memory = [&](const SourcePtr& part) {
    return !spelled_out && is_range(*part);
  };
  if (std::ranges::all_of(parts, takes_no_memory)) return {range, nullptr};

  std::uint64_t all_resident = range.begin;
  for (const SourcePtr& part : parts) {
    if (!takes_no_memory(part)) all_resident = std::max(all_resident, first_resident(*part, range));
  }
  if (all_resident > range.begin) return {{range.begin, all_resident}, nullptr};

  std::vector<DeviceSlices> found(parts.size());
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (takes_no_memory(parts[i])) continue;
    found[i] = slices_for_batch(*parts[i], range);
    range.end = range.begin + count_rows(found[i]);
  }
  JoinedColumns columns{{.columns = {}, .first_index = range.begin}};
  try {
    for (std::size_t i = 0; i < parts.size(); ++i) {
      keep_first_rows(found[i], range.size());
      found[i].empty() ? columns.add_numbers(*parts[i], range)
                       : columns.add(join(found[i], spelled_out));
    }
  } catch (const OutOfDeviceMemory&) {
    if (range.size() == 1) return {range, nullptr};
    columns = {};
    found.clear();
    return find(source, {range.begin, range.begin + range.size() / 2}, spelled_out);
  }
  return {range,
          std::make_shared<DeviceBatch>(gpu_, std::move(columns.shape), std::move(columns.views),
                                        std::move(columns.owners))};
}

DeviceSlices ResidentRows::bring(const SourceCore& source, Workbench& bench) const {
  DeviceSlices slices;
  HostBatch read;
  for (ItemRange left{0, source.shape().positions}; !left.empty();) {
    DeviceSlice slice = first_slice(source, left);
    if (!slice.batch) {
      read_batch(source, {left.begin, first_resident(source, left)}, read);
      slice = upload_rows(read, bench);
    }
    left.begin += slice.rows.size();
    slices.push_back(std::move(slice));
  }
  return slices;
}

DeviceSlice upload_rows(const HostBatch& rows, Workbench& bench) {
  const std::shared_ptr<DeviceBatch> batch = bench.make_batch(BatchShape::of(rows));
  batch->upload(rows);
  return DeviceSlice::whole(batch);
}

}  // namespace yoke::detail
