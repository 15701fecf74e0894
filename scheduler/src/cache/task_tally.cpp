#include <algorithm>
#include <utility>

#include <yoke/scheduler/cache/task_tally.hpp>

namespace yoke::detail {

void TaskTally::add(ItemRange range, std::uint64_t input_bytes, bool resident,
                    const BatchTimes& times) {
  blocks_.push_back(range);
  items_ += range.size();
  input_bytes_ += input_bytes;
  resident_seconds_ += std::max(times.compute_seconds, times.download_seconds);
  if (!resident) loaded_items_ += range.size();
}

void TaskTally::report(std::uint64_t room_bytes, std::uint32_t threads, Completion& completion) {
  CacheCost& cost = completion.cache;
  cost.loaded_items = loaded_items_;
  if (loaded_items_ > 0) {
    cost.loading_seconds = std::max(completion.seconds - resident_seconds_ / threads, 0.0);
  }
  if (input_bytes_ > 0) {
    const double item_bytes = static_cast<double>(input_bytes_) / static_cast<double>(items_);
    cost.room_items = clamp_items(static_cast<double>(room_bytes) / item_bytes, 0, cost.room_items);
  }
  completion.blocks = std::move(blocks_);
}

}  // namespace yoke::detail
