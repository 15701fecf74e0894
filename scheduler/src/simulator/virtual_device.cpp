#include "virtual_device.hpp"

#include <algorithm>
#include <limits>
#include <span>
#include <utility>

namespace yoke::detail {

void VirtualDevice::begin(std::shared_ptr<VirtualStage> stage) {
  stage_ = std::move(stage);
  if (!job().model_speeds.empty())
    retime({job().model_speeds[index_of(spec_.model)], spec_.speeds.overhead_seconds},
           spec_.events);
  tuning_ = &tunings_.try_emplace(job().name, Tuning{StreamTuner(spec_.streams)}).first->second;
  if (!job().cached || !tuning_->sizer) tuning_->sizer.emplace(batch_limits());
  if (job().cached)
    tuning_->cache.begin_pass(cache_bytes() / std::max<std::uint64_t>(job().item_bytes, 1));
}

void VirtualDevice::drop_tasks() {
  queue_.clear();
  flights_.clear();
  vacancy_due_.reset();
}

BatchLimits VirtualDevice::batch_limits() const {
  return {.most_bytes =
              emulated_batch_bytes(spec_.memory_bytes - cache_bytes(), tuning_->streams.streams()),
          .target_seconds = tuning_->streams.batch_seconds(job().claim.has_value()),
          .timeout_seconds = job().timeout_seconds,
          .may_be_wide = spec_.threads() == 0};
}

void VirtualDevice::recall(TaskId task) {
  for (const auto& work : queue_) {
    if (work->task.id != task) continue;
    work->is_recalled = true;
    work->unclaimed.recall();
  }
}

double VirtualDevice::next_event() const {
  if (flights_.empty()) return std::numeric_limits<double>::infinity();
  const double batch_end = flights_.front().outcome.at;
  return std::min(batch_end, vacancy_due_.value_or(batch_end));
}

std::optional<Vacancy> VirtualDevice::take_vacancy(double now) {
  if (flights_.empty() || flights_.size() >= spec_.threads()) vacancy_due_.reset();
  if (!vacancy_due_ || *vacancy_due_ > now) return std::nullopt;
  vacancy_due_.reset();
  return queue_.vacancy();
}

std::optional<VirtualDevice::Fault> VirtualDevice::advance(double now, std::vector<Done>& done) {
  std::optional<Fault> fault;
  if (!queue_.empty() && job().item_bytes > spec_.memory_bytes)
    fault = {{queue_.front()->task, FaultKind::device_unfit}, "an item does not fit in its memory"};
  while (!fault) {
    if (const auto work = queue_.next_to_complete(&Work::is_done)) {
      done.push_back(finish_task(*work, now));
    } else if (!flights_.empty() && flights_.front().outcome.at <= now) {
      fault = fault_of(flights_.front());
      if (!fault) finish_batch();
    } else if (!start_batch(now)) {
      return std::nullopt;
    }
  }
  drop_tasks();
  return fault;
}

/// Also sets the batch's rejected items aside.
std::optional<VirtualDevice::Fault> VirtualDevice::fault_of(const Flight& flight) {
  const Task& task = flight.work->task;
  if (flight.outcome.fault == EmulatedFault::error)
    return Fault{{task, FaultKind::device_failure}, "emulated error"};
  if (flight.outcome.fault == EmulatedFault::hang)
    return Fault{{task, FaultKind::device_hang}, "it finished no batch in time"};
  const auto in_batch = [&](const std::vector<std::uint64_t>& items) {
    return std::span(std::ranges::lower_bound(items, flight.range.begin),
                     std::ranges::lower_bound(items, flight.range.end));
  };
  const SimulatedFaults& faults = job().faults;
  if (faults.faulty_device.value_or(id_) == id_ && !in_batch(faults.throwing_items).empty())
    return Fault{{task, FaultKind::thrown}, "an item threw"};
  for (const std::uint64_t position : in_batch(faults.rejected_items)) {
    FailedCount& failed = stage_->failed_items[task.segment];
    failed += {1, position};
    if (failed.items > stage_->item_rules.max_failed_items)
      return Fault{{task, FaultKind::run, {{failed.lowest_position, true}}}, "an item failed"};
  }
  return std::nullopt;
}

bool VirtualDevice::start_batch(double now) {
  const std::shared_ptr<Work> work = queue_.oldest_with_items();
  const std::uint32_t threads = spec_.threads();
  if (!work || flights_.size() >= (threads > 0 ? threads : tuning_->streams.streams()))
    return false;
  const BatchSizer& sizer = *tuning_->sizer;
  if (!flights_.empty() && sizer.is_trial(flights_.back().range.size())) return false;
  const ItemRange unclaimed = work->unclaimed.front();
  std::uint64_t items = sizer.next(unclaimed.size());
  if (threads > 0) items = std::min(items, work->unclaimed.piece_items(batches_per_task(threads)));
  const ItemRange range = tuning_->cache.next_batch(unclaimed, items, sizer);
  work->unclaimed.claim_until(range.end);
  ++work->running;

  const bool resident = job().cached && tuning_->cache.use(range);
  const std::uint64_t upload_bytes = resident ? 0 : range.size() * job().item_bytes;
  account().uploaded_bytes += upload_bytes;
  if (job().cached) ++(resident ? account().cache_hits : account().cache_misses);
  const double cost =
      job().costs ? job().costs->work_in(range) : work_in(job().shape, range, job().items);
  EmulatedTiming::Outcome outcome = timing_.enqueue(
      {resident ? now : ship(range, now), upload_bytes, cost * random_.factor(settings_.noise), 0,
       random_.factor(settings_.noise), range.size()});
  // Only the worker's watchdog finds a hang.
  if (outcome.fault == EmulatedFault::hang) outcome.at += job().timeout_seconds;
  const auto ends_later = [&](const Flight& other) {
    return threads > 0 && other.outcome.at > outcome.at;
  };
  flights_.insert(std::ranges::find_if(flights_, ends_later),
                  {work.get(), range, now, resident, outcome});
  return true;
}

/// Returns when `range` has reached this device's rank.
double VirtualDevice::ship(ItemRange range, double now) {
  const auto holding = std::ranges::upper_bound(job().holdings, range.begin, {}, &Holding::end);
  if (holding == job().holdings.end() || holding->site == spec_.rank) return now;
  const auto bytes = static_cast<double>(range.size() * job().item_bytes);
  return link_free_at_ = std::max(link_free_at_, now) + 2 * settings_.message_seconds +
                         bytes / settings_.shipping_bytes_per_second;
}

void VirtualDevice::finish_batch() {
  const Flight flight = flights_.front();
  flights_.erase(flights_.begin());
  Work& work = *flight.work;
  --work.running;
  const std::uint64_t bytes = flight.range.size() * job().item_bytes;
  if (job().cached) work.tally.add(flight.range, bytes, flight.resident, flight.outcome.times);
  account().upload_seconds += flight.outcome.times.upload_seconds;
  account().compute_seconds += flight.outcome.times.compute_seconds;
  tuning_->streams.observe(flight.outcome.times);
  tuning_->sizer->set_limits(batch_limits());
  const bool has_threads = spec_.threads() > 0;
  const double seconds =
      flight.outcome.at - std::max(flight.started, has_threads ? 0 : last_batch_end_);
  tuning_->sizer->observe(flight.range.size(), bytes, seconds);
  last_batch_end_ = flight.outcome.at;
  if (!has_threads) return;
  work.note_batch(flight.range, flight.range.size(), seconds);
  if (!vacancy_due_) vacancy_due_ = last_batch_end_ + vacancy_delay_seconds;
}

VirtualDevice::Done VirtualDevice::finish_task(Work& work, double now) {
  Done done{work.task, queue_.complete(work, now), work.is_recalled};
  done.completion.seal_seconds = job().seal_seconds;
  if (job().cached)
    work.tally.report(cache_bytes(), std::max(spec_.threads(), 1U), done.completion);
  if (work.task.seal) {
    if (const auto failed = stage_->failed_items.extract(work.task.segment))
      done.failed = failed.mapped();
  }
  return done;
}

}  // namespace yoke::detail
