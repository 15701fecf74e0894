#include "backends/process/process_core.hpp"

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "data/batch_shape.hpp"
#include "data/reading.hpp"
#include "job/process_jobs.hpp"

namespace yoke::detail {
namespace {

using Role = ChildPlanner::Role;

Digest digest_of_code(const Stage& stage) {
  Digester digester;
  digester.add(stage.plan.job.bytes);
  for (const HostBatch& side : *stage.sides()) digester.add(FunctionSide::of(side).code);
  return digester.digest();
}

/// Returns what `work` does, and holds the lock again afterwards, also if that throws.
auto without_lock(std::unique_lock<std::mutex>& lock, const auto& work) {
  const std::unique_ptr<std::unique_lock<std::mutex>, void (*)(std::unique_lock<std::mutex>*)>
      relock(&lock, [](std::unique_lock<std::mutex>* it) { it->lock(); });
  lock.unlock();
  return work();
}

}  // namespace

ProcessCore::ProcessCore(ProcessDeviceSpec spec, DeviceContext context)
    : DeviceCore(std::move(context)), spec_(std::move(spec)) {
  if (spec_.emulated) timing_.emplace(spec_.emulated->speeds, spec_.emulated->events);
}

void ProcessCore::serve(std::uint32_t thread) {
  // Its child ends after the lock is released.
  Feeder feeder{thread - 1};
  Lock lock(mutex_);
  thread == 0 ? complete_tasks(lock) : feed(lock, feeder);
}

void ProcessCore::admit_orders() {
  if (stage_ && stage_->ended) drop_stage();
  std::set<const Stage*> blocked;
  for (const Order& order : std::exchange(inbox_, {})) {
    if (is_void(order)) continue;
    if (blocked.contains(order.stage.get()) || (order.stage != stage_ && !queue_.empty())) {
      blocked.insert(inbox_.emplace_back(order).stage.get());
      continue;
    }
    try {
      if (order.stage != stage_) begin_stage(order.stage);
      planner_->on_forecast(order.task.stage_seconds_left);
      queue_.add({{order.task, clock_seconds(order.arrived), TaskItems::Gaps::kept}, order});
    } catch (...) {
      fail(order);
    }
  }
  for (const std::shared_ptr<Work>& work : queue_) {
    if (!work->order.is_recalled() || work->unclaimed.empty()) continue;
    work->unclaimed.recall();
    changed_.notify_all();
  }
}

void ProcessCore::begin_stage(const std::shared_ptr<const Stage>& stage) {
  drop_stage();
  ready_stage_ = stage->plan.id;
  stage_ = stage;
  width_ = 1;
  changed_.notify_all();
  const Digest digest = digest_of_code(*stage);
  if (planner_ && digest == code_digest_) return;
  planner_.reset();
  planner_ = spec_.backend->plan_children(*stage, spec_.place.device);
  code_digest_ = digest;
  ++code_version_;
}

void ProcessCore::drop_stage() {
  stage_.reset();
  queue_.clear();
  vacancy_due_.reset();
}

void ProcessCore::fail(const Order& order) {
  if (order.stage != stage_) return;
  failed_stages_.insert(stage_->plan.id);
  context_.report({.order = order, .failure = Failure::current()});
  drop_stage();
  changed_.notify_all();
}

void ProcessCore::complete_tasks(Lock& lock) {
  while (!stopping_) {
    admit_orders();
    report_threads();
    if (const std::shared_ptr<Work> work = queue_.next_to_complete(&Work::is_done)) {
      complete(lock, *work);
    } else if (vacancy_due_) {
      changed_.wait_until(lock, TimePoint(*vacancy_due_));
    } else {
      changed_.wait(lock);
    }
  }
}

void ProcessCore::complete(Lock& lock, Work& work) {
  std::vector<Block> pieces;
  for (auto& [position, piece] : std::exchange(work.outputs, {}))
    pieces.push_back(std::move(piece));
  Outcome outcome{work.order, {}};
  try {
    outcome.output =
        without_lock(lock, [&] { return spec_.backend->seal(*work.order.stage, pieces); });
  } catch (...) {
    return fail(work.order);
  }
  // The stage may have been dropped meanwhile.
  if (std::ranges::count(queue_, &work, &std::shared_ptr<Work>::get) == 0) return;
  outcome.output.tallies = std::move(work.tallies);
  outcome.usage.ended = work.last_piece_end.value_or(Clock::now());
  outcome.usage.input_bytes = work.input_bytes;
  outcome.completion = queue_.complete(work, clock_seconds(outcome.usage.ended));
  if (width_ > 1) {
    outcome.usage.idle_thread_seconds =
        std::max(outcome.completion.seconds - outcome.completion.thread_seconds / width_, 0.0);
  }
  context_.report(std::move(outcome));
  if (!inbox_.empty()) changed_.notify_all();
}

void ProcessCore::report_threads() {
  if (!queue_.empty() && planner_->width() != width_) {
    width_ = planner_->width();
    context_.report_vacancy(
        {stage_->plan.id, {.device = queue_.front()->task.device, .threads = width_}});
  }
  if (!vacancy_due_ || Clock::now() < *vacancy_due_) return;
  vacancy_due_.reset();
  if (queue_.oldest_with_items()) return;
  if (std::optional<Vacancy> vacancy = queue_.vacancy())
    context_.report_vacancy({stage_->plan.id, std::move(*vacancy)});
}

void ProcessCore::feed(Lock& lock, Feeder& feeder) {
  while (!stopping_) {
    admit_orders();
    try {
      if (!step(lock, feeder)) changed_.wait(lock);
    } catch (...) {
      // Only a stop gets this far, and the loop then ends.
      feeder.pieces.clear();
    }
  }
}

bool ProcessCore::step(Lock& lock, Feeder& feeder) {
  if (!feeder.pieces.empty() && feeder.pieces.front().work->order.stage != stage_) {
    without_lock(lock, [&] { feeder.runner->abandon(); });
    feeder.pieces.clear();
    return true;
  }
  const Role role = planner_ ? planner_->role_of(feeder.child) : Role::absent;
  if (feeder.pieces.empty() && role == Role::absent && feeder.runner) {
    without_lock(lock, [&] { feeder = {feeder.child}; });
    return true;
  }
  if (role != Role::absent && feeder.code_version != code_version_) {
    if (queue_.empty()) return false;
    load(lock, feeder);
    return true;
  }
  const std::shared_ptr<Work> work = role == Role::working ? queue_.oldest_with_items() : nullptr;
  if (work && (feeder.pieces.empty() || feeder.runner->works_ahead(planner_->width() == 1))) {
    start_piece(lock, feeder, work);
  } else if (!feeder.pieces.empty()) {
    finish_piece(lock, feeder);
  } else {
    return false;
  }
  return true;
}

void ProcessCore::load(Lock& lock, Feeder& feeder) {
  const std::shared_ptr<const Stage> stage = stage_;
  const std::uint64_t version = code_version_;
  const TimePoint start = Clock::now();
  try {
    if (!feeder.runner) feeder.runner = spec_.backend->make_runner(place_of(feeder.child));
    without_lock(lock, [&] { feeder.runner->load(*stage); });
  } catch (...) {
    if (version != code_version_ || stopping_) return;
    if (feeder.child > 0) {
      planner_->on_failed_load();
    } else if (!queue_.empty()) {
      fail(Order(queue_.front()->order));
    }
    return changed_.notify_all();
  }
  feeder.code_version = version;
  if (version != code_version_ || !planner_) return;
  planner_->on_loaded(feeder.child, seconds_between(start, Clock::now()));
  if (feeder.child == 0) queue_.restart_clock(clock_seconds(Clock::now()));
  changed_.notify_all();
}

ChildPlace ProcessCore::place_of(std::uint32_t child) {
  ChildPlace place = spec_.place;
  place.child = child;
  if (place.device.kind == DeviceKind::cpu) place.cores = planner_->cores_of(child);
  place.keep_alive = [this] {
    ++batches_finished_;
    const std::lock_guard lock(mutex_);
    if (stopping_) throw Error("the run has ended");
  };
  place.report_effort = [this, child](ChildPlanner::Effort effort) {
    const std::lock_guard lock(mutex_);
    if (!planner_ || !stage_) return;
    const auto roles = [&] { return std::pair(planner_->role_of(0), planner_->role_of(1)); };
    const auto before = roles();
    planner_->on_effort(child, effort);
    if (roles() != before) changed_.notify_all();
  };
  return place;
}

void ProcessCore::start_piece(Lock& lock, Feeder& feeder, const std::shared_ptr<Work>& work) {
  const std::shared_ptr<const Stage> stage = stage_;
  ItemRange range = work->unclaimed.front();
  const std::uint32_t width = planner_->width();
  const std::uint64_t share = work->unclaimed.piece_items(width > 1 ? 2 * width : 1);
  range.end = range.begin + feeder.runner->next_piece(*stage, std::min(range.size(), share));
  work->unclaimed.claim_until(range.end);
  ++work->running;
  ClaimedPiece& claimed = feeder.pieces.emplace_back(ClaimedPiece{work, range});
  try {
    const std::uint64_t bytes = without_lock(lock, [&] {
      TaskPiece piece{stage, range};
      read_batch(*stage->input, range, piece.items);
      spell_out(piece.items);
      claimed.rows = piece.items.rows();
      const std::uint64_t read_bytes = piece.items.bytes();
      feeder.runner->start(std::move(piece));
      return read_bytes;
    });
    work->input_bytes += bytes;
  } catch (...) {
    if (!stopping_) fail(work->order);
  }
}

void ProcessCore::finish_piece(Lock& lock, Feeder& feeder) {
  const ClaimedPiece piece = feeder.pieces.front();
  Work& work = *piece.work;
  PieceResult result;
  Block output;
  try {
    without_lock(lock, [&] {
      result = feeder.runner->finish();
      if (!result.output.columns.empty())
        output = work.order.stage->store().keep(std::move(result.output));
    });
    if (timing_) result.seconds = std::max(result.seconds, wait_out_emulation(lock, piece));
  } catch (...) {
    // Only this piece's items are suspects.
    Order order = work.order;
    order.task.range = piece.range;
    if (!stopping_) fail(order);
    return;
  }
  feeder.pieces.pop_front();
  ++batches_finished_;
  if (output) work.outputs.emplace(piece.range.begin, std::move(output));
  work.tallies.absorb(result.tallies);
  work.note_batch(piece.range, piece.rows, result.seconds);
  work.last_piece_end = Clock::now();
  --work.running;
  const bool falls_idle = width_ > 1 && feeder.pieces.empty() && !queue_.oldest_with_items();
  if (falls_idle && !vacancy_due_)
    vacancy_due_ = seconds_after(Clock::now(), vacancy_delay_seconds);
  if (falls_idle || work.is_done()) changed_.notify_all();
}

double ProcessCore::wait_out_emulation(Lock& lock, const ClaimedPiece& piece) {
  const Stage& stage = *piece.work->order.stage;
  const EmulatedTiming::Outcome outcome =
      timing_->enqueue({.ready_at = seconds_between(stage.first_job_start, piece.claimed),
                        .work = work_in(spec_.shape, piece.range, stage.input->shape().positions),
                        .items = piece.range.size()});
  const auto stops = [&] { return stopping_; };
  changed_.wait_until(lock, seconds_after(stage.first_job_start, outcome.at), stops);
  if (outcome.fault == EmulatedFault::error) throw DeviceFailure("emulated error");
  if (outcome.fault == EmulatedFault::hang) changed_.wait(lock, stops);
  return outcome.times.compute_seconds;
}

}  // namespace yoke::detail
