#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include <yoke/scheduler/cache/cached_pass.hpp>
#include <yoke/scheduler/model/item_costs.hpp>
#include <yoke/scheduler/model/item_times.hpp>
#include <yoke/scheduler/model/speed_history.hpp>
#include <yoke/scheduler/policy/policy.hpp>
#include <yoke/scheduler/stage/ledger.hpp>
#include <yoke/scheduler/stage/range_set.hpp>
#include <yoke/scheduler/stage/shard_cursors.hpp>
#include <yoke/scheduler/stage/single_items.hpp>

namespace yoke::detail {

struct StageDevice {
  /// The smallest task that occupies all its threads. 0 leaves the device out.
  std::uint64_t least_items = 1;
  SiteId site{};
  /// Only a hint, for its first task.
  SpeedProfile profile{};
  /// As Holding::memory, for a device that may hold items itself.
  std::optional<SiteId> memory{};
  /// Its width, if each of so many threads works through batches of its own, as on a CPU.
  /// `least_items` is a multiple of it. 0 for a device that runs each batch at full speed.
  std::uint32_t threads = 0;
};

struct StageSpec {
  std::uint64_t items = 0;
  /// By DeviceId.
  std::vector<StageDevice> devices;
  /// Stands for Completion::seal_seconds until a device reports it.
  double seal_seconds = 0;
  /// Seals every task, so that each segment is one range and output can be put in input order.
  bool ordered = false;
  /// Whether items may start again while an earlier attempt at them could still be running.
  bool backups = true;
  /// Where the input lies, if it has to be shipped from there.
  std::vector<Holding> holdings{};
  /// May be null.
  std::shared_ptr<const CostHints> hints{};
  /// Items to leave out, as after a fault. There may be none where the input is cached.
  RangeSet done{};
  /// Keeps the segments apart from those of an earlier attempt.
  SegmentId first_segment{};
  /// Whether it starts with no device, and waits for hand_over().
  bool shares = false;
  /// How long a cached pass leaves its own devices idle, for blocks on one that another job has.
  double home_patience_seconds = 0.25;
  /// Items that are handed out before all others. None may be done.
  RangeSet first{};
  /// Where each shard ends, if a host must decode a whole one to read any of it. There are then no
  /// `holdings`.
  std::vector<std::uint64_t> shard_ends{};
  ItemLength item_length = ItemLength::measured;
};

struct DeviceTotals {
  std::uint64_t committed_items = 0;
  /// Finished, whether they then committed or not.
  std::uint64_t tasks = 0;
  double busy_seconds = 0;
  /// Items that were given to others as well, since this device looked late with them.
  std::uint64_t backed_up_items = 0;
  /// Items that it gave back unstarted.
  std::uint64_t returned_items = 0;
  /// Items that came from another site.
  std::uint64_t shipped_items = 0;
  /// Over the whole stage, in items of the mean hinted cost. Zero if the device finished no task.
  SpeedProfile profile{};
  SpeedHistory speeds{};
};

/// A job's counts add up over its attempts, and its speeds are those of the last that measured any.
inline void add_attempt(DeviceTotals& all, DeviceTotals last) {
  last.committed_items += all.committed_items;
  last.tasks += all.tasks;
  last.busy_seconds += all.busy_seconds;
  last.backed_up_items += all.backed_up_items;
  last.returned_items += all.returned_items;
  last.shipped_items += all.shipped_items;
  if (last.profile.items_per_second == 0 && all.tasks > 0) {
    last.profile = all.profile;
    last.speeds = all.speeds;
  }
  all = std::move(last);
}

/// What the devices are to be told. Recalls are of tasks that were handed out before or with them.
struct Decisions {
  std::vector<Task> tasks;
  std::vector<Recall> recalls;
};

/// Items are pending, no task is running, and the policy gives no device any.
class PolicyStalled : public std::runtime_error {
 public:
  PolicyStalled() : runtime_error("it gave no device a task, though all are idle") {}
};

/// Makes every decision of one stage. Events go in, each with its time in seconds from any fixed
/// moment, and decisions come out. A device completes its tasks in the order given, but for those
/// that may overtake. Any event may throw PolicyStalled, or what the policy throws.
class StageScheduler {
 public:
  /// `cached` is for an input that devices keep, and must outlive this.
  StageScheduler(const StageSpec& spec, std::unique_ptr<Policy> policy, double now,
                 CachedPass* cached = nullptr);

  /// Returns the segment that this commits, if any; the result of any other is to be thrown away.
  /// Ignores a device that has been removed.
  std::optional<Ledger::Segment> on_completion(const Completion& completion, double now);

  void on_vacancy(const Vacancy& vacancy, double now);

  /// The device does no more in this stage, and its uncommitted items go to others.
  void remove_device(DeviceId device, double now);

  /// Whether another device could take the items of `device` now.
  bool has_stand_in(DeviceId device) const;
  /// Gives the uncommitted items of `device` to the others as well, whatever the policy, which
  /// `adaptive` replaces if it cannot move work. The device gets more once it has ended its tasks.
  void back_up(DeviceId device, double now);

  /// The stage may use `granted` from now on. Each of `revoked` ends its batches in flight, gives
  /// the rest of its tasks back, and seals its segment.
  void hand_over(std::span<const DeviceId> granted, std::span<const DeviceId> revoked, double now);

  /// Has every device seal its segment behind the tasks that it has, whatever that costs.
  void seal_all();
  /// Has devices that are far overdue commit what they have done, even one that is alone.
  void recall_stuck_tasks(double now);

  /// When on_timer() is due, unless another event comes first. May be infinite.
  double timer() const { return timer_; }
  void on_timer(double now);

  /// Those since the last call.
  Decisions take_decisions() { return std::exchange(outbox_, {}); }

  /// Tasks that lost to their backups may still be running.
  bool complete() const { return ledger_.complete(); }
  bool idle() const { return tasks_in_flight_ == 0; }
  /// Items are left, and no device to do them.
  bool stranded() const { return !complete() && view_.usable_devices == 0; }
  /// Whether `device` has no task and no open segment of this stage.
  bool is_clear_of(DeviceId device) const {
    return view_[device].queue.empty() && !unsealed_.contains(device);
  }
  /// Whether the stage has, or would have, something for `device` to do.
  bool has_work_for(DeviceId device) const;
  /// Whether that holds for every usable device, whatever each is doing.
  bool has_work_for_all() const { return !directed() && ledger_.pending().count() > 0; }
  /// Of the items that are pending or queued, in the units of the speed models.
  double work_left() const;
  /// Of the tasks that `device` has finished.
  double busy_seconds(DeviceId device) const {
    return devices_[index_of(device)].totals.busy_seconds;
  }
  DeviceTotals totals(DeviceId device) const;
  const ItemTimes& item_times() const { return item_times_; }
  const StageView& view() const { return view_; }

 private:
  struct DeviceState {
    SiteId host{};
    /// Where its own items are: in its memory if the input has any there, and otherwise at `host`.
    SiteId site{};
    /// Whether it has run out of those.
    bool ships = false;
    /// The segment that its next task is to join, and what that holds.
    std::optional<SegmentId> unsealed{};
    double unsealed_work = 0;
    double unsealed_seconds = 0;
    /// Of the finished tasks in the segment that is running.
    std::vector<ItemRange> blocks{};
    /// As hinted.
    double finished_work = 0;
    double finished_seconds = 0;
    DeviceTotals totals{};
  };

  void set_threads(DeviceView& view, std::uint32_t threads);
  void take_returned(QueuedTask& done, const Completion& completion);
  void learn(const QueuedTask& done, const Completion& completion);
  void learn_from_threads(const Completion& completion, double work, std::uint64_t items);
  void note_overrun(Overrun overrun);
  std::optional<Ledger::Segment> settle(const Task& task);
  void write_off(const Ledger::Segment& segment, bool recalls);
  void recall(QueuedTask& queued);

  void decide(std::optional<DeviceId> first, bool asks_all);
  void update_forecast();
  void hand_out(std::optional<DeviceId> first, bool asks_all);
  void take_back_late_tasks();
  void take_back_from_devices_behind();
  void review_stragglers();
  void doubt(SegmentId id);
  void stop_directing();
  bool has_waited_for_homes() const;
  void set_timer();
  bool has_all_devices() const { return withheld_devices_ == 0; }

  bool offer_run(DeviceId device);
  std::optional<Offer> offer_for(DeviceId device);
  std::vector<ItemRange> next_run(DeviceId device, const Offer& offer);
  void assign(DeviceId device, ItemRange range, bool ends_run, bool is_single);
  void issue(DeviceId device, QueuedTask queued);
  bool directed() const { return cached_ != nullptr && cached_->directs(); }

  Ledger ledger_;
  std::unique_ptr<Policy> policy_;
  CachedPass* cached_;
  bool ordered_;
  StageView view_;
  ItemCosts costs_;
  std::vector<DeviceState> devices_;
  /// Usable devices with room in their queue, and the last that was asked in its turn.
  std::set<DeviceId> hungry_;
  DeviceId last_asked_{};
  std::set<DeviceId> unsealed_;
  /// Usable, and not granted.
  std::size_t withheld_devices_ = 0;
  double home_patience_seconds_;
  double last_hand_over_ = 0;
  /// What is left of StageSpec::first, in falling order.
  std::vector<ItemRange> first_;
  ShardCursors shards_;
  SingleItems single_items_;
  ItemTimes item_times_;

  std::uint64_t tasks_issued_ = 0;
  std::uint64_t tasks_in_flight_ = 0;
  std::size_t events_until_forecast_ = 0;
  double last_completion_;
  double next_review_;
  /// The earliest moment at which a running task may be late enough to be taken back.
  double next_late_ = 0;
  double timer_ = 0;
  Decisions outbox_;
};

}  // namespace yoke::detail
