#include "stragglers.hpp"

#include <cmath>
#include <optional>
#include <queue>

#include "forecast.hpp"

namespace yoke::detail {
namespace {

/// A backup must promise to save this share of the wait, since predictions err.
constexpr double least_gain_share = 0.1;
/// Items that are slow everywhere must not draw in device after device.
constexpr std::size_t most_attempts = 3;
/// Bounds the master's pause. The next review goes on from there.
constexpr std::size_t most_per_review = 64;
/// What makes a task late may be one dear item, and dearer than any before it.
constexpr double unevenness_margin = 3;
/// Where most of the threads are done, an item is the likelier cause. And a backup commits
/// in pieces, of which the first costs the late task all its progress.
constexpr double unevenness_margin_near_end = 10;
/// That is no reason to wait for a device that takes this many times as long over any item.
constexpr double far_slower_ratio = 2;

struct Candidate {
  double seconds_left = 0;
  DeviceId device{};
  /// In the device's queue: the segment's last task.
  std::size_t place = 0;

  bool operator<(const Candidate& other) const { return seconds_left < other.seconds_left; }
};

/// The last trusted segment, of those that complete in order, that ends among the first `tasks` of
/// the device's queue.
std::optional<Candidate> last_segment(const StageView& stage, DeviceId id, std::size_t tasks) {
  const DeviceView& device = stage[id];
  for (; tasks > 0; --tasks) {
    const QueuedTask& queued = device.queue[tasks - 1];
    if (queued.task.seal && !queued.written_off && !queued.task.may_overtake) {
      return Candidate{stage.seconds_until(device, tasks - 1), id, tasks - 1};
    }
  }
  return std::nullopt;
}

/// What a backup on `other` may need beyond its forecast.
double dear_item_seconds(const StageView& stage, const DeviceView& late, const QueuedTask& queued,
                         const DeviceView& other) {
  const auto work = static_cast<double>(late.thread_items());
  if (stage.least_serial_seconds(late, work) > far_slower_ratio * other.serial_seconds(work))
    return 0;
  const bool is_nearly_done =
      2 * late.idle_threads() > late.threads &&
      (!queued.task.may_overtake || queued.task.range.size() > late.thread_items());
  return (is_nearly_done ? unevenness_margin_near_end : unevenness_margin) *
         stage.unevenness_seconds(other);
}

}  // namespace

std::vector<SegmentId> find_stragglers(const StageView& stage, const Ledger& ledger) {
  std::priority_queue<Candidate> candidates;
  for (std::uint32_t i = 0; i < stage.devices.size(); ++i) {
    // A prediction alone is no reason: the device must have been silent for a while too.
    if (stage.now - stage.devices[i].since <= stage.grace_seconds) continue;
    const auto last = last_segment(stage, DeviceId{i}, stage.devices[i].queue.size());
    if (last && last->seconds_left > stage.grace_seconds) candidates.push(*last);
    const DeviceView& device = stage.devices[i];
    for (std::size_t place = 0; place < device.queue.size(); ++place) {
      if (!device.queue[place].task.may_overtake || device.queue[place].written_off) continue;
      const double seconds_left = stage.seconds_until(device, place);
      if (seconds_left > stage.grace_seconds) candidates.push({seconds_left, DeviceId{i}, place});
    }
  }
  if (candidates.empty()) return {};

  // The stage ends with the latest segment, so an earlier one matters only once that has moved.
  Forecast others(stage, true);
  std::vector<SegmentId> chosen;
  double work = 0;
  double items = 0;
  while (!candidates.empty() && chosen.size() < most_per_review) {
    const Candidate latest = candidates.top();
    candidates.pop();
    const DeviceView& device = stage[latest.device];
    const QueuedTask& last = device.queue[latest.place];
    work += last.segment_work;
    items += static_cast<double>(ledger.segment(last.task.segment).items);
    others.exclude(latest.device);
    const double redo_seconds = others.seconds_for(work, work / items) + device.seal_seconds +
                                stage.grace_seconds / 2 +
                                dear_item_seconds(stage, device, last, stage[others.quickest()]);
    if (!(redo_seconds < (1 - least_gain_share) * latest.seconds_left) ||
        ledger.rivals_of(last.task.segment).size() + 1 >= most_attempts) {
      break;
    }
    chosen.push_back(last.task.segment);
    if (last.task.may_overtake) continue;
    if (const auto before = last_segment(stage, latest.device, latest.place)) {
      candidates.push(*before);
    }
  }
  return chosen;
}

}  // namespace yoke::detail
