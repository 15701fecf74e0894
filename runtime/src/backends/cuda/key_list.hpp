#pragma once

#include <cstdint>
#include <functional>

#include "backends/cuda/gpu.hpp"
#include "backends/cuda/key_kernels.hpp"
#include "job/segment_output.hpp"
#include "job/stage.hpp"

namespace yoke::detail {

/// Owns keys and their states in device memory, with no gaps.
class KeyList {
 public:
  /// Uninitialised. Throws OutOfDeviceMemory.
  KeyList(Gpu& gpu, KeyCount size, std::uint64_t state_bytes);

  /// Works on the control stream, and waits for it. Throws OutOfDeviceMemory.
  static KeyList copy_of(Gpu& gpu, const DeviceKeys& keys);

  const DeviceKeys& keys() const { return keys_; }

 private:
  DeviceBuffer slots_;
  DeviceBuffer arena_;
  DeviceBuffer states_;
  DeviceKeys keys_;
};

/// `slot_count` is a power of two.
GpuTable table_view(Word* slots, Word slot_count, Word* arena, Word arena_words,
                    TableCounters* counters);

void enqueue_clear(const GpuTable& table, const Stream& stream);

/// Reads the table's counters, behind the work on the control stream.
DeviceKeys keys_of(Gpu& gpu, const GpuTable& table, std::byte* states, std::uint64_t state_bytes);

/// A copy of a table or a list of keys on the host, as it lay on the device.
class DownloadedKeys {
 public:
  /// Works on the control stream, and waits for it.
  DownloadedKeys(Gpu& gpu, const DeviceKeys& keys);

  std::uint64_t bytes() const { return slots_.size() + states_.size() + arena_.size(); }
  /// Any thread may call.
  void add_as_runs(const Stage& stage, SegmentOutput& output) const;

 private:
  Buffer slots_;
  Buffer states_;
  Buffer arena_;
};

/// Whether shuffle.memory has room for DownloadedKeys of all `keys`.
bool is_downloaded_whole(const DeviceKeys& keys, const Stage& stage);

/// Gives `take` lists of about `most_bytes`, or of less where it throws OutOfDeviceMemory. Returns
/// the slots that were left when even a small list did not fit.
DeviceKeys take_in_pieces(Gpu& gpu, const DeviceKeys& keys, std::uint64_t most_bytes,
                          const std::function<void(const DeviceKeys& list)>& take);

/// Adds `keys` to `output` as runs that the host makes. A large table comes to it in pieces.
void download_keys(Gpu& gpu, const DeviceKeys& keys, const Stage& stage, SegmentOutput& output);

}  // namespace yoke::detail
