#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "base/threads.hpp"
#include "cluster/store/parts.hpp"
#include "cluster/store/prefetcher.hpp"
#include "observe/nvtx.hpp"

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
  void on(StageEnd end);
  void on(Assignments assignments);
  void on(PeerRequest request);
  void on(DropDataset drop);
  void on(const RunsReady& ready);

  /// Reports the devices that have finished no batch for too long. A stall adds up from stage to
  /// stage, since backups let stages end without the device. Counting ticks, and not reading the
  /// clock, spares a run that was suspended and resumed.
  void tick(double seconds);

 private:
  struct Queued {
    Task task;
    std::shared_ptr<std::atomic<bool>> recalled;
  };
  struct Slot {
    std::unique_ptr<Device> device;
    std::deque<Queued> tasks{};
    StageId failed_stage{};
    bool hung = false;
    /// The step that it has been asked to take, and has not answered.
    std::optional<std::pair<RoundId, DeviceId>> asked{};
    std::uint64_t batches_at_last_tick = 0;
    std::uint64_t pulses_at_last_tick = 0;
    double stalled_seconds = 0;
    /// Set while it has finished no batch since a stage ended without it: that stage's timeout.
    std::optional<double> left_behind{};
  };

  void start_stage_if_ready();
  void end_stage();
  void assign(const Assignment& assignment);
  void recall(const Recall& recall);
  void on(std::uint32_t local_device, Outcome outcome);
  void on(std::uint32_t local_device, PeerReply reply);
  void send_results();
  /// Returns whether the device has finished a batch since the last call.
  bool note_progress(Slot& slot) const;
  void fail(Slot& slot, const Task& task, Failure failure);
  /// Keeps a sealed segment's rows or runs on this rank, and says so in `result`.
  void store(SegmentId segment, SegmentOutput& output, TaskResult& result);
  std::vector<RunSummary> shelve(NewRuns made);

  double timeout_seconds_;
  double nccl_timeout_seconds_;
  bool emulated_;
  Messenger& messenger_;
  std::shared_ptr<Parts> parts_;
  std::vector<Slot> slots_;
  RankResources resources_;
  std::shared_ptr<Prefetcher> prefetcher_;
  LeavableThreads prefetch_thread_;

  std::optional<TimePoint> first_job_start_;
  /// The last that has started or ended.
  StageId latest_stage_{};
  std::shared_ptr<Stage> stage_;
  std::optional<NvtxRange> stage_range_;
  /// Why the latest stage could not be set up, if it could not.
  std::optional<Failure> stage_failure_;
  /// Completions that no decision waits on, held back to share a message.
  std::vector<TaskResult> results_;

  SideData sides_;
  // These wait for side data, or for their stage.
  std::optional<StageStart> early_start_;
  std::optional<PeerRequest> early_request_;
  std::vector<Assignments> early_tasks_;
};

}  // namespace yoke::detail
