#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/nvtx.hpp"
#include "base/work_queue.hpp"
#include "net/parts.hpp"
#include "net/prefetcher.hpp"
#include "worker/inputs.hpp"

namespace yoke::detail {

/// Stands between the master and one rank's devices. Runs on the rank's loop.
class Worker {
 public:
  /// Opens the devices, and lists them in `ready`.
  Worker(const Settings& settings, const Share& share, Messenger& messenger,
         const std::shared_ptr<EventLoop>& loop, std::shared_ptr<Parts> parts, Ready& ready);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  // Messages come by several routes, so each may arrive before another that it needs, or after its
  // stage has ended.
  void on(SideData sides);
  void on(StageStart start);
  void on(const StageEnd& end);
  void on(Assignments assignments);
  void on(PeerOrder order);
  void on(DropDataset drop);
  void on(EvictDataset evict);
  void on(const RunsReady& ready);
  void on(GpuGone gone) { block_losses_.at(gone.local_device)->confirm(); }
  void on(Rank from, Fetch request) { inputs_.on(from, std::move(request)); }

  /// Reports the devices that have finished no batch for too long. A stall adds up from stage to
  /// stage, since backups let stages end without the device. Counting ticks, and not reading the
  /// clock, spares a run that was suspended and resumed.
  void tick(double seconds);

 private:
  struct Queued {
    StageId stage{};
    Task task;
    std::shared_ptr<std::atomic<bool>> recalled;
  };
  struct Slot {
    std::unique_ptr<Device> device;
    bool is_gpu = false;
    std::deque<Queued> tasks{};
    /// Whether it is past its timeout.
    bool hung = false;
    /// Set while it is, in a batch of so many items that it may only be slow.
    std::optional<std::string> lateness{};
    /// The step that it has been asked to take, and has not answered.
    std::optional<std::pair<RoundId, DeviceId>> asked{};
    std::uint64_t batches_at_last_tick = 0;
    std::uint64_t pulses_at_last_tick = 0;
    double stalled_seconds = 0;
    /// Set while it has finished no batch since a stage ended without it: that stage's timeout.
    std::optional<double> left_behind{};

    /// Returns whether it had any.
    bool drop_tasks_of(StageId stage) {
      return std::erase_if(tasks, [&](const Queued& it) { return it.stage == stage; }) > 0;
    }
  };

  struct OpenStage {
    /// Null if it could not be set up, and then `failure` says why.
    std::shared_ptr<Stage> stage;
    std::optional<Failure> failure;
    /// Set if `stage` is.
    std::unique_ptr<InputFeed> feed;
    std::optional<NvtxRange> range;
    std::set<const Slot*> failed_slots;
    /// Completions that no decision waits on, held back to share a message.
    std::vector<TaskResult> results;
    std::vector<Vacancy> vacancies;
  };

  void stop_devices();
  void start_stages_that_are_ready();
  void start_stage(StageStart start);
  void learn(const OpenStages& news);
  void end_stage(StageId id);
  void assign(StageId id, const Assignment& assignment);
  void recall(StageId id, const Recall& recall);
  void on(std::uint32_t local_device, Outcome outcome);
  void on(std::uint32_t local_device, StageVacancy news);
  void on(std::uint32_t local_device, PeerReply reply);
  void send_results();
  void fail(Slot& slot, StageId id, Task task, Failure failure, bool was_set_up);
  /// Keeps a sealed segment's rows or runs on this rank, and says so in `result`.
  void store(DatasetId dataset, SegmentId segment, SegmentOutput& output, TaskResult& result);
  void ask(PeerRequest request);
  /// Adds what the step needs of this rank.
  void supply(PeerStep& step) const;

  // In stalls.cpp.
  /// Returns whether the device has finished a batch since the last call.
  bool note_progress(Slot& slot) const;
  void watch(std::uint32_t local_device, double seconds);
  void report_lateness(const Slot& slot);

  double timeout_seconds_;
  double nccl_timeout_seconds_;
  bool emulated_;
  Messenger& messenger_;
  std::shared_ptr<Parts> parts_;
  Inputs inputs_;
  std::vector<Slot> slots_;
  /// By device.
  std::vector<std::shared_ptr<BlockLoss>> block_losses_;
  RankResources resources_;
  std::shared_ptr<Prefetcher> prefetcher_;
  WorkQueue prefetch_thread_{1};

  std::optional<TimePoint> first_job_start_;
  OpenStages known_;
  std::map<StageId, OpenStage> open_;
  /// One stage at a time has its runs fetched early.
  std::optional<StageId> prefetching_;

  std::map<AttemptId, SideBatches> sides_;
  std::map<DatasetId, std::shared_ptr<KeptTable>> join_tables_;
  // These wait for side data, or for their stage.
  std::vector<StageStart> early_starts_;
  std::optional<PeerRequest> early_request_;
  std::vector<Assignments> early_tasks_;
};

}  // namespace yoke::detail
