#pragma once

// What the scheduler knows of a stage: completions, and nothing of what a device really is.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include <yoke/scheduler/model/cost_hints.hpp>
#include <yoke/scheduler/model/speed_model.hpp>
#include <yoke/scheduler/stage/task.hpp>

namespace yoke::detail {

/// A task whose items have all started. It holds no later task up, and takes as long as its slowest
/// item.
struct Started {
  /// Those that are still on it.
  std::uint64_t threads = 1;
  double since = 0;
};

struct QueuedTask {
  Task task{};
  double work = 0;
  /// That of the earlier tasks in its segment too.
  double segment_work = 0;
  /// Whether it is the last of the tasks that were decided together.
  bool ends_run = false;
  /// Whether its items come from another site.
  bool shipped = false;
  /// Whether others have been given its items.
  bool written_off = false;
  bool recalled = false;
  std::optional<Started> started{};
};

struct DeviceView {
  bool usable = true;
  /// False while another job has the device.
  bool granted = true;
  /// The smallest task that occupies every thread of the device.
  std::uint64_t least_items = 1;
  /// As in StageDevice.
  std::uint32_t threads = 0;
  SpeedModel speed;
  double seal_seconds = 0;
  /// All that the device was ever given in this stage.
  std::uint64_t assigned_items = 0;
  /// Those that have `started` are running, and so is the first of the others.
  std::vector<QueuedTask> queue;
  /// When that began or, with none, when the last one ended.
  double since = 0;
  /// Doubles with each task in a row that it returns whole, so that recalls cannot starve it.
  double patience = 1;

  std::uint64_t queued_items() const;
  std::optional<Task> find_task(TaskId id) const;
  /// Whether it has a task with items that may not have started.
  bool has_backlog() const;
  std::uint64_t idle_threads() const;
  /// The smallest task that occupies one thread.
  std::uint64_t thread_items() const { return least_items / std::max(threads, 1U); }
  /// What `work` takes one thread, or a device with none. Zero while its speed is unknown.
  double serial_seconds(double work) const;
  /// A device gets nothing new until it has finished the tasks that were written off.
  bool is_sound() const;
  bool takes_work() const { return granted && is_sound(); }
};

/// The items that a device would be given next.
struct Offer {
  /// A task is the start of this.
  ItemRange range;
  /// What ItemCosts has learned of that place.
  double cost = 1;
  /// Whether it is for one idle thread. The policy only takes or leaves it.
  bool is_single = false;
};

/// A batch took a thread of `device` so much longer than was foretold.
struct Overrun {
  DeviceId device{};
  double seconds = 0;
};

/// Whether a stage's items are long ones, which a device with threads takes singly.
enum class ItemLength : std::uint8_t {
  /// Only once they have been timed so.
  measured,
  /// A few items are taken to be long until they have been timed.
  long_until_measured,
  /// Whatever they take, so that each commits as soon as it is done.
  always_long,
};

struct StageView {
  std::vector<DeviceView> devices;
  std::size_t usable_devices = 0;
  std::size_t busy_devices = 0;
  /// Of the usable devices.
  std::uint64_t threads = 0;
  std::uint64_t total_items = 0;
  std::uint64_t pending_items = 0;
  std::shared_ptr<const CostHints> hints;
  /// Whether a late task can be run again elsewhere.
  bool backups = false;
  ItemLength item_length = ItemLength::measured;
  /// A completion that is less late than this may only be on its way.
  double grace_seconds = 0;
  /// The worst that the items have shown of their unevenness.
  Overrun overrun;

  double started = 0;
  double now = 0;
  /// When the pending items will be done, if each goes to the device that finishes it first.
  /// Infinite while no device that takes work has a known speed.
  double end = 0;
  /// Of the devices that take work.
  double total_speed = 0;
  DeviceId fastest{};
  /// The one that takes least time over a single item.
  DeviceId quickest{};
  /// For the device that the policy is asked about.
  Offer offer;

  const DeviceView& operator[](DeviceId device) const { return devices[index_of(device)]; }

  /// Of the first `items` on offer, or of all if there are fewer.
  double work_of(std::uint64_t items) const;
  /// How many of those on offer add up to `work`.
  double items_in(double work) const;

  /// How much longer than foretold an item may take `device`, by the worst so far on any.
  double unevenness_seconds(const DeviceView& device) const;
  /// That, in items of the mean cost. Zero while its speed is unknown.
  double unevenness(const DeviceView& device) const;
  /// As DeviceView::serial_seconds, if the device has only had bad luck with its items.
  double least_serial_seconds(const DeviceView& device, double work) const;

  /// What `queued` would take, were `device` to start it now. Zero while its speed is unknown.
  static double seconds_for(const DeviceView& device, const QueuedTask& queued);
  /// When the task that `device` is running will have taken several times what was predicted.
  double late_at(const DeviceView& device) const;
  /// Whether that is so long ago, at `time`, that nobody should wait for the device.
  bool is_stuck(const DeviceView& device, double time) const;
  /// The predicted time until `device` has finished the task at `place` in its queue. A task that
  /// is overdue is expected to need as long again as it is late, and those behind it to be as slow.
  double seconds_until(const DeviceView& device, std::size_t place) const;
  /// Until it has finished all, if its threads could share them evenly.
  double backlog_seconds(const DeviceView& device) const;
};

}  // namespace yoke::detail
