#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <yoke/scheduler/cache/balancer.hpp>
#include <yoke/scheduler/cache/pass_pace.hpp>
#include <yoke/scheduler/cache/placement.hpp>
#include <yoke/scheduler/stage/stage_view.hpp>

namespace yoke::detail {

/// What the master remembers of one cached dataset.
struct CacheRecord {
  struct Job {
    Placement placement;
    CacheBalancer balancer;
    std::uint64_t passes = 0;
    /// By DeviceId: the pass before which a device that dropped out is not tried again.
    std::map<std::size_t, std::uint64_t> left_alone_until{};
    /// By DeviceId.
    std::vector<PassPace> paces{};
  };

  /// Each job has a placement of its own. Jobs that suit different devices can then take turns, and
  /// the devices keep the blocks of both.
  std::map<std::string, Job> jobs;
  /// Where a new job starts from.
  std::string latest_job;
};

/// What the passes after the first do.
enum class LaterPasses : std::uint8_t {
  /// Go to the data, and move it where that pays.
  rebalance,
  repeat_split,
  /// Leave it to the policy again. A device finds only the blocks that it happens to have.
  ask_policy,
};

struct CachedPassSpec {
  std::string job;
  /// By DeviceId.
  std::vector<bool> takes_part;
  std::vector<std::uint32_t> nodes;
  LaterPasses later = LaterPasses::rebalance;

  bool rebalances() const { return later == LaterPasses::rebalance; }
};

/// One pass of a job over a cached dataset. The first only watches where the policy puts the data.
/// A later one gives each device its home: at once if that is a short time's work, and otherwise in
/// pieces, so that a device that runs out can take from one that is behind.
class CachedPass {
 public:
  /// `record` must outlive this.
  CachedPass(CacheRecord& record, const CachedPassSpec& spec);

  /// What changed hands since the last pass. A device that is not sent a block reads it anew.
  const std::vector<BlockMove>& moves() const { return moves_; }

  /// Whether next_run() hands out the items, in place of the policy.
  bool directs() const { return !homes_.empty(); }
  /// The ranges that `device` is to do next, if any.
  std::vector<ItemRange> next_run(const StageView& stage, DeviceId device);

  bool has_home(DeviceId device) const { return !homes_[index_of(device)].empty(); }

  /// When `device` will have fallen behind its last pass, so that its tasks should be recalled for
  /// idle devices to share. May be infinite.
  double behind_at(const StageView& stage, DeviceId device) const;
  /// As Task::slow_seconds.
  double slow_seconds(DeviceId device, ItemRange range) const;
  void on_recall(DeviceId device);

  void on_task(DeviceId device, ItemRange range, const PassCost& cost);
  /// While it directs: the device gave back the end of a task, and is to do it later.
  void on_return(DeviceId device, ItemRange items);
  /// `blocks` are the batches that the device cut the segment's tasks into.
  void on_commit(DeviceId device, std::span<const ItemRange> blocks);
  /// The device is so late that its items get a backup. It is measured anew some passes later.
  void on_late(DeviceId device);
  /// Leaves the rest of the pass to the policy. Blocks that it cuts through are read anew.
  void stop_directing() { homes_.clear(); }
  /// `dropped` is what the device had been given and has not committed.
  void on_loss(DeviceId device, std::span<const ItemRange> dropped);
  /// Once all items are committed: leaves what was learned in the record.
  void finish();

 private:
  struct DeviceState {
    PassCost cost;
    /// Sums that favour the latest tasks.
    double recent_seconds = 0;
    double recent_items = 0;
    /// The job's speed here was known before this pass.
    bool profiled = false;
    bool late = false;
    /// Those that have just moved here.
    std::uint64_t arriving_items = 0;
    /// For falling behind, which happens at most once in a pass.
    bool was_recalled = false;

    /// The seconds for an item, and the items, of each task.
    std::vector<std::pair<double, std::uint64_t>> tasks;
    Home committed;

    double item_seconds() const { return recent_items > 0 ? recent_seconds / recent_items : 0; }
  };
  struct Outlook {
    std::size_t device = 0;
    double item_seconds = 0;
    double seconds_left = 0;
  };

  void move_to(std::span<const std::uint64_t> shares);
  void share_out_homes_of_absent_devices();
  void give_newcomers_a_sample();
  void spread_arrivals();
  double slowed_item_seconds(std::size_t device) const;
  void share_out_what_was_handed_back(const StageView& stage, std::size_t device);
  std::vector<ItemRange> steal(const StageView& stage, std::size_t thief, std::uint64_t most_items);
  Outlook outlook(const StageView& stage, std::size_t device) const;

  CacheRecord& record_;
  CachedPassSpec spec_;
  CacheRecord::Job& job_;
  /// What has not been handed out yet.
  Placement homes_;
  std::vector<DeviceState> devices_;
  std::vector<BlockMove> moves_;
  /// Of the devices with blocks at home, the one that will end last. Unset after any change.
  std::optional<Outlook> latest_;
  /// Those that are handing tasks back.
  std::vector<std::size_t> behind_;
};

}  // namespace yoke::detail
