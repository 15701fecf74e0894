#include "backends/cpu/cpu_device.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <numeric>
#include <vector>

#include <yoke/scheduler/device/task_queue.hpp>

#include "backends/cpu/accumulator.hpp"
#include "backends/cpu/batch_pacer.hpp"
#include "backends/cpu/host_setups.hpp"
#include "backends/cpu/team_executors.hpp"
#include "backends/cpu/thread_meter.hpp"
#include "base/nvtx.hpp"
#include "data/reading.hpp"
#include "device/batch_rules.hpp"
#include "device/threaded_device.hpp"
#include "store/device_store.hpp"

namespace yoke::detail {
namespace {

/// A batch, and the extents of its words, stay in a core's own cache.
constexpr std::uint64_t most_batch_bytes = std::uint64_t{256} << 10;
constexpr double batch_seconds = 0.02;
constexpr std::chrono::milliseconds loan_check_period{10};

/// An open segment: an accumulator for each thread that has worked on it.
struct Segment {
  explicit Segment(std::uint32_t threads) : accumulators(threads), keys(threads) {}

  std::vector<std::optional<Accumulator>> accumulators;
  /// Copied from the accumulators, to be read under the device's lock.
  std::vector<std::uint64_t> keys;
};

struct Work : DeviceTask {
  Order order;
  std::shared_ptr<Segment> segment;
  /// Accumulators that a thread has begun to seal.
  std::size_t seals_claimed = 0;
  /// What each batch of a transform made, by its first position, since a recall may drop some.
  std::map<std::uint64_t, SegmentOutput> by_batch{};
  std::optional<SegmentOutput> sealed{};
  CacheTally tally{};
};

TaskItems::Gaps gaps_of(const Stage& stage) {
  if (stage.output() != OutputKind::rows) return TaskItems::Gaps::returned;
  return stage.plan.faults.allows_backups ? TaskItems::Gaps::returned_with_later_items
                                          : TaskItems::Gaps::kept;
}

struct ThreadMemory {
  HostBatch batch = HostBatch();
  Workspace workspace;
  /// Whether it has grown to sort, and should be freed for other work.
  bool sorted = false;
};

/// Threads take batches from the oldest task that has any left, so none waits for a task to end.
/// When they find none, the master is told.
class CpuCore final : public DeviceCore {
  using Lock = std::unique_lock<std::mutex>;

 public:
  CpuCore(std::uint32_t threads, std::uint64_t memory_bytes, std::shared_ptr<const CoreLoans> loans,
          DeviceContext context)
      : DeviceCore(std::move(context)),
        threads_(threads),
        memory_bytes_(memory_bytes),
        loans_(std::move(loans)) {
    for (std::uint32_t thread = 0; thread < threads; ++thread)
      watches_.emplace_back(batches_finished_);
  }

  void interrupt() override {
    for (BatchWatch& watch : watches_) watch.interrupt();
  }

  std::uint64_t check_in() override {
    std::uint64_t positions = 0;
    for (BatchWatch& watch : watches_) positions = std::max(positions, watch.check_in());
    return positions;
  }

  bool needs_one_thread(const Order& order) const override {
    return order.stage == stage_ && state_ && !team_ && active_threads_ == threads_ &&
           order.task.range.size() == 1;
  }

  void serve(std::uint32_t thread) override {
    ThreadMemory memory;
    bool has_stepped = false;
    Lock lock(mutex_);
    while (!stopping_) {
      const bool had_orders = !inbox_.empty();
      admit_orders();
      // A step that lost to its backup may outlast its stage. Neither `setup` nor blocking code may
      // overlap it.
      if (meter_.busy() > 0 && stage_ && (!state_ || stage_->plan.job.needs.blocking)) {
        changed_.wait(lock);
        continue;
      }
      // Existing code may keep its own state by thread, so one thread does all of its calls.
      if (thread == 0 && !queue_.empty() && !state_) {
        set_up(lock);
        continue;
      }
      if (!queue_.empty() && is_lent(thread)) {
        // Another thread must seal and report a task that its last step ended, and take an order
        // that woke only this one.
        if (std::exchange(has_stepped, false) || had_orders) changed_.notify_all();
        changed_.wait_for(lock, loan_check_period);
        continue;
      }
      const std::shared_ptr<Work> work = state_ && thread < active_threads_ ? next_work() : nullptr;
      if (!work) {
        if (inbox_.empty() || is_occupied()) wait_for_work(lock, thread);
        continue;
      }
      begin_step();
      const JobCodeScope job_code(stage_->plan.faults.label);
      try {
        ++work->running;
        if (team_) {
          step_team(lock, *work);
        } else if (!work->unclaimed.empty()) {
          map_batch(lock, *work, thread, memory);
        } else {
          seal_accumulator(lock, *work);
        }
        --work->running;
      } catch (...) {
        if (!lock.owns_lock()) lock.lock();
        fail(work->order);
      }
      meter_.end_step();
      has_stepped = true;
      if (work->order.stage != stage_) changed_.notify_all();
    }
  }

 private:
  /// The first thread never is, so that the device finishes what it has been given.
  bool is_lent(std::uint32_t thread) const {
    return thread > 0 && thread + loans_->cores() >= threads_;
  }

  bool is_occupied() const { return !queue_.empty() || open_segment_; }

  void begin_step() {
    meter_.begin_step();
    if (meter_.busy() >= active_threads_) meter_.forget_vacancy();
    // This thread may have been the only one that waited for the vacancy's time.
    if (meter_.awaits_vacancy()) changed_.notify_one();
  }

  void wait_for_work(Lock& lock, std::uint32_t thread) {
    if (queue_.empty() || !state_ || team_) meter_.forget_vacancy();
    const std::optional<TimePoint> due =
        thread < active_threads_ ? meter_.vacancy_due() : std::nullopt;
    if (!due) return changed_.wait(lock);
    if (Clock::now() < *due) return void(changed_.wait_until(lock, *due));
    meter_.forget_vacancy();
    if (std::optional<Vacancy> vacancy = queue_.vacancy())
      context_.report_vacancy({stage_->plan.id, std::move(*vacancy)});
  }

  void admit_orders() {
    if (stage_ && stage_->ended) drop_stage();
    for (const DatasetId dataset : std::exchange(dropped_, {})) cache_.drop(dataset);
    evicted_.clear();  // its blocks are on the host as it is
    std::set<const Stage*> blocked;
    for (const Order& order : std::exchange(inbox_, {})) {
      if (is_void(order)) continue;
      if (blocked.contains(order.stage.get()) || (order.stage != stage_ && is_occupied())) {
        blocked.insert(inbox_.emplace_back(order).stage.get());
        continue;
      }
      try {
        if (order.stage != stage_) begin_stage(order.stage);
      } catch (...) {
        fail(order);
        continue;
      }
      if (!open_segment_) open_segment_ = std::make_shared<Segment>(threads_);
      queue_.add(
          {{order.task, clock_seconds(order.arrived), gaps_of(*stage_)}, order, open_segment_});
      if (order.task.seal) open_segment_.reset();
    }
  }

  void begin_stage(const std::shared_ptr<const Stage>& stage) {
    drop_stage();
    stage_ = stage;
    changed_.notify_all();  // its first order may have waited, and others have gone back to sleep
    ready_stage_ = StageId{};
    active_threads_ = stage->plan.job.needs.blocking ? 1 : threads_;
    peak_batch_bytes_ = 0;
    team_ = team_executors_.open(*stage);
    if (team_) return begin_team();
    const std::uint64_t room = stage->require_memory(memory_bytes_);
    BatchLimits limits = batch_limits_of(*stage);
    limits.most_bytes = std::min(host_batch_bytes(*stage, most_batch_bytes), room / 2 / threads_);
    limits.target_seconds = std::max(limits.target_seconds, batch_seconds);
    pacer_ = BatchPacer(limits);
    const std::uint64_t others = stage->others_bytes(memory_bytes_);
    cache_.begin_stage(
        stage->plan.job.key, stage->plan.input.cache,
        std::min(room - limits.most_bytes * threads_ + others, context_.host_cache->limit_bytes()));
    stage_bytes_ = memory_bytes_ - others - room;
    HostSetups::require_cpu_code(*stage);
    if (stage->type.set_up_cpu == nullptr) be_ready(nullptr);
  }

  void be_ready(std::shared_ptr<void> state) {
    state_ = std::move(state);
    ++batches_finished_;
    ready_stage_ = stage_->plan.id;
  }

  /// Thread 0 does one batch at a time, with helpers in place of the device's other threads.
  void begin_team() {
    cache_.begin_stage(stage_->plan.job.key, {}, stage_->others_bytes(memory_bytes_));
    stage_bytes_ = 0;
    be_ready(nullptr);
  }

  void step_team(Lock& lock, Work& work) {
    const std::shared_ptr<StageExecutor> team = team_;
    const SegmentId segment = work.task.segment;
    if (work.unclaimed.empty()) {
      work.seals_claimed = threads_;
      lock.unlock();
      SegmentOutput output = team->seal(segment);
      lock.lock();
      work.sealed = std::move(output);
      return;
    }
    ItemRange range = work.unclaimed.front();
    range.end = range.begin + team->cut(segment, range).value().items;
    work.unclaimed.claim_until(range.end);
    lock.unlock();
    const BatchWatch::Scope watched(watches_.front(), work.order.stage, range, {});
    const NvtxScope scope([&] { return batch_name(*work.order.stage, range); });
    const JobCodeScope job_code(work.order.stage->plan.faults.label, range);
    team->start(LaneId{}, {segment, range, Clock::now()});
    lock.lock();
    ++batches_finished_;
    if (team == team_) peak_batch_bytes_ = team->peak_bytes().value_or(0);
  }

  void set_up(Lock& lock) {
    const Order order = queue_.front()->order;
    const CpuDevice device{active_threads_};
    const JobCodeScope job_code(order.stage->plan.faults.label);
    lock.unlock();
    try {
      std::shared_ptr<void> state = setups_.state_for(*order.stage, device);
      lock.lock();
      if (order.stage != stage_) return;
      be_ready(std::move(state));
      queue_.restart_clock(clock_seconds(Clock::now()));
      changed_.notify_all();
    } catch (...) {
      lock.lock();
      fail(order);
    }
  }

  void drop_stage() {
    team_.reset();
    stage_.reset();
    state_.reset();
    open_segment_.reset();
    queue_.clear();
  }

  /// Call inside a catch block.
  void fail(const Order& order) {
    if (order.stage != stage_) return;
    failed_stages_.insert(stage_->plan.id);
    context_.report(
        {.order = order, .failure = Failure::current(), .was_set_up = state_.has_value()});
    drop_stage();
  }

  /// Reports the tasks that are done, and finds one with a step to take.
  std::shared_ptr<Work> next_work() {
    for (const std::shared_ptr<Work>& work : queue_) {
      if (work->order.is_recalled()) work->unclaimed.recall();
    }
    // Only a task that is next to complete can seal: until then, earlier ones may be adding to its
    // segment.
    const auto has_more_to_seal = [&](const Work& work) {
      return work.task.seal && work.seals_claimed < threads_;
    };
    const auto can_go_on = [&](const Work& work) {
      return work.is_done() || (work.seals_claimed > 0 && has_more_to_seal(work));
    };
    while (const std::shared_ptr<Work> work = queue_.next_to_complete(can_go_on)) {
      if (has_more_to_seal(*work)) return work;
      complete(*work);
    }
    return queue_.oldest_with_items();
  }

  ItemRange claim_batch(Work& work) const {
    const std::uint64_t pieces =
        stage_->output() == OutputKind::runs ? active_threads_ : batches_per_task(active_threads_);
    const ItemRange lowest = work.unclaimed.front();
    const std::uint64_t items =
        std::min(pacer_.sizer().next(lowest.size()), work.unclaimed.piece_items(pieces));
    const ItemRange range =
        cache_.next_batch(stage_->plan.input.cache, lowest, items, pacer_.sizer());
    work.unclaimed.claim_until(range.end);
    return range;
  }

  void map_batch(Lock& lock, Work& work, std::uint32_t thread, ThreadMemory& memory) {
    const Stage& stage = *work.order.stage;
    const ItemRange range = claim_batch(work);
    const auto cached = std::static_pointer_cast<const HostBlock>(
        cache_.find(stage.plan.input.cache, range, stage.type.map_batch_on_cpu != nullptr)
            .resident);
    const std::shared_ptr<void> state = *state_;
    const BatchPacer::Epoch epoch = pacer_.epoch();
    BatchWatch& watch = watches_[thread];
    const BatchWatch::Scope watched(watch, work.order.stage, range, pacer_.pace_for(range.size()));
    lock.unlock();
    const bool sorts =
        stage.output() == OutputKind::runs || partitions_of(stage.plan.step) != nullptr;
    if (memory.sorted && !sorts) memory = {};
    memory.sorted = sorts;

    const NvtxScope scope([&] { return batch_name(stage, range); });
    const JobCodeScope job_code(stage.plan.faults.label, range);
    const TimePoint start = Clock::now();
    if (!cached) {
      read_batch(*stage.input, range, memory.batch);
      prepare_for_cpu(stage, memory.batch);
    }
    const HostBatch& batch = cached ? cached->batch() : memory.batch;
    const TimePoint read = Clock::now();
    std::optional<Accumulator>& accumulator = work.segment->accumulators[thread];
    if (!accumulator) accumulator.emplace(stage);
    memory.workspace.state = state.get();
    memory.workspace.watch = &watch;
    const std::uint64_t output_bytes = accumulator->fold(batch, memory.workspace);
    const TimePoint end = Clock::now();

    lock.lock();
    ++batches_finished_;
    work.segment->keys[thread] = accumulator->keys();
    if (work.order.stage != stage_) return;
    if (stage.plan.maps() && stage.output() == OutputKind::rows)
      work.by_batch.emplace(range.begin, accumulator->take_output());
    const ItemRange rest = watch.rest();
    if (!rest.empty()) {
      work.unclaimed.put_back(rest);
      changed_.notify_all();
    }
    work.note_batch({range.begin, rest.begin}, batch.rows(), seconds_between(start, end));
    // The extents of text do not count: the limit leaves room for them.
    const std::uint64_t weight =
        batch.places_are_bytes ? batch.columns.front().data.size() : batch.bytes();
    pacer_.observe({epoch, range.size(), batch.rows(),
                    host_batch_weight(stage, weight, output_bytes), seconds_between(start, end),
                    seconds_between(read, end), !rest.empty()});
    peak_batch_bytes_ = std::max(peak_batch_bytes_, batch.bytes());
    if (!stage.plan.is_cached()) return;
    work.tally.add({range.begin, rest.begin}, {batch.bytes(),
                                               cached ? Found::on_device : Found::at_source,
                                               {.compute_seconds = seconds_between(read, end)}});
    if (!cached && rest.empty()) keep(lock, work, range, batch);
  }

  void keep(Lock& lock, const Work& work, ItemRange range, const HostBatch& batch) {
    if (!cache_.make_room(batch.bytes())) return;
    std::optional<Reservation> memory = Reservation::of(*context_.host_cache, batch.bytes());
    if (!memory) return cache_.stop_growing();
    lock.unlock();
    auto block = std::make_shared<HostBlock>(batch.copy(), std::move(*memory));
    lock.lock();
    if (work.order.stage == stage_) cache_.keep(stage_->plan.input.cache, range, std::move(block));
  }

  void seal_accumulator(Lock& lock, Work& work) {
    std::vector<std::optional<Accumulator>>& all = work.segment->accumulators;
    while (work.seals_claimed < threads_ && !all[work.seals_claimed]) ++work.seals_claimed;
    if (work.seals_claimed == threads_) return;
    std::optional<Accumulator>& accumulator = all[work.seals_claimed++];
    // Hash tables take long enough to be worth another thread each.
    if (accumulator->keys() > 0) changed_.notify_one();
    lock.unlock();
    SegmentOutput output = std::move(*accumulator).seal();
    lock.lock();
    while (work.sealed) {
      SegmentOutput other = *std::exchange(work.sealed, std::nullopt);
      lock.unlock();
      output.absorb(std::move(other), work.order.stage->type.reducer);
      lock.lock();
    }
    work.sealed = std::move(output);
    ++batches_finished_;
  }

  void complete(Work& work) {
    const TimePoint now = Clock::now();
    const std::uint64_t keys = std::reduce(work.segment->keys.begin(), work.segment->keys.end());
    const StagePlan& plan = stage_->plan;
    Outcome outcome{work.order, queue_.complete(work, clock_seconds(now))};
    outcome.completion.seal_seconds = seal_seconds(stage_->type, plan.step, keys);
    outcome.output = std::move(work.sealed).value_or(SegmentOutput{});
    const std::uint64_t end = work.unclaimed.end();
    for (auto& [position, output] : work.by_batch) {
      if (position < end) outcome.output.absorb(std::move(output), stage_->type.reducer);
    }
    outcome.usage.ended = now;
    outcome.usage.peak_memory_bytes =
        stage_bytes_ + cache_.resident_bytes() + peak_batch_bytes_ * active_threads_;
    // A thread that is lent reads for a GPU, and those of a team are not counted.
    const double busy_seconds =
        meter_.take_busy_seconds(now) / (threads_ - std::min(loans_->cores(), threads_ - 1));
    if (team_) {
      team_->add_usage(outcome.usage);
    } else {
      outcome.usage.idle_thread_seconds = std::max(outcome.completion.seconds - busy_seconds, 0.0);
    }
    if (plan.is_cached()) {
      work.tally.report(cache_.room_for(plan.input.cache), active_threads_, outcome.completion,
                        outcome.usage);
      std::erase_if(outcome.completion.blocks, [&](ItemRange block) { return block.begin >= end; });
    }
    context_.report(std::move(outcome));
  }

  const std::uint32_t threads_;
  const std::uint64_t memory_bytes_;
  const std::shared_ptr<const CoreLoans> loans_;
  DeviceStore cache_;
  /// These two are thread 0's alone.
  HostSetups setups_;
  TeamExecutors team_executors_{threads_, memory_bytes_};
  std::shared_ptr<const Stage> stage_;
  /// Null unless the stage is of a kind that TeamExecutors opens.
  std::shared_ptr<StageExecutor> team_;
  /// Unset until the stage is set up. Null inside for a job with no state.
  std::optional<std::shared_ptr<void>> state_;
  std::uint32_t active_threads_ = 0;
  ThreadMeter meter_;
  std::uint64_t stage_bytes_ = 0;
  std::uint64_t peak_batch_bytes_ = 0;
  BatchPacer pacer_{{}};
  /// By thread.
  std::deque<BatchWatch> watches_;
  std::shared_ptr<Segment> open_segment_;
  TaskQueue<Work> queue_;
};

}  // namespace

std::unique_ptr<Device> make_cpu_device(std::uint32_t threads, std::uint64_t memory_bytes,
                                        std::shared_ptr<const CoreLoans> loans,
                                        DeviceContext context) {
  return std::make_unique<ThreadedDevice>(
      std::make_shared<CpuCore>(threads, memory_bytes, std::move(loans), std::move(context)),
      threads);
}

}  // namespace yoke::detail
