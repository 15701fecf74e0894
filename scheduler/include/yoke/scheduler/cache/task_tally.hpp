#pragma once

#include <cstdint>
#include <vector>

#include <yoke/scheduler/model/stream_tuner.hpp>
#include <yoke/scheduler/stage/task.hpp>

namespace yoke::detail {

/// Adds up the batches of one task on a cached input, for its completion.
class TaskTally {
 public:
  /// `resident` says whether the batch was in the device's memory already.
  void add(ItemRange range, std::uint64_t input_bytes, bool resident, const BatchTimes& times);

  std::uint64_t input_bytes() const { return input_bytes_; }

  /// `completion` has its seconds. `threads` ran the batches side by side.
  void report(std::uint64_t room_bytes, std::uint32_t threads, Completion& completion);

 private:
  std::vector<ItemRange> blocks_;
  std::uint64_t items_ = 0;
  std::uint64_t input_bytes_ = 0;
  std::uint64_t loaded_items_ = 0;
  double resident_seconds_ = 0;
};

}  // namespace yoke::detail
