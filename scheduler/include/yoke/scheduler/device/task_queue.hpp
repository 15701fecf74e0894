#pragma once

// The rules for recalls, timing and reporting that every device follows, real or simulated.

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <yoke/scheduler/device/task_items.hpp>

namespace yoke::detail {

/// A task on a device. Times are in seconds from any fixed moment.
struct DeviceTask {
  DeviceTask(const Task& given, double now, TaskItems::Gaps gaps)
      : task(given), arrived(now), unclaimed(given.range, gaps) {}

  Task task;
  double arrived;
  TaskItems unclaimed;
  /// Its batches, and any other work for it, that have begun and not ended.
  std::uint32_t running = 0;
  /// As in Completion.
  double thread_seconds = 0;
  std::vector<LongBatch> long_batches{};
  /// As in Vacancy.
  double overrun_seconds = 0;
  std::uint64_t finished_items = 0;

  bool is_done() const { return unclaimed.empty() && running == 0; }

  /// One of a device's threads took `seconds` over the `rows` items in `range`.
  void note_batch(ItemRange range, std::uint64_t rows, double seconds) {
    if (finished_items > 0) {
      const double share = static_cast<double>(range.size()) / static_cast<double>(finished_items);
      overrun_seconds = std::max(overrun_seconds, seconds - share * thread_seconds);
    }
    finished_items += range.size();
    thread_seconds += seconds;
    if (rows > 0 && seconds >= long_item_seconds * static_cast<double>(rows))
      long_batches.push_back({range, seconds});
  }
};

/// One stage's tasks on one device. A later one may start while an earlier one is still running.
/// They complete in the order given, but for those that may overtake.
template <std::derived_from<DeviceTask> Work>
class TaskQueue {
 public:
  /// Shared, since a batch may outlast the queue.
  using WorkPtr = std::shared_ptr<Work>;

  bool empty() const { return tasks_.empty(); }
  auto begin() const { return tasks_.begin(); }
  auto end() const { return tasks_.end(); }
  const WorkPtr& front() const { return tasks_.front(); }

  Work& add(Work work) { return *tasks_.emplace_back(std::make_shared<Work>(std::move(work))); }
  void clear() { tasks_.clear(); }

  /// The task that the next batch comes from, or null.
  WorkPtr oldest_with_items() const {
    const auto found =
        std::ranges::find_if(tasks_, [](const WorkPtr& work) { return !work->unclaimed.empty(); });
    return found != tasks_.end() ? *found : nullptr;
  }

  /// No time before `now` counts for any task. Setting a stage up is not the device's speed.
  void restart_clock(double now) { last_end_ = std::max(last_end_, now); }
  double last_end() const { return last_end_; }

  /// The oldest task that may complete before the others and passes `is_ready`, or null.
  WorkPtr next_to_complete(std::predicate<const Work&> auto is_ready) const {
    const auto found = std::ranges::find_if(tasks_, [&](const WorkPtr& work) {
      return (work == tasks_.front() || work->task.may_overtake) && std::invoke(is_ready, *work);
    });
    return found != tasks_.end() ? *found : nullptr;
  }

  /// Removes a task that is next to complete, is done, and whose last batch ended at `ended`.
  Completion complete(Work& work, double ended) {
    const double started = std::max(tasks_.front()->arrived, last_end_);
    last_end_ = std::max(started, ended);
    Completion completion{work.task.id, work.task.device, last_end_ - started};
    work.unclaimed.report(completion);
    completion.thread_seconds = work.thread_seconds;
    completion.long_batches = std::move(work.long_batches);
    tasks_.erase(std::ranges::find(tasks_, &work, &WorkPtr::get));
    return completion;
  }
  Completion complete_first(double ended) { return complete(*tasks_.front(), ended); }

  /// For when no item is unclaimed. Nothing if the master can tell from the tasks' sizes which
  /// threads are idle, or has no decision to make.
  std::optional<Vacancy> vacancy() const {
    const auto is_news = [](const WorkPtr& work) {
      return work->task.urgent && work->running < work->task.range.size();
    };
    if (std::ranges::none_of(tasks_, is_news)) return std::nullopt;
    Vacancy vacancy{tasks_.front()->task.device};
    for (const WorkPtr& work : tasks_) {
      vacancy.tasks.push_back({work->task.id, work->running});
      vacancy.overrun_seconds = std::max(vacancy.overrun_seconds, work->overrun_seconds);
    }
    return vacancy;
  }

 private:
  std::deque<WorkPtr> tasks_;
  double last_end_ = 0;
};

/// Threads leave an even task at nearly the same time, so a Vacancy waits until one has idled so
/// long.
inline constexpr double vacancy_delay_seconds = 2e-3;

/// What a rank knows when one of its devices completes a task.
struct CompletionContext {
  bool was_recalled = false;
  /// Other stages are open on the rank, and one may be waiting for the device.
  bool is_shared = false;
  bool is_rank_idle = false;
  /// As in Completion.
  double seconds = 0;
};

/// If not, the completion waits for one that is, or for the rank's next tick, to share a message.
constexpr bool is_reported_at_once(const Task& task, CompletionContext context) {
  return task.urgent || context.seconds > task.slow_seconds || context.was_recalled ||
         context.is_shared || context.is_rank_idle;
}

}  // namespace yoke::detail
