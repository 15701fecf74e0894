#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include <yoke/scheduler/model/batch_sizer.hpp>
#include <yoke/scheduler/types.hpp>

#include "base/ids.hpp"
#include "data/batch_shape.hpp"
#include "store/budget.hpp"
#include "store/own_blocks.hpp"
#include "store/replicas.hpp"

namespace yoke::detail {

/// A block in host memory: a CPU's or an emulated device's, or one that did not fit its device.
class HostBlock final : public BlockMemory {
 public:
  HostBlock(HostBatch batch, Reservation memory)
      : batch_(std::move(batch)), shape_(BatchShape::of(batch_)), memory_(std::move(memory)) {}

  const HostBatch& batch() const { return batch_; }
  const BatchShape& shape() const override { return shape_; }
  HostBatch to_host() const override { return batch_.copy(); }

 private:
  HostBatch batch_;
  BatchShape shape_;
  Reservation memory_;
};

/// The blocks that one device keeps: those that it made, replicas of what other devices made, and
/// copies of cached input. A copy serves only a batch of exactly its range. Whoever holds a block
/// keeps it from being evicted. One thread at a time may call.
///
/// Passes scan their data in a cycle, so evicting the least recently used block to admit another
/// would evict each just before its turn. Blocks are admitted while there is room, and leave only
/// when they go unused or other memory is needed.
class DeviceStore {
 public:
  struct Found {
    std::shared_ptr<const BlockMemory> resident;
    std::shared_ptr<const HostBlock> spilled;
  };

  /// Blocks that do not fit the device are kept within `host`, which other devices share.
  void spill_to(std::shared_ptr<MemoryBudget> host) { host_ = std::move(host); }

  /// During a stage of the job `job_key`, whose input is cached as `dataset` if that is not 0,
  /// resident blocks of all datasets may fill `room_bytes`.
  void begin_stage(const std::string& job_key, DatasetId dataset, std::uint64_t room_bytes);
  /// What that leaves for the stage's own input.
  std::uint64_t room_for(DatasetId dataset) const;

  std::uint64_t resident_bytes() const {
    return resident_bytes_ + own_.bytes() + replicas_.bytes();
  }

  /// Whether the device can keep `bytes` more of results. May evict what has gone unused.
  bool make_room_for_own(std::uint64_t bytes);
  void keep_own(const std::shared_ptr<DeviceBlock>& block,
                std::shared_ptr<const BlockMemory> rows) {
    own_.add(block, std::move(rows));
  }
  /// Null unless `block` is a DeviceBlock that lies here.
  std::shared_ptr<const BlockMemory> find_own(const SourceCore& block) { return own_.find(block); }
  Replicas& replicas() { return replicas_; }
  bool has_results() const { return resident_bytes() > resident_bytes_; }

  /// The start of `unstarted`: a block if one starts there, and otherwise up to `items`, less what
  /// would run into the next block.
  ItemRange next_batch(DatasetId dataset, ItemRange unstarted, std::uint64_t items,
                       const BatchSizer& sizer) const;

  /// With `spelled_out`, passes over a block that is not.
  Found find(DatasetId dataset, ItemRange range, bool spelled_out = false);

  /// Whether `bytes` more of copies can be resident. May drop those that have gone unused, and
  /// evict results that the stage has not used.
  bool make_room(std::uint64_t bytes);
  /// The device could not allocate a block, so no more are admitted while this job keeps running.
  void stop_growing();

  /// These replace any block that overlaps `range`. spill() copies, if the host has room.
  void keep(DatasetId dataset, ItemRange range, std::shared_ptr<const BlockMemory> block);
  void spill(DatasetId dataset, ItemRange range, const HostBatch& batch);
  /// spill() in two steps, so that another thread can make the copy.
  std::optional<Reservation> reserve_on_host(std::uint64_t bytes);
  void keep_on_host(DatasetId dataset, ItemRange range, std::shared_ptr<const HostBlock> block);

  /// Moves a block that nobody holds to the host, or drops it. False if there is none.
  bool evict_one();
  /// The same for all of a dataset's.
  void evict(DatasetId dataset);
  void drop(DatasetId dataset);

 private:
  static constexpr std::uint64_t no_ceiling = std::numeric_limits<std::uint64_t>::max();

  using Key = std::pair<DatasetId, std::uint64_t>;
  struct Entry : Found {
    std::uint64_t end = 0;
    std::uint64_t last_stage = 0;
  };
  using Entries = std::map<Key, Entry>;

  Entry& entry_for(DatasetId dataset, ItemRange range);
  void set_resident(DatasetId dataset, Entry& entry, std::shared_ptr<const BlockMemory> block);
  Entries::iterator move_to_host(Entries::iterator resident);
  Entries::iterator erase(Entries::iterator entry);
  bool drop_unused();
  bool evict_copy();

  std::shared_ptr<MemoryBudget> host_;
  Entries entries_;
  OwnBlocks own_;
  Replicas replicas_;
  std::map<DatasetId, std::uint64_t> resident_bytes_of_;
  /// Of the copies.
  std::uint64_t resident_bytes_ = 0;
  std::uint64_t room_bytes_ = 0;
  /// What the most demanding job leaves the cache, that job, and when it last ran. Admitting more
  /// would only lead to another eviction.
  std::uint64_t ceiling_bytes_ = no_ceiling;
  std::string ceiling_job_key_;
  std::uint64_t ceiling_stage_ = 0;
  std::string job_key_;
  /// Counts only stages on cached data.
  std::uint64_t stage_ = 0;
  std::uint64_t swept_in_stage_ = 0;
};

}  // namespace yoke::detail
