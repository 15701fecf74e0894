#pragma once

// Finds the results of earlier jobs in a GPU's store.

#include <memory>

#include "backends/cuda/rows/gather.hpp"
#include "device/batch_input.hpp"
#include "store/device_store.hpp"

namespace yoke::detail {

class ResidentRows {
 public:
  ResidentRows(Gpu& gpu, DeviceStore& store) : gpu_(gpu), store_(store) {}

  /// Whether any of the source's items lie here.
  bool has_any(const SourcePtr& source) const;

  /// As Engine::find_results(). Large blocks are read where they lie. Small ones are copied
  /// together, or each job would leave smaller blocks than it found.
  ResidentBlock find(const SourcePtr& source, ItemRange range, bool spelled_out) const;

  /// All the items in order, spelled out. Those that do not lie here are read and uploaded.
  DeviceSlices bring(const SourceCore& source, Workbench& bench) const;

  /// The first rows of `range`. There is no batch unless this GPU made them, and still has them.
  DeviceSlice own_slice(const SourceCore& source, ItemRange range) const;

 private:
  /// The same, for replicas too.
  DeviceSlice first_slice(const SourceCore& source, ItemRange range) const;
  /// The end of `range`, if none of it lies here.
  std::uint64_t first_resident(const SourceCore& source, ItemRange range) const;
  DeviceSlices slices_for_batch(const SourceCore& source, ItemRange range) const;
  DeviceSlice join(const DeviceSlices& slices, bool spelled_out) const;

  Gpu& gpu_;
  DeviceStore& store_;
};

/// Goes through pinned memory a piece at a time, and waits.
DeviceSlice upload_rows(const HostBatch& rows, Workbench& bench);

}  // namespace yoke::detail
