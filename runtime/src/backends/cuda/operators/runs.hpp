#pragma once

// Makes and reads the runs of a shuffle on a GPU.

#include <optional>
#include <span>

#include "backends/cuda/operators/run_kernels.hpp"
#include "backends/cuda/rows/gather.hpp"
#include "shuffle/runs.hpp"
#include "store/device_store.hpp"

namespace yoke::detail {

/// A copy of hash_secret().
const void* upload_hash_secret(Workbench& bench);

/// The first columns of `rows`, which have the types `key`.
KeyColumns upload_key_columns(Workbench& bench, const DeviceSlice& rows, const Schema& key);

/// As hashed_keys().
ColumnView hash_keys(Workbench& bench, const DeviceSlice& rows, const Schema& key);

/// As sort_into_run().
std::shared_ptr<const DeviceBatch> make_run(Workbench& bench, const ColumnView& keys,
                                            std::vector<PickedColumn> items, std::uint32_t rows,
                                            std::uint64_t most_rows = no_row);

/// A run with a row for each record. `keys` is a list with no gaps, and is not empty.
std::shared_ptr<const DeviceBatch> make_key_run(Workbench& bench, const DeviceKeys& keys,
                                                const Schema& key);

/// The rows of `slices` in order, less their keys. The slices are of runs, in input order, and
/// there is at least one. Waits.
std::shared_ptr<const DeviceBatch> merge_runs(Workbench& bench,
                                              std::span<const DeviceSlice> slices);

/// Some rows of a run, as a Slice is.
struct RunSlice {
  DeviceSlice rows;
  std::uint64_t position = 0;
  std::uint64_t first_run_row = 0;
};

/// All of a run, if it lies in `store` and that GPU made it.
std::optional<RunSlice> find_own_run(DeviceStore& store, RunReader& reader, DatasetId dataset,
                                     RunId run);

/// Leaves each of `slices` only its rows in `range`.
void cut_runs(Workbench& bench, std::span<RunSlice> slices, const CutRange& range);

/// As RunReader::read_runs(). It uploads the rows that are not in `store`.
DeviceSlices read_runs(Workbench& bench, DeviceStore& store, RunReader& reader,
                       const RunLayout& layout, const CutRange& range);

}  // namespace yoke::detail
