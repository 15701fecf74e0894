#include "cluster/worker/worker.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <yoke/api/sources.hpp>

#include "base/threads.hpp"
#include "cluster/store/stored_sources.hpp"
#include "cluster/worker/open_devices.hpp"
#include "data/blocks.hpp"

namespace yoke::detail {
namespace {

/// A task that lost to its backup may be loading a library, and exiting under it could crash.
constexpr double loser_patience_seconds = 20;

/// An equal share of shuffle.memory for each thread of the rank, within the CPU device's own limit.
std::uint64_t work_bytes_of(const std::vector<DeviceInfo>& devices, std::uint64_t shuffle_bytes) {
  constexpr std::uint64_t least_bytes = std::uint64_t{256} << 10;
  // A run's extents have 32 bits.
  std::uint64_t most_bytes = std::uint64_t{2} << 30;
  std::uint64_t threads = 0;
  for (const DeviceInfo& device : devices) {
    threads += device.threads;
    if (device.kind == DeviceKind::cpu)
      most_bytes = std::min(most_bytes, device.memory_bytes / device.threads);
  }
  return std::max(least_bytes,
                  std::min(most_bytes, shuffle_bytes / std::max<std::uint64_t>(threads, 1)));
}

}  // namespace

Worker::Worker(const Settings& settings, const Share& share, Messenger& messenger,
               const std::shared_ptr<EventLoop>& loop, std::shared_ptr<Parts> parts, Ready& ready)
    : timeout_seconds_(settings.task_timeout_seconds),
      nccl_timeout_seconds_(settings.nccl.timeout_seconds),
      emulated_(!settings.emulated.empty()),
      messenger_(messenger),
      parts_(std::move(parts)) {
  const auto host_cache =
      std::make_shared<MemoryBudget>(settings.cache_host_memory.of(share.host_memory_bytes));
  const auto context_for = [&](std::uint32_t local_device) -> DeviceContext {
    const auto post = [this, loop, local_device]<class News>(News news) {
      loop->post([this, local_device, shared = std::make_shared<News>(std::move(news))] {
        on(local_device, std::move(*shared));
      });
    };
    return {post, post, host_cache};
  };
  for (auto& device : open_devices(settings, share, messenger.rank(), messenger.rank_count(),
                                   context_for, ready)) {
    slots_.push_back({std::move(device)});
  }

  const std::uint64_t shuffle_bytes = settings.shuffle_memory.of(share.host_memory_bytes);
  resources_ = {std::make_shared<MemoryBudget>(shuffle_bytes), settings.spill_folder(),
                work_bytes_of(ready.devices, shuffle_bytes), parts_};
  for (DeviceInfo& device : ready.devices) device.work_bytes = resources_.work_bytes;
  prefetcher_ = std::make_shared<Prefetcher>(parts_, resources_.shuffle_memory);
  if (messenger.rank_count() > 1)
    prefetch_thread_.start([prefetcher = prefetcher_] { prefetcher->serve(); });
}

Worker::~Worker() {
  end_stage();
  prefetcher_->close();
  const TimePoint start = Clock::now();
  for (Slot& slot : slots_) slot.device->stop();
  for (Slot& slot : slots_) {
    const bool may_be_losing = slot.left_behind && !slot.hung && !emulated_;
    slot.device->join_or_leave(seconds_after(
        start, may_be_losing ? loser_patience_seconds : LeavableThreads::patience_seconds));
  }
}

void Worker::on(SideData sides) {
  if (sides.job < sides_.job) return;
  sides_ = std::move(sides);
  if (early_request_) on(*std::exchange(early_request_, std::nullopt));
  start_stage_if_ready();
}

void Worker::on(StageStart start) {
  if (start.plan.id <= latest_stage_ || (early_start_ && early_start_->plan.id > start.plan.id))
    return;
  end_stage();
  early_start_ = std::move(start);
  start_stage_if_ready();
}

void Worker::start_stage_if_ready() {
  if (!early_start_) return;
  if (!early_start_->sides &&
      !std::ranges::binary_search(early_start_->without_sides, messenger_.rank())) {
    if (sides_.job != early_start_->plan.job || !sides_.batches) return;
    early_start_->sides = std::move(sides_.batches);
  }
  StageStart start = *std::exchange(early_start_, std::nullopt);
  if (!first_job_start_) first_job_start_ = Clock::now();
  latest_stage_ = start.plan.id;
  try {
    const std::optional<RunLayout>& runs = start.plan.runs;
    StageData data{
        runs ? untyped(range(runs->partitions())) : restore_source(start.plan.input, parts_),
        std::move(start.sides),
        {}};
    for (const GatheredSide& side : start.plan.gathered_sides)
      data.gathered_sides.push_back(restore_source(side.source, parts_));
    stage_ = std::make_shared<Stage>(std::move(start.plan), std::move(data), resources_,
                                     *first_job_start_);
    stage_range_.emplace("stage " + stage_->plan.name);
  } catch (...) {
    stage_failure_ = Failure::current();
  }
  for (const Assignment& assignment : start.tasks) assign(assignment);
  for (Assignments& early : std::exchange(early_tasks_, {})) on(std::move(early));
}

void Worker::on(StageEnd end) {
  if (end.stage < latest_stage_) return;
  latest_stage_ = end.stage;
  if (early_start_ && early_start_->plan.id <= end.stage) early_start_.reset();
  end_stage();
}

void Worker::on(DropDataset drop) {
  // The end of a pass over cached data is not announced.
  if (stage_ && stage_->plan.cache == drop.dataset) end_stage();
  parts_->drop(drop.dataset);
  for (Slot& slot : slots_) slot.device->drop_cached(drop.dataset);
}

void Worker::on(const RunsReady& ready) {
  if (stage_ && stage_->plan.id == ready.stage) prefetcher_->add(ready);
}

void Worker::end_stage() {
  stage_failure_.reset();
  results_.clear();
  if (!stage_) return;
  stage_range_.reset();
  prefetcher_->end_stage();
  const double limit =
      std::max(stage_->plan.needs.timeout_seconds, stage_->plan.task_timeout_seconds);
  std::exchange(stage_, nullptr)->ended = true;
  for (Slot& slot : slots_) {
    note_progress(slot);
    if (!slot.tasks.empty() && !slot.left_behind) slot.left_behind = limit;
    slot.tasks.clear();
    slot.device->wake();
  }
}

void Worker::on(Assignments assignments) {
  if (assignments.stage > latest_stage_) return early_tasks_.push_back(std::move(assignments));
  if (assignments.stage < latest_stage_) return;
  for (const Assignment& assignment : assignments.tasks) assign(assignment);
  for (const Recall& wanted : assignments.recalls) recall(wanted);
}

void Worker::recall(const Recall& recall) {
  for (Slot& slot : slots_) {
    if (slot.tasks.empty() || slot.tasks.front().task.device != recall.device) continue;
    for (const Queued& queued : slot.tasks) {
      if (queued.task.id == recall.task) *queued.recalled = true;
    }
    slot.device->wake();
  }
}

void Worker::assign(const Assignment& assignment) {
  Slot& slot = slots_.at(assignment.local_device);
  if (slot.failed_stage == latest_stage_) return;
  if (stage_failure_) return fail(slot, assignment.task, *stage_failure_);
  if (!stage_) return;
  if (slot.tasks.empty() && !slot.left_behind) slot.stalled_seconds = 0;
  Order order{assignment.task, stage_, Clock::now(), assignment.may_hold};
  slot.tasks.push_back({order.task, order.recalled});
  slot.device->submit(std::move(order));
}

void Worker::on(std::uint32_t local_device, Outcome outcome) {
  Slot& slot = slots_[local_device];
  const Task& task = outcome.order.task;
  if (outcome.order.stage != stage_ || slot.failed_stage == latest_stage_) return;
  if (outcome.failure) return fail(slot, task, std::move(*outcome.failure));
  slot.tasks.pop_front();
  TaskResult& result = results_.emplace_back(TaskResult{std::move(outcome.completion),
                                                        std::move(outcome.usage),
                                                        0,
                                                        {},
                                                        std::move(outcome.output.cells),
                                                        outcome.output.cells_held,
                                                        outcome.output.tables,
                                                        std::move(outcome.output.tallies)});
  store(task.segment, outcome.output, result);
  if (task.urgent || std::ranges::all_of(slots_, [](const Slot& it) { return it.tasks.empty(); })) {
    send_results();
  }
}

void Worker::send_results() {
  if (results_.empty()) return;
  messenger_.send(
      master_rank,
      TasksDone{latest_stage_, std::exchange(results_, {}), messenger_.take_received(),
                stage_->store().take_spilled_bytes(), prefetcher_->take_fetched_bytes()});
}

void Worker::on(PeerRequest request) {
  on(StageEnd{request.after_stage});
  Slot& slot = slots_.at(request.local_device);
  slot.asked.reset();
  if (early_request_ && early_request_->local_device == request.local_device)
    early_request_.reset();
  if (auto* sides = std::get_if<StageSides>(&request.step); sides != nullptr && sides->uploads) {
    if (sides_.job != sides->job || !sides_.batches) {
      early_request_ = std::move(request);
      return;
    }
    sides->batches = sides_.batches;
  }
  if (!std::holds_alternative<Unstage>(request.step)) slot.asked = {request.round, request.device};
  slot.stalled_seconds = 0;
  slot.device->ask(std::move(request));
}

void Worker::on(std::uint32_t local_device, PeerReply reply) {
  Slot& slot = slots_[local_device];
  if (!slot.asked || slot.asked->first != reply.round) return;
  slot.asked.reset();
  reply.runs = shelve(std::move(reply.to_store));
  messenger_.send(master_rank, std::move(reply));
}

std::vector<RunSummary> Worker::shelve(NewRuns made) {
  std::vector<RunSummary> summaries;
  for (Run& run : made.runs) {
    const ItemRange rows{0, run.block->rows()};
    parts_->shelf().put(made.dataset, {made.segment, summaries.size()},
                        {std::move(run.block), rows, run.summary.position});
    summaries.push_back(std::move(run.summary));
  }
  return summaries;
}

void Worker::store(SegmentId segment, SegmentOutput& output, TaskResult& result) {
  const DatasetId dataset = stage_->plan.output;
  result.runs = shelve({dataset, segment, std::move(output.runs)});
  if (output.rows.empty()) return;
  std::vector<SourcePtr> pieces;
  pieces.reserve(output.rows.size());
  for (auto& [first_position, piece] : output.rows) pieces.push_back(std::move(piece));
  SourcePtr part = make_chain(std::move(pieces));
  result.stored_positions = part->shape().positions;
  parts_->put(dataset, segment, std::move(part));
}

void Worker::fail(Slot& slot, const Task& task, Failure failure) {
  // What goes wrong while a stage is set up is no item's fault.
  if (slot.device->ready_stage() != latest_stage_) {
    if (failure.kind == Failure::Kind::thrown) failure.kind = Failure::Kind::run;
    if (failure.retires_device() && failure.kind != Failure::Kind::device_hang)
      failure.kind = Failure::Kind::device_failure;
  }
  send_results();
  messenger_.send(master_rank, TaskFailed{latest_stage_, task, std::move(failure)});
  slot.failed_stage = latest_stage_;
  slot.tasks.clear();
}

bool Worker::note_progress(Slot& slot) const {
  const std::uint64_t batches = slot.device->batches_finished();
  const std::uint64_t pulses = stage_ ? stage_->pulses.load() : 0;
  const bool pulsed = std::exchange(slot.pulses_at_last_tick, pulses) < pulses && !slot.left_behind;
  if (std::exchange(slot.batches_at_last_tick, batches) == batches && !pulsed) return false;
  slot.stalled_seconds = 0;
  slot.left_behind.reset();
  return true;
}

void Worker::tick(double seconds) {
  send_results();
  const double own_timeout = stage_ ? stage_->plan.needs.timeout_seconds : 0;
  const double configured = stage_ ? stage_->plan.task_timeout_seconds : timeout_seconds_;
  for (std::uint32_t local_device = 0; local_device < slots_.size(); ++local_device) {
    Slot& slot = slots_[local_device];
    // Read first: setting up counts as progress before it shows here.
    const bool is_set_up = slot.device->ready_stage() == latest_stage_;
    if (note_progress(slot) || (slot.tasks.empty() && !slot.asked)) continue;
    slot.stalled_seconds += seconds;
    if (slot.asked) {
      // NCCL's own deadlines, of which joining has several, come first.
      const double limit = timeout_seconds_ + 2 * nccl_timeout_seconds_;
      if (slot.stalled_seconds <= limit) continue;
      on(local_device,
         {slot.asked->first, slot.asked->second,
          Failure{Failure::Kind::device_hang, fmt::format("it did not answer in {} s", limit)}});
      continue;
    }
    const bool own_limit = own_timeout > (is_set_up ? 0 : configured);
    const double limit =
        std::max(own_limit ? own_timeout : configured, slot.left_behind.value_or(0));
    // The first tick may come at once, and so does not count.
    if (slot.stalled_seconds <= limit + seconds) continue;
    slot.hung = true;
    fail(slot, slot.tasks.front().task,
         {Failure::Kind::device_hang,
          fmt::format("it finished no batch in {} s ({})", limit,
                      own_limit ? "the job's timeout_seconds" : "faults.task_timeout_seconds")});
  }
}

}  // namespace yoke::detail
