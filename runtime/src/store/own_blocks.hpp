#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "store/device_block.hpp"

namespace yoke::detail {

/// The part of a DeviceStore that has no other copy: the rows and runs that its device made. It
/// owns their memory, and frees it once their DeviceBlocks are gone.
class OwnBlocks {
 public:
  void begin_stage() { ++stage_; }
  std::uint64_t bytes() const { return bytes_; }

  void add(const std::shared_ptr<DeviceBlock>& block, std::shared_ptr<const BlockMemory> rows);
  /// Null unless the block lies here. Whoever holds the rows keeps them here.
  std::shared_ptr<const BlockMemory> find(const SourceCore& block);

  /// Frees what is no longer needed. False if there is nothing.
  bool sweep();
  /// Moves the block that has gone unused the longest to the host, if that is for `idle_stages` or
  /// more, and nobody holds it. False if there is none.
  bool evict_one(std::uint64_t idle_stages);

 private:
  struct Entry {
    std::weak_ptr<DeviceBlock> block;
    std::shared_ptr<const BlockMemory> rows;
    std::uint64_t last_stage = 0;
    /// It is on the host now, and a download from here may be under way.
    bool has_moved = false;
  };

  /// By the address of the DeviceBlock, which the weak pointer keeps from being used again.
  std::map<const SourceCore*, Entry> entries_;
  std::uint64_t bytes_ = 0;
  std::uint64_t stage_ = 0;
};

}  // namespace yoke::detail
