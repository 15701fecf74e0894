#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include <yoke/scheduler/job/bisection.hpp>
#include <yoke/scheduler/job/commands.hpp>
#include <yoke/scheduler/job/device_health.hpp>
#include <yoke/scheduler/job/large_items.hpp>
#include <yoke/scheduler/share/share_scheduler.hpp>

namespace yoke::detail {

struct JobSpec {
  struct Device {
    SiteId site{};
    /// What a CPU throws is the job's own doing, while a GPU may be at fault itself.
    bool is_gpu = false;
    std::uint64_t memory_bytes = 0;
  };

  /// By DeviceId.
  std::vector<Device> devices;
  /// Of the first stage.
  std::uint64_t items = 0;
  /// For each stage, in order: what a checkpoint has done of it.
  std::vector<StageCommits> stages = std::vector<StageCommits>(1);
  Selection selection{};
  /// Under which the ShareScheduler knows the job. A job without one takes every device.
  std::optional<ClaimId> claim{};

  /// Whether the first stage runs the user's code, so that a fault there may be an item's.
  bool runs_user_code = true;
  /// Whether that code may run more than once for an item.
  bool may_repeat_items = true;
  /// For a job that may not, and outlasts a loss: how long the items of a lost device can still be
  /// running. They are repeated after that.
  std::optional<double> lost_items_seconds{};
  /// Whether that code calls emit.fail anywhere.
  bool may_reject_items = false;
  std::uint64_t max_failed_items = 0;
  /// Faults name items by their index. This gives a position before which all items with a lower
  /// index lie.
  std::function<std::uint64_t(std::uint64_t index)> positions_before = std::identity();
};

/// A stage as the caller has prepared it.
struct PreparedStage {
  /// Less the items and devices that the controller leaves out.
  StageSpec spec;
  std::unique_ptr<Policy> policy;
  /// Must outlive the stage.
  CachedPass* cached = nullptr;
  /// Devices hold data for a collective, which another job would displace.
  bool needs_devices_to_itself = false;
  /// Devices keep all their output until the end, and seal only then.
  bool seals_only_at_end = false;
};

/// Takes one job through its stages, in as many attempts as that needs. An attempt ends early when
/// a rank is lost, when a fault must be traced to an item or a device, or when the job must make
/// room. The next attempt leaves out what has committed and is still there.
///
/// Events go in, each with its time in seconds on the ShareScheduler's clock, and commands come
/// out. Any event may throw what StageScheduler throws, and the caller must then call stop().
class JobController {
 public:
  enum class State : std::uint8_t { waiting, running, ended };

  struct Committed {
    Ledger::Segment segment;
    /// False in a search, whose output is to be thrown away, all but its failed items.
    bool is_kept = true;
  };

  /// `health` and `share` must outlive this.
  JobController(JobSpec spec, DeviceHealth& health, ShareScheduler& share);

  /// The oldest command that has not been taken.
  std::optional<ControllerCommand> take_command();

  State state() const { return state_; }
  std::uint64_t attempts() const { return attempts_; }
  /// The stage that is running, or was last.
  std::size_t stage() const { return stage_; }
  /// Null unless a stage is open.
  const StageScheduler* scheduler() const { return scheduler_.get(); }
  bool has_left(DeviceId device) const { return devices_[index_of(device)].role == Role::left; }

  /// Whether losing `site` would cost the job anything that it has committed.
  bool has_output_at(SiteId site) const;

  /// Begins an attempt at a job that is waiting.
  void start(double now);
  /// While a stage is prepared: the device cannot run this job.
  void leave_out(DeviceId device) { devices_[index_of(device)].role = Role::left; }
  void open_stage(PreparedStage stage, double now);
  /// In place of open_stage(), for a stage with no items.
  void skip_stage();
  /// Whether the master now has all that the devices kept for it.
  void on_collected(bool is_whole);

  // These are only for the stage that is open.
  /// `place` and `failed` describe the segment that the task sealed, if any. Call
  /// after_completions() once a message's completions and vacancies are all in.
  std::optional<Committed> on_completion(const Completion& completion, OutputPlace place,
                                         FailedCount failed, double now);
  void on_vacancy(const Vacancy& vacancy, double now);
  void after_completions(double now);
  void on_fault(const TaskFault& fault, double now);
  /// The device is past its timeout, and may be slow or hung.
  void on_late(DeviceId device, double now);

  /// When on_timer() is due, unless another event comes first. May be infinite.
  double timer() const;
  void on_timer(double now);
  void hand_over(const HandOver& change, double now);
  /// For a device that DeviceHealth has newly retired.
  void on_retired(DeviceId device, double now);
  /// Has devices commit what they hold, for a checkpoint.
  void seal_all(double now);

  /// Ends the attempt, if there is one, and leaves the job waiting.
  void interrupt();
  // One of these two follows interrupt() when a site is lost.
  void on_site_lost(SiteId site);
  /// The input is being made again, and may differ, so the job starts over.
  void on_input_lost();
  /// Ends the job, for a reason of the caller's.
  void stop() { end({JobEnded::Reason::stopped}); }

  /// A suspended job is not to be started. One that is running winds up first.
  bool is_suspended() const { return is_suspended_; }
  void set_suspended(bool is_suspended) { is_suspended_ = is_suspended; }
  /// For a running job: whether it must wind up before another can start.
  bool needs_devices_to_itself() const { return !scheduler_ || needs_devices_to_itself_; }
  /// A job that winds up gives up its devices, keeps all that they did, and is then waiting. It
  /// does so while it is suspended, or `is_in_the_way`. Returns whether that has changed.
  bool update_winding_up(bool is_in_the_way);
  /// Does nothing until the devices are clear.
  void finish_winding_up(double now);

 private:
  enum class Role : std::uint8_t { takes_part, left };
  struct DeviceState {
    Role role = Role::takes_part;
    /// In the first stage, whether their output lasted or not.
    std::uint64_t committed_items = 0;
    /// Those that did not fit it, and did fit another device.
    std::uint32_t large_items = 0;
  };
  /// A fault that may be an item's.
  struct Suspicion {
    Bisection bisection;
    FaultKind fault{};
    /// The items of the task, if another device has committed some of them. Trials leave those out.
    std::optional<ItemRange> partly_done{};
    std::optional<DeviceId> witness{};
  };
  /// A lost device, whose items may be running until `deadline`.
  struct LostDevice {
    DeviceId device{};
    double deadline = 0;
  };
  /// A job that is bound to fail still runs the items before the one that it blames, so that the
  /// item that it names is the first in its input on any schedule.
  struct Search {
    BlamedItem blamed;
    /// How long it may go with no task completed, so that a stuck item cannot hold it up.
    double patience_seconds = 0;
    double deadline = 0;
    /// The items that it has finished, and those of them that were set aside.
    RangeSet cleared{};
    FailedCount failed{};
  };

  Selection selection() const;
  ItemRules item_rules() const;
  void prepare_stage(std::size_t stage);
  void leave_out_retired(CachedPass* cached);
  void advance();
  void act_on_stage();
  void close_stage();
  void finish_stage(bool is_complete);
  void drop_commits(std::size_t stage, const std::function<bool(const Commit&)>& is_lost);
  void drop_stages(std::size_t first_stage);
  void end_attempt();
  void end(JobEnded ending);

  // In job_faults.cpp.
  bool may_blame_items() const;
  bool check_failed_items(double now);
  void blame(ItemBlamed blamed, double now);
  bool suspect_items(const TaskFault& fault);
  void lose_device(const TaskFault& fault, double now);
  void remove_device(DeviceLeft departure, double now);
  std::optional<DeviceId> witness_against(DeviceId device) const;
  void choose_trial();
  void give_verdict(const Suspicion& suspicion);
  void note_large_item(const TaskFault& fault);
  void choose_trial_for_large_items();
  void on_trial_passed();

  JobSpec spec_;
  DeviceHealth& health_;
  ShareScheduler& share_;
  std::deque<ControllerCommand> commands_;
  std::vector<DeviceState> devices_;
  State state_ = State::waiting;
  std::uint64_t attempts_ = 0;
  double started_ = 0;
  bool is_suspended_ = false;
  bool winds_up_ = false;

  CrashHistory crashes_;
  std::optional<Suspicion> suspicion_;
  /// Never set together with `suspicion_`.
  std::optional<LargeItems> large_items_;
  std::optional<Search> search_;
  /// Whether an item has failed after emitting, so that devices must screen the others.
  bool has_failed_late_ = false;

  // Of one attempt.
  std::optional<Bisection::Trial> trial_;
  std::size_t stage_ = 0;
  Selection::Purpose purpose_{};
  std::shared_ptr<StageScheduler> scheduler_;
  std::deque<LostDevice> lost_devices_;
  bool needs_devices_to_itself_ = false;
  bool seals_only_at_end_ = false;
  /// While output is collected from devices: whether the stage was complete.
  bool was_stage_complete_ = false;
};

}  // namespace yoke::detail
