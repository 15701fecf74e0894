#include "worker/worker.hpp"

#include <algorithm>
#include <utility>

#include <yoke/scheduler/device/task_queue.hpp>

#include "data/blocks.hpp"
#include "net/stored_sources.hpp"
#include "steps/host_step.hpp"
#include "worker/open_devices.hpp"

namespace yoke::detail {
namespace {

/// A task that lost to its backup may be loading a library, and exiting under it could crash.
constexpr double loser_patience_seconds = 20;
/// A GPU that is freeing its memory counts as hung after faults.task_timeout_seconds, or this.
constexpr double least_freeing_seconds = 600;

/// At least 1.
std::uint32_t threads_of(const std::vector<DeviceInfo>& devices) {
  std::uint32_t threads = 0;
  for (const DeviceInfo& device : devices) threads += device.threads;
  return std::max(threads, 1U);
}

/// An equal share of shuffle.memory for each thread of the rank, within the CPU device's own limit.
std::uint64_t work_bytes_of(const std::vector<DeviceInfo>& devices, std::uint64_t shuffle_bytes) {
  constexpr std::uint64_t least_bytes = std::uint64_t{256} << 10;
  // A run's extents have 32 bits.
  std::uint64_t most_bytes = std::uint64_t{2} << 30;
  for (const DeviceInfo& device : devices) {
    if (device.kind == DeviceKind::cpu)
      most_bytes = std::min(most_bytes, device.memory_bytes / device.threads);
  }
  return std::max(least_bytes, std::min(most_bytes, shuffle_bytes / threads_of(devices)));
}

}  // namespace

Worker::Worker(const Settings& settings, const Share& share, Messenger& messenger,
               const std::shared_ptr<EventLoop>& loop, std::shared_ptr<Parts> parts, Ready& ready)
    : timeout_seconds_(settings.task_timeout_seconds),
      nccl_timeout_seconds_(settings.nccl.timeout_seconds),
      emulated_(!settings.emulated.empty()),
      messenger_(messenger),
      parts_(std::move(parts)),
      inputs_(settings, share, parts_) {
  const auto host_cache =
      std::make_shared<MemoryBudget>(settings.cache_host_memory.of(share.host_memory_bytes));
  const auto context_for = [&](std::uint32_t local_device) -> DeviceContext {
    const auto post = [this, loop, local_device]<class News>(News news) {
      loop->post([this, local_device, shared = std::make_shared<News>(std::move(news))] {
        on(local_device, std::move(*shared));
      });
    };
    // A GPU that fails to open gives its number to the next device.
    block_losses_.resize(local_device);
    block_losses_.push_back(
        std::make_shared<BlockLoss>([this, loop, local_device](std::string cause) {
          loop->post([this, lost = BlocksLost{local_device, std::move(cause)}] {
            messenger_.send(master_rank, lost);
          });
        }));
    return {post, post, host_cache, block_losses_.back(), post};
  };
  for (auto& device : open_devices(settings, share, messenger.rank(), messenger.rank_count(),
                                   context_for, ready)) {
    slots_.push_back({std::move(device), ready.devices.at(slots_.size()).kind == DeviceKind::cuda});
  }

  const std::uint64_t shuffle_bytes = settings.shuffle_memory.of(share.host_memory_bytes);
  resources_ = {std::make_shared<MemoryBudget>(shuffle_bytes), settings.spill_folder(),
                work_bytes_of(ready.devices, shuffle_bytes), parts_, threads_of(ready.devices)};
  for (DeviceInfo& device : ready.devices) {
    device.work_bytes = resources_.work_bytes;
    device.shuffle_bytes = shuffle_bytes;
  }
  prefetcher_ = std::make_shared<Prefetcher>(parts_, resources_.shuffle_memory);
  if (messenger.rank_count() > 1)
    prefetch_thread_.post([prefetcher = prefetcher_] { prefetcher->serve(); });
}

Worker::~Worker() {
  while (!open_.empty()) end_stage(open_.begin()->first);
  for (const std::shared_ptr<BlockLoss>& loss : block_losses_) loss->confirm();
  prefetcher_->close();
  inputs_.close();
  stop_devices();
}

void Worker::stop_devices() {
  const TimePoint start = Clock::now();
  const TimePoint soon = seconds_after(start, WorkQueue::patience_seconds);
  const TimePoint after_losers = seconds_after(start, loser_patience_seconds);
  for (Slot& slot : slots_) slot.device->stop();

  bool all_drained = true;
  for (Slot& slot : slots_) {
    if (slot.is_gpu)
      all_drained &= slot.device->wait_until_drained(slot.hung ? soon : after_losers);
  }
  // Freeing pinned memory waits for every GPU of the process, and so for one that hangs.
  const TimePoint after_freeing =
      seconds_after(Clock::now(), all_drained ? std::max(timeout_seconds_, least_freeing_seconds)
                                              : WorkQueue::patience_seconds);
  for (Slot& slot : slots_) {
    if (slot.is_gpu) {
      slot.device->join_or_leave(after_freeing, ExitHandlers::skip);
    } else {
      const bool may_be_losing = slot.left_behind && !slot.hung && !emulated_;
      slot.device->join_or_leave(may_be_losing ? after_losers : soon, ExitHandlers::run);
    }
  }
}

void Worker::on(SideData sides) {
  sides_[sides.attempt] = std::move(sides.batches);
  if (early_request_) ask(*std::exchange(early_request_, std::nullopt));
  start_stages_that_are_ready();
}

void Worker::on(StageStart start) {
  send_results();
  // With no other job running, earlier side data is of stages that ended before it came.
  if (start.stages.open.size() == 1)
    sides_.erase(sides_.begin(), sides_.lower_bound(start.plan.attempt));
  learn(early_starts_.emplace_back(std::move(start)).stages);
  start_stages_that_are_ready();
}

void Worker::start_stages_that_are_ready() {
  for (StageStart& start : std::exchange(early_starts_, {})) {
    if (!start.sides && !std::ranges::binary_search(start.without_sides, messenger_.rank())) {
      const auto sides = sides_.extract(start.plan.attempt);
      if (!sides) {
        early_starts_.push_back(std::move(start));
        continue;
      }
      start.sides = sides.mapped();
    }
    start_stage(std::move(start));
  }
}

void Worker::start_stage(StageStart start) {
  if (!first_job_start_) first_job_start_ = Clock::now();
  const StageId id = start.plan.id;
  OpenStage& open = open_[id];
  try {
    open.feed = inputs_.open(start.plan);
    StageData data{open.feed->source, std::move(start.sides), {}, make_host_step};
    if (const DatasetId table = start.plan.input.join_table; table != DatasetId{})
      data.kept_table = join_tables_.try_emplace(table, data.kept_table).first->second;
    data.side_sources.resize(start.plan.job.sides.size());
    for (const GatheredSide& side : start.plan.job.gathered_sides)
      data.side_sources.at(side.index) = restore_source(side.source, parts_);
    open.stage = std::make_shared<Stage>(std::move(start.plan), std::move(data), resources_,
                                         *first_job_start_);
    open.range.emplace("stage " + open.stage->plan.job.name);
  } catch (...) {
    open.failure = Failure::current();
  }
  for (auto& [other_id, other] : open_) {
    if (other.stage && open_.size() > 1) other.stage->is_shared = true;
  }
  for (const Assignment& assignment : start.tasks) assign(id, assignment);
  for (Assignments& early : std::exchange(early_tasks_, {})) on(std::move(early));
}

void Worker::on(const StageEnd& end) { learn(end.stages); }

void Worker::learn(const OpenStages& news) {
  known_.learn(news);
  std::erase_if(early_starts_, [&](const StageStart& it) { return known_.has_ended(it.plan.id); });
  for (auto next = open_.begin(); next != open_.end();) {
    if (const StageId id = next++->first; known_.has_ended(id)) end_stage(id);
  }
}

void Worker::on(DropDataset drop) {
  // The end of a pass over cached data is not announced.
  for (auto next = open_.begin(); next != open_.end();) {
    const auto& [id, open] = *next++;
    if (open.stage && open.stage->plan.input.cache == drop.dataset) end_stage(id);
  }
  parts_->drop(drop.dataset);
  join_tables_.erase(drop.dataset);
  for (Slot& slot : slots_) slot.device->drop_cached(drop.dataset);
}

void Worker::on(EvictDataset evict) {
  for (Slot& slot : slots_) slot.device->evict_cached(evict.dataset);
}

void Worker::on(const RunsReady& ready) {
  if (!prefetching_ && !ready.homes.empty() && open_.contains(ready.stage))
    prefetching_ = ready.stage;
  if (prefetching_ == ready.stage) prefetcher_->add(ready);
}

void Worker::end_stage(StageId id) {
  for (Slot& slot : slots_) note_progress(slot);
  const std::shared_ptr<Stage> stage = open_.at(id).stage;
  open_.erase(id);
  std::erase(known_.open, id);
  if (!stage) return;
  if (prefetching_ == id) {
    prefetching_.reset();
    prefetcher_->end_stage();
  }
  const double limit =
      std::max(stage->plan.job.needs.timeout_seconds, stage->plan.faults.task_timeout_seconds);
  stage->ended = true;
  for (Slot& slot : slots_) {
    if (slot.drop_tasks_of(id) && !slot.left_behind) slot.left_behind = limit;
    slot.device->wake();
  }
}

void Worker::on(Assignments assignments) {
  const StageId id = assignments.stage;
  if (known_.has_ended(id)) return;
  if (!open_.contains(id)) return early_tasks_.push_back(std::move(assignments));
  for (const Assignment& assignment : assignments.tasks) assign(id, assignment);
  for (const Recall& wanted : assignments.recalls) recall(id, wanted);
  if (!assignments.recalls.empty()) send_results();
}

void Worker::recall(StageId id, const Recall& recall) {
  for (Slot& slot : slots_) {
    if (slot.tasks.empty() || slot.tasks.front().task.device != recall.device) continue;
    for (const Queued& queued : slot.tasks) {
      if (queued.stage == id && queued.task.id == recall.task) *queued.recalled = true;
    }
    slot.device->wake();
  }
}

void Worker::assign(StageId id, const Assignment& assignment) {
  Slot& slot = slots_.at(assignment.local_device);
  const OpenStage& open = open_.at(id);
  if (open.failed_slots.contains(&slot)) return;
  if (open.failure) return fail(slot, id, assignment.task, *open.failure, false);
  if (slot.tasks.empty() && !slot.left_behind) slot.stalled_seconds = 0;
  Order order{assignment.task, open.stage, Clock::now()};
  slot.tasks.push_back({id, order.task, order.recalled});
  open.feed->expect(assignment.local_device, assignment.task.range);
  slot.device->submit(std::move(order));
  if (slot.lateness && !note_progress(slot)) report_lateness(slot);
}

void Worker::on(std::uint32_t local_device, Outcome outcome) {
  Slot& slot = slots_[local_device];
  const Task& task = outcome.order.task;
  const StagePlan& plan = outcome.order.stage->plan;
  const auto open = open_.find(plan.id);
  if (open == open_.end() || open->second.failed_slots.contains(&slot)) return;
  if (outcome.failure)
    return fail(slot, plan.id, task, std::move(*outcome.failure), outcome.was_set_up);
  std::erase_if(slot.tasks,
                [&](const Queued& it) { return it.stage == plan.id && it.task.id == task.id; });
  open->second.feed->forget(local_device, task.range);
  TaskResult& result =
      open->second.results.emplace_back(TaskResult{std::move(outcome.completion),
                                                   std::move(outcome.usage),
                                                   0,
                                                   {},
                                                   outcome.output.resident,
                                                   std::move(outcome.output.cells),
                                                   std::move(outcome.output.tallies)});
  store(plan.output.dataset, task.segment, outcome.output, result);
  const bool is_rank_idle =
      std::ranges::all_of(slots_, [](const Slot& it) { return it.tasks.empty(); });
  if (is_reported_at_once(task, {outcome.order.is_recalled(), open_.size() > 1, is_rank_idle,
                                 result.completion.seconds}))
    send_results();
}

void Worker::on(std::uint32_t local_device, StageVacancy news) {
  const auto open = open_.find(news.stage);
  if (open == open_.end() || open->second.failed_slots.contains(&slots_[local_device])) return;
  open->second.vacancies.push_back(std::move(news.vacancy));
  send_results();
}

void Worker::send_results() {
  for (auto& [id, open] : open_) {
    if (open.results.empty() && open.vacancies.empty()) continue;
    TasksDone done{id, std::exchange(open.results, {}), messenger_.take_received(),
                   open.stage->store().take_spilled_bytes(),
                   prefetching_ == id ? prefetcher_->take_fetched_bytes() : 0};
    done.vacancies = std::exchange(open.vacancies, {});
    open.feed->add_counts(done);
    messenger_.send(master_rank, std::move(done));
  }
}

void Worker::on(PeerOrder order) {
  learn(order.stages);
  supply(order.request.step);
  ask(std::move(order.request));
}

void Worker::supply(PeerStep& step) const {
  const auto restore = [&](HeldSource& held) { held.source = restore_source(held.spec, parts_); };
  if (auto* const runs = std::get_if<OfferRuns>(&step)) runs->reader = parts_;
  if (auto* const rows = std::get_if<OfferRows>(&step))
    std::ranges::for_each(rows->results, restore);
  if (auto* const cells = std::get_if<StageCells>(&step); cells != nullptr && cells->cells)
    restore(*cells->cells);
}

void Worker::ask(PeerRequest request) {
  Slot& slot = slots_.at(request.local_device);
  slot.asked.reset();
  if (early_request_ && early_request_->local_device == request.local_device)
    early_request_.reset();
  if (auto* sides = std::get_if<StageSides>(&request.step); sides != nullptr && sides->uploads) {
    if (!sides_.contains(sides->attempt)) {
      early_request_ = std::move(request);
      return;
    }
    sides->batches = sides_.at(sides->attempt);
  }
  if (is_answered(request.step)) slot.asked = {request.round, request.device};
  slot.stalled_seconds = 0;
  slot.device->ask(std::move(request));
}

void Worker::on(std::uint32_t local_device, PeerReply reply) {
  Slot& slot = slots_[local_device];
  if (!slot.asked || slot.asked->first != reply.round) return;
  slot.asked.reset();

  messenger_.send(master_rank, std::move(reply));
}

void Worker::store(DatasetId dataset, SegmentId segment, SegmentOutput& output,
                   TaskResult& result) {
  RunNumbering numbering;
  for (SortedRun& run : output.runs) {
    parts_->run_store().put(dataset, {segment, result.runs.size()},
                            numbering.next(std::move(run.block), run.summary.position));
    result.runs.push_back(std::move(run.summary));
  }
  for (const std::shared_ptr<const DeviceRun>& run : output.device_runs) {
    parts_->run_store().put(dataset, {segment, result.runs.size()}, run);
    result.runs.push_back(run->summary);
  }
  if (output.rows.empty()) return;
  std::vector<SourcePtr> pieces;
  pieces.reserve(output.rows.size());
  for (auto& [first_position, piece] : output.rows) pieces.push_back(std::move(piece));
  SourcePtr part = make_chain(std::move(pieces));
  result.stored_positions = part->shape().positions;
  parts_->put(dataset, segment, std::move(part));
}

void Worker::fail(Slot& slot, StageId id, Task task, Failure failure, bool was_set_up) {
  // What goes wrong while a stage is set up is no item's fault.
  if (!was_set_up) {
    if (failure.kind == Failure::Kind::thrown) failure.kind = Failure::Kind::run;
    if (failure.retires_device() && failure.kind != Failure::Kind::device_hang)
      failure.kind = Failure::Kind::device_failure;
  }
  send_results();
  messenger_.send(master_rank, TaskFailed{id, task, std::move(failure)});
  OpenStage& open = open_.at(id);
  open.failed_slots.insert(&slot);
  for (const Queued& queued : slot.tasks) {
    if (queued.stage == id)
      open.feed->forget(static_cast<std::uint32_t>(&slot - slots_.data()), queued.task.range);
  }
  slot.drop_tasks_of(id);
}

}  // namespace yoke::detail
