#include "device/pipeline.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include <fmt/core.h>

#include "base/nvtx.hpp"
#include "device/batch_rules.hpp"

namespace yoke::detail {
namespace {

/// Each batch renews a loan of cores, and readers that need cores finish one far sooner than this.
constexpr double core_loan_seconds = 1;

/// Starts from as much of `learned` as still holds for `stage`.
Tuning tuning_for(const Stage& stage, const Tuning* learned, const Pipeline::Device& device) {
  const StagePlan& plan = stage.plan;
  const BatchSizer sizer(batch_limits_of(stage));
  Tuning fresh{StreamTuner(plan.job.needs.blocking ? 1 : device.engine.fixed_streams()),
               sizer,
               sizer,
               ReaderTuner(device.readers.limits),
               plan.input.cache,
               plan.job.needs.blocking};
  if (learned == nullptr) return fresh;
  const bool has_same_input =
      learned->stage == plan.id || (plan.is_cached() && learned->cache == plan.input.cache);
  Tuning tuning = has_same_input ? *learned : fresh;
  tuning.streams = learned->blocking == fresh.blocking ? learned->streams : fresh.streams;
  tuning.blocking = fresh.blocking;
  return tuning;
}

/// The scheduler moves work in whole blocks, so it hears of each one of a batch.
void tally(const BatchOrder& batch, BatchRecord record, CacheTally& to) {
  if (batch.input.blocks.size() <= 1) return to.add(batch.range, record);
  for (const ResidentBlock& resident : batch.input.blocks) {
    record.input_bytes = resident.block->shape().bytes();
    to.add(resident.range, record);
    record.times = {};
  }
}

}  // namespace

Pipeline::Pipeline(const Device& device, SeatId seat, std::shared_ptr<const Stage> stage,
                   const Tuning* learned)
    : engine_(device.engine),
      stage_(std::move(stage)),
      executor_(engine_.open(*stage_, seat)),
      tuning_(tuning_for(*stage_, learned, device)),
      batches_finished_(device.batches_finished),
      largest_batch_(device.largest_batch),
      cores_(*device.readers.loans),
      results_(readers_, device.readers.limits.most_bytes),
      readers_(device.reader_threads, device.wake) {
  const bool is_new = std::exchange(tuning_.stage, stage_->plan.id) != stage_->plan.id;
  if (is_new) tuning_.opened = opened_;
  use_streams(tuning_.streams.streams(), opened_);
  if (!is_new) stream_changes_.clear();
  use_readers();
  for (std::uint32_t lane = 0; lane < engine_.lane_count(); ++lane) {
    free_lanes_.push_back({LaneId{lane}, opened_});
  }
  ++batches_finished_;
}

void Pipeline::use_streams(std::uint32_t streams, TimePoint from) {
  if (streams_ == streams) return;
  streams_ = streams;
  streams_since_ = from;
  stream_changes_.push_back({seconds_between(tuning_.opened, from), streams_});
  executor_->use_streams(streams_);
}

void Pipeline::use_readers() {
  readers_.set_count(tuning_.readers.readers());
  // The rank has left one core for this device already.
  const double lacking = queue_.empty() ? 0 : std::round(tuning_.readers.busy_cores()) - 1;
  cores_.renew(static_cast<std::uint32_t>(std::max(lacking, 0.0)),
               seconds_after(Clock::now(), core_loan_seconds));
}

std::size_t Pipeline::usable_free_lanes() const {
  return static_cast<std::size_t>(
      std::ranges::count_if(free_lanes_, [&](FreeLane it) { return index_of(it.id) < streams_; }));
}

void Pipeline::add(Order order) {
  has_open_segment_ = !order.task.seal;
  // Setting the stage up is not the device's speed.
  const TimePoint arrived = order.arrived = std::max(order.arrived, opened_);
  queue_.add({{order.task, clock_seconds(arrived), TaskItems::Gaps::kept}, order, arrived});
}

/// Only the end of a range can be returned, so a batch that must run again before that does.
void Pipeline::return_recalled(TaskWork& work) {
  // A device that waits for its readers runs what they have begun sooner than another could.
  do {
    work.unclaimed.recall();
  } while (inputs_.put_last_back(work, usable_free_lanes() > 0));
}

std::optional<Outcome> Pipeline::finish_task() {
  for (const auto& work : queue_) {
    if (work->order.is_recalled()) return_recalled(*work);
  }
  if (queue_.empty() || !queue_.front()->is_done()) return {};
  TaskWork& work = *(current_ = queue_.front().get());
  const Task& task = work.order.task;
  if (!work.seal_seconds) {
    // Cells that stay on the device are sealed once, at the end.
    work.seal_seconds =
        stage_->plan.output.is_reduced_on(task.device)
            ? std::numeric_limits<double>::infinity()
            : seal_seconds(stage_->type, stage_->plan.step, executor_->keys_in(task.segment));
    if (auto rest = task.seal ? executor_->begin_seal(task) : std::nullopt) {
      results_.add(work, std::move(*rest));
      return {};
    }
  }
  Outcome outcome = complete_first();
  use_readers();
  return outcome;
}

Outcome Pipeline::complete_first() {
  const std::shared_ptr<TaskWork> first = queue_.front();
  TaskWork& work = *first;
  const StagePlan& plan = stage_->plan;
  Outcome outcome{work.order};
  if (work.task.seal) outcome.output = executor_->seal(work.task.segment);
  outcome.completion = queue_.complete_first(clock_seconds(work.finished));
  const double seconds = outcome.completion.seconds;
  outcome.completion.seal_seconds = work.seal_seconds.value_or(0);
  outcome.completion.least_seconds =
      std::min(tuning_.readers.latency_seconds(), work.phases.read_seconds);
  TaskUsage& usage = outcome.usage;
  if (plan.is_cached())
    work.tally.report(engine_.store().room_for(plan.input.cache), 1, outcome.completion, usage);
  usage.ended = seconds_after({}, queue_.last_end());
  usage.phases = work.phases;
  usage.readers = readers_.take_peak();
  const double idle_seconds = std::max(seconds - work.phases.compute_seconds, 0.0);
  // An executor that reads for itself does so between its batches' starts and their uploads.
  const double host_seconds =
      executor_->input_rules() ? work.host_wait_seconds : work.phases.read_seconds;
  usage.host_wait_seconds = std::min(host_seconds, idle_seconds);
  usage.copy_seconds = std::min(idle_seconds - usage.host_wait_seconds,
                                work.phases.upload_seconds + work.phases.download_seconds);
  usage.copied = engine_.take_copied();
  usage.stream_changes = std::exchange(stream_changes_, {});
  usage.peak_memory_bytes = executor_->peak_bytes().value_or(engine_.budget().peak_bytes());
  executor_->add_usage(usage);
  return outcome;
}

bool Pipeline::step() {
  if (finish_batch() || start_batch() || finish_results() || inputs_.finish_dropped()) return true;
  if (!cut_batch()) return false;
  // An executor that cuts its own batches counts on starting the one that it cut last.
  start_batch();
  return true;
}

/// While the device waits for a reader, that reader's wake is soon enough to hear of a batch that
/// has nothing more to start and ends no task.
std::optional<TimePoint> Pipeline::next_poll() const {
  const bool can_wait = next_poll_ && may_poll_late_ && inputs_.is_reading_first() &&
                        usable_free_lanes() > 0 && flights_.front().work->running > flights_.size();
  return can_wait ? std::nullopt : next_poll_;
}

bool Pipeline::finish_batch() {
  if (flights_.empty() || (next_poll_ && Clock::now() < *next_poll_)) return false;
  current_ = flights_.front().work;
  LaneStatus status = executor_->poll(flights_.front().lane);
  if (status.state == LaneStatus::running) {
    next_poll_ = status.time;
    may_poll_late_ = status.may_poll_late;
    return false;
  }
  next_poll_.reset();
  Flight flight = std::move(flights_.front());
  flights_.pop_front();
  free_lanes_.push_back({flight.lane, status.time});
  TaskWork& work = *flight.work;
  work.finished = std::max(work.finished, status.time);
  const TimePoint idle_from = std::max(counted_until_, work.order.arrived);
  work.host_wait_seconds += std::max(seconds_between(idle_from, flight.batch.ready), 0.0);
  if (status.state == LaneStatus::run_again) {
    inputs_.add_first({&work, flight.batch.range, std::move(flight.batch.input)});
  } else if (status.state == LaneStatus::run_smaller) {
    --work.running;
    work.unclaimed.put_back(flight.batch.range);
    inputs_.put_all_back();
    shrink_after(flight);
  } else {
    --work.running;
    for (ResultWork& results : status.results) results_.add(work, std::move(results));
    learn_from(flight, status);
    ++batches_finished_;
    if (flight.alone) {
      run_alone_ = false;
      failures_alone_ = 0;
    }
  }
  counted_until_ = status.time;
  note_largest_batch();
  return true;
}

void Pipeline::note_largest_batch() {
  std::uint64_t positions = inputs_.largest_batch();
  for (const Flight& flight : flights_) positions = std::max(positions, flight.batch.range.size());
  largest_batch_ = positions;
}

bool Pipeline::finish_results() {
  TaskWork* const work = results_.first_ended();
  if (work == nullptr) return false;
  current_ = work;
  const ReaderJobPtr job = results_.finish_first();
  ++batches_finished_;
  // The scheduler is told of a seal's cost apart from the task's.
  if (work->seal_seconds) return true;
  tuning_.readers.observe_results(job->seconds());
  use_readers();
  work->finished = std::max(work->finished, job->end());
  if (flights_.empty() && job->end() > counted_until_)
    work->host_wait_seconds +=
        seconds_between(std::exchange(counted_until_, job->end()), job->end());
  return true;
}

void Pipeline::learn_from(const Flight& flight, const LaneStatus& status) {
  const BatchOrder& batch = flight.batch;
  const BatchTimes& times = status.record.times;
  if (stage_->plan.is_cached()) tally(batch, status.record, flight.work->tally);
  BatchTimes& phases = flight.work->phases;
  phases.read_seconds += times.read_seconds;
  phases.upload_seconds += times.upload_seconds;
  phases.compute_seconds += times.compute_seconds;
  phases.download_seconds += times.download_seconds;
  if (has_own_batches_) return;

  tuning_.readers.observe_batch(times);
  use_readers();
  tuning_.streams.observe(times);
  use_streams(tuning_.streams.streams(), status.time);
  const double seconds = seconds_between(std::max(batch.ready, counted_until_), status.time);
  cutter_.observe(batch, status, seconds);
  if (cutter_.start_small_if_late(batch, std::max(seconds, times.read_seconds)))
    inputs_.put_all_back();
}

bool Pipeline::start_batch() {
  if (inputs_.first_ready() == nullptr || (run_alone_ && !flights_.empty()) ||
      results_.is_full(tuning_.readers.readers())) {
    return false;
  }
  const auto free_lane =
      std::ranges::find_if(free_lanes_, [&](FreeLane it) { return index_of(it.id) < streams_; });
  if (free_lane == free_lanes_.end()) return false;
  const FreeLane lane = *free_lane;
  free_lanes_.erase(free_lane);

  CutBatch cut = inputs_.take_first();
  current_ = cut.work;
  const Order& order = cut.work->order;
  const Flight& flight = flights_.emplace_back(Flight{
      lane.id,
      {order.task.segment, cut.range,
       std::max({order.arrived, lane.since, streams_since_, cut.read_at}), std::move(cut.input)},
      cut.work,
      run_alone_});
  const NvtxScope scope([&] { return batch_name(*stage_, cut.range); });
  const JobCodeScope job_code(stage_->plan.faults.label, cut.range);
  executor_->start(lane.id, flight.batch);
  return true;
}

bool Pipeline::cut_batch() {
  const std::shared_ptr<TaskWork> work = queue_.oldest_with_items();
  const bool has_batches = !flights_.empty() || !inputs_.empty();
  if (!work || (run_alone_ && has_batches)) return false;
  current_ = work.get();
  const ItemRange uncut = work->unclaimed.front();
  const std::optional<OwnBatch> own = executor_->cut(work->order.task.segment, uncut);
  has_own_batches_ = own.has_value();
  if (own && own->items == 0) return false;
  if (own) use_streams(own->streams, std::max(opened_, counted_until_));
  if (!inputs_.has_room(usable_free_lanes()) || (!own && has_batches && cutter_.awaits_trial()))
    return false;

  std::uint64_t task_items = 0;
  for (const auto& queued : queue_) task_items += queued->task.range.size();
  const std::uint64_t items = own ? own->items : cutter_.next_items(uncut, task_items);
  // Before the cut, which may read the batch on this thread, and after it, for a larger block.
  largest_batch_ = std::max(largest_batch_.load(), items);
  cutter_.cut(*work, items, inputs_);
  largest_batch_ = std::max(largest_batch_.load(), cutter_.last_items());
  use_readers();
  return true;
}

/// One item may fail only because other lanes hold the memory. So batches then run alone, and each
/// lane that fails gives its memory up, until one fits or all have had their turn.
void Pipeline::shrink_after(const Flight& flight) {
  const ItemRange range = flight.batch.range;
  cutter_.overflowed(flight.batch);
  if (range.size() > 1) return;
  run_alone_ = true;
  if (flight.alone && ++failures_alone_ > streams_ + 1) {
    throw DeviceUnfit(fmt::format("item {} and its output do not fit in its memory", range.begin));
  }
}

}  // namespace yoke::detail
