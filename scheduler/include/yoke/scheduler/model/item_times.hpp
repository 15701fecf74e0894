#pragma once

#include <cstdint>
#include <vector>

#include <yoke/scheduler/stage/task.hpp>

namespace yoke::detail {

/// What each item of a small stage took a thread, as cost hints for the next job of its name.
class ItemTimes {
 public:
  static constexpr std::uint64_t most_items = 16384;

  explicit ItemTimes(std::uint64_t items) : items_(items) {}

  void observe(const LongBatch& batch);
  /// By item. Empty unless some were far dearer than the mean.
  std::vector<float> uneven_seconds() const;

 private:
  std::uint64_t items_;
  std::vector<float> seconds_;
};

}  // namespace yoke::detail
