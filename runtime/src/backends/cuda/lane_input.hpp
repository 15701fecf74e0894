#pragma once

#include <optional>

#include "backends/cuda/block_table.hpp"
#include "backends/cuda/device_batch.hpp"
#include "device/engine.hpp"

namespace yoke::detail {

/// One lane's items: resident blocks, or what a reader left in pinned memory. The upload is made
/// when it is first asked for. Whatever makes room throws OutOfDeviceMemory.
class LaneInput {
 public:
  /// What the job is known to need of its items.
  struct Wants {
    /// Text split, and numbers written out.
    bool spelled_out = false;
    /// Positions on the device. Without this they stay in pinned memory, where a kernel can still
    /// read the few that it needs.
    bool positions = false;
  };

  LaneInput(Gpu& gpu, DeviceStore& store, const Stream& stream)
      : gpu_(gpu), store_(store), stream_(stream), own_(gpu), table_(gpu) {}

  /// Also throws what the batch's reading threw.
  void open(const Stage& stage, const BatchOrder& batch, Wants wants);
  /// For a job that asks for them. It reads a resident block's items, if no reader has.
  const HostBatch& on_host();
  /// Enqueues the upload, if one is needed. Of several blocks, this is the first.
  const DeviceBatch& on_device();
  /// None unless the batch has several.
  GpuBlocks blocks();

  /// Of several blocks: the first one's layout, with the rows, bytes and bad rows of all.
  const BatchShape& shape() const { return shape_; }
  bool was_asked_on_host() const { return was_asked_on_host_; }

  /// These two once the batch's work has ended.
  BatchRecord record() const;
  /// Leaves the cache a copy on the host, if the next pass would otherwise read the source again.
  std::optional<ResultWork> remember();
  void close() { batch_ = {}; }

  void free_device_memory();

 private:
  Gpu& gpu_;
  DeviceStore& store_;
  const Stream& stream_;
  DeviceBatch own_;
  BlockTable table_;
  Event upload_began_{Event::timed};
  Event uploaded_{Event::timed};

  const Stage* stage_ = nullptr;
  ItemRange range_;
  Wants wants_;
  BatchInput batch_;
  BatchShape shape_;
  bool was_asked_on_host_ = false;
  bool was_uploaded_ = false;
};

}  // namespace yoke::detail
