#pragma once

// What passes between the readers and a run.

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <vector>

#include "data/batch_pool.hpp"
#include "device/usage.hpp"
#include "store/device_store.hpp"

namespace yoke::detail {

/// How a run wants the items of its batches.
struct InputRules {
  BatchPool* memory = nullptr;
  /// Whether a resident block serves only if it is spelled out, and laid out as an upload is.
  bool spelled_out = false;
  /// Whether the items are needed on the host even if they are on the device.
  bool on_host = false;
  /// If set, the reader's last step.
  void (*finish)(HostBatch& items) = nullptr;
  /// If set, says whether a resident block can be in one batch with the `first` of that batch.
  bool (*may_join)(const BatchShape& first, const BatchShape& next) = nullptr;
};

struct ResidentBlock {
  ItemRange range;
  std::shared_ptr<const BlockMemory> block;
};

/// A batch's items: on the device, on the host, or both. Empty for a run that reads for itself.
struct BatchInput {
  /// Consecutive, and together the whole batch.
  std::vector<ResidentBlock> blocks;
  std::shared_ptr<const HostBatch> read;
  std::exception_ptr failure;
  /// Where `read` came from.
  Found found = Found::on_device;
  /// Summed over the readers that shared it.
  double read_seconds = 0;

  /// Null unless they were read. Throws what reading threw.
  std::shared_ptr<const HostBatch> items() const {
    if (failure) std::rethrow_exception(failure);
    return read;
  }
};

/// Host work that a batch or a seal leaves behind, and that its task waits for.
struct ResultWork {
  /// The memory that it holds until it has run.
  std::uint64_t bytes = 0;
  /// On a reader, beside other such work.
  std::function<void()> run;
  /// Then on the thread that feeds the device, in the order that the work was given.
  std::function<void()> finish;
};

}  // namespace yoke::detail
