#include "shuffle/run_store.hpp"

#include <utility>

namespace yoke::detail {

void RunStore::put(DatasetId dataset, RunId run, Slice slice, CutRange range) {
  const std::lock_guard lock(mutex_);
  held_[dataset].emplace(run, Held{std::move(slice), std::move(range)});
}

void RunStore::put(DatasetId dataset, RunId run, std::shared_ptr<const DeviceRun> whole) {
  const std::lock_guard lock(mutex_);
  on_devices_[dataset].emplace(run, std::move(whole));
}

std::shared_ptr<const DeviceRun> RunStore::find_on_device(DatasetId dataset, RunId run) const {
  const std::lock_guard lock(mutex_);
  const auto runs = on_devices_.find(dataset);
  if (runs == on_devices_.end()) return nullptr;
  const auto found = runs->second.find(run);
  return found != runs->second.end() ? found->second : nullptr;
}

void RunStore::drop(DatasetId dataset) {
  std::unique_lock lock(mutex_);
  const auto dropped = std::pair(held_.extract(dataset), on_devices_.extract(dataset));
  lock.unlock();
}

void RunStore::clear() {
  std::unique_lock lock(mutex_);
  const auto dropped = std::pair(std::exchange(held_, {}), std::exchange(on_devices_, {}));
  lock.unlock();
}

std::optional<Slice> RunStore::find(DatasetId dataset, RunId run, const CutRange& range) const {
  if (const auto on_device = find_on_device(dataset, run)) return on_device->within(range);
  std::unique_lock lock(mutex_);
  const auto runs = held_.find(dataset);
  if (runs == held_.end()) return std::nullopt;
  const auto found = runs->second.find(run);
  if (found == runs->second.end()) return std::nullopt;
  const Held& held = found->second;
  if (range.begin < held.range.begin || held.range.end < range.end) return std::nullopt;
  const Slice whole = held.slice;
  lock.unlock();  // the search may have to read the disk
  return whole.within(range);
}

}  // namespace yoke::detail
