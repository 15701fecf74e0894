#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "shuffle/runs.hpp"

namespace yoke::detail {

/// The runs that one rank made, and the slices of others' runs that it fetched early. Any thread
/// may call.
class RunStore {
 public:
  /// `slice` has all of the run's rows in `range`.
  void put(DatasetId dataset, RunId run, Slice slice,
           CutRange range = {{}, {.kind = Cut::past_all}});
  void put(DatasetId dataset, RunId run, std::shared_ptr<const DeviceRun> whole);
  void drop(DatasetId dataset);
  void clear();

  /// Nothing unless all the run's rows in `range` are here. Blocks while they are downloaded.
  std::optional<Slice> find(DatasetId dataset, RunId run, const CutRange& range) const;
  /// As RunReader::find_on_device().
  std::shared_ptr<const DeviceRun> find_on_device(DatasetId dataset, RunId run) const;

 private:
  struct Held {
    Slice slice;
    CutRange range;
  };

  mutable std::mutex mutex_;
  std::map<DatasetId, std::map<RunId, Held>> held_;
  std::map<DatasetId, std::map<RunId, std::shared_ptr<const DeviceRun>>> on_devices_;
};

}  // namespace yoke::detail
