#include "backends/cuda/operators/runs.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "backends/cuda/store/replica.hpp"
#include "shuffle/key_hash.hpp"

namespace yoke::detail {
namespace {

GpuCut upload_cut(Workbench& bench, const Cut& cut) {
  const bool is_inside = cut.kind == Cut::inside_key;
  return {bench.upload(std::as_bytes(std::span(cut.key))), cut.key.size(),
          is_inside ? cut.position : 0, is_inside ? cut.row : 0, cut.kind == Cut::past_all};
}

/// They go together, since each transfer has a fixed cost.
void upload_slices(Workbench& bench, std::span<const Slice> slices, std::vector<RunSlice>& to) {
  if (slices.empty()) return;
  const std::shared_ptr<HostBatch> pinned = bench.gpu().inputs.take();
  bench.hold(pinned);
  pinned->reset(slices.front().block->columns.size());
  for (const Slice& slice : slices)
    BatchWriter(*pinned).append(*slice.block, slice.rows.begin, slice.rows.end);
  const std::shared_ptr<DeviceBatch> batch = bench.make_batch(BatchShape::of(*pinned));
  batch->enqueue_upload(bench.stream(), *pinned);
  ItemRange rows;
  for (const Slice& slice : slices) {
    rows = {rows.end, rows.end + slice.rows.size()};
    to.push_back({{batch, rows}, slice.position, slice.first_run_row});
  }
}

}  // namespace

const void* upload_hash_secret(Workbench& bench) {
  return bench.upload(std::as_bytes(hash_secret()));
}

KeyColumns upload_key_columns(Workbench& bench, const DeviceSlice& rows, const Schema& key) {
  std::vector<KeyColumn> columns;
  columns.reserve(key.size());
  for (const ColumnType& type : key) columns.push_back({rows.column(columns.size()), type.is_span});
  return {bench.upload(columns), static_cast<std::uint32_t>(columns.size())};
}

ColumnView hash_keys(Workbench& bench, const DeviceSlice& rows, const Schema& key) {
  const KeyColumns columns = upload_key_columns(bench, rows, key);
  const void* const secret = upload_hash_secret(bench);
  return write_column(bench, count_rows({&rows, 1}), [&](const NewCells& to) {
    write_hashed_keys(columns, secret, to, bench.grid(to.rows));
  });
}

std::shared_ptr<const DeviceBatch> make_run(Workbench& bench, const ColumnView& keys,
                                            std::vector<PickedColumn> items, std::uint32_t rows,
                                            std::uint64_t most_rows) {
  const std::uint32_t* const order = order_by(bench, keys, rows);
  items.insert(items.begin(), PickedColumn(keys));
  for (PickedColumn& column : items) column.rows = order;
  return Gather(bench, items, static_cast<std::uint32_t>(std::min<std::uint64_t>(rows, most_rows)))
      .make();
}

std::shared_ptr<const DeviceBatch> make_key_run(Workbench& bench, const DeviceKeys& keys,
                                                const Schema& key) {
  const auto rows = static_cast<std::uint32_t>(keys.slot_count);
  const ColumnType* const schema = bench.upload(key);
  const ColumnView records = write_column(bench, rows, [&](const NewCells& to) {
    write_records(keys, schema, static_cast<std::uint32_t>(key.size()), to, bench.grid(rows));
  });
  constexpr std::uint64_t bucket_bytes = 2;
  const NewCells buckets{
      .rows = rows, .data = bench.make<std::byte>(rows * bucket_bytes), .row_bytes = bucket_bytes};
  write_buckets(records, upload_hash_secret(bench), buckets, bench.grid(rows));
  return make_run(bench, {buckets.data, nullptr, bucket_bytes}, {PickedColumn(records)}, rows);
}

std::shared_ptr<const DeviceBatch> merge_runs(Workbench& bench,
                                              std::span<const DeviceSlice> slices) {
  const std::uint32_t rows = count_rows(slices);
  const auto keys = Gather(bench, {PickedColumn(slices, 0)}, rows).make();
  const std::uint32_t* const order = order_by(bench, *keys->rows().columns, rows);
  auto merged = Gather(bench, pick_columns(slices, order, 1), rows).make();
  bench.wait();
  return merged;
}

std::optional<RunSlice> find_own_run(DeviceStore& store, RunReader& reader, DatasetId dataset,
                                     RunId run) {
  const std::shared_ptr<const DeviceRun> kept = reader.find_on_device(dataset, run);
  const auto rows = kept ? store.find_own(*kept->block) : nullptr;
  if (!rows) return std::nullopt;
  return RunSlice{DeviceSlice::whole(std::static_pointer_cast<const DeviceBatch>(rows)),
                  kept->index.position};
}

void cut_runs(Workbench& bench, std::span<RunSlice> slices, const CutRange& range) {
  if (slices.empty()) return;
  std::vector<RunToCut> runs;
  runs.reserve(slices.size());
  for (const RunSlice& slice : slices) {
    runs.push_back(
        {slice.rows.column(0), slice.position, slice.first_run_row, count_rows({&slice.rows, 1})});
  }
  auto* const found = bench.make<std::uint32_t>(2 * runs.size());
  find_cuts(bench.upload(runs), static_cast<std::uint32_t>(runs.size()),
            upload_cut(bench, range.begin), upload_cut(bench, range.end), found,
            bench.grid(2 * runs.size()));
  const std::span<const std::uint32_t> rows_before = bench.enqueue_read(found, 2 * runs.size());
  bench.wait();
  for (std::size_t i = 0; i < slices.size(); ++i) {
    ItemRange& rows = slices[i].rows.rows;
    rows = {rows.begin + rows_before[2 * i], rows.begin + rows_before[2 * i + 1]};
    slices[i].first_run_row += rows_before[2 * i];
  }
}

DeviceSlices read_runs(Workbench& bench, DeviceStore& store, RunReader& reader,
                       const RunLayout& layout, const CutRange& range) {
  std::map<RunId, RunSlice> replicas;
  const auto note = [&](const ReplicaContents::Piece& piece, const DeviceSlice& rows,
                        const CutRange& keys) {
    if (!(range.begin < keys.begin) && !(keys.end < range.end))
      replicas.emplace(piece.run, RunSlice{rows, piece.position, piece.first_run_row});
  };
  Replica::for_each_piece(store, layout.dataset, note);

  std::vector<RunSlice> found;
  RunLayout elsewhere{layout.dataset, {}, {}};
  for (const RunPlace& place : layout.runs) {
    if (std::optional<RunSlice> own = find_own_run(store, reader, layout.dataset, place.id)) {
      found.push_back(std::move(*own));
    } else if (auto replica = replicas.extract(place.id)) {
      found.push_back(std::move(replica.mapped()));
    } else {
      elsewhere.runs.push_back(place);
    }
  }
  cut_runs(bench, found, range);
  std::erase_if(found, [](const RunSlice& slice) { return slice.rows.rows.empty(); });
  if (!elsewhere.runs.empty()) upload_slices(bench, reader.read_runs(elsewhere, range), found);

  std::ranges::stable_sort(
      found, {}, [](const RunSlice& it) { return std::pair(it.position, it.first_run_row); });
  DeviceSlices slices;
  slices.reserve(found.size());
  for (RunSlice& slice : found) {
    bench.hold(slice.rows.batch);
    slices.push_back(std::move(slice.rows));
  }
  return slices;
}

}  // namespace yoke::detail
