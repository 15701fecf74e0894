#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <memory>
#include <mutex>
#include <utility>

namespace yoke::detail {

/// The few values that were asked for last. Any thread may call.
template <class Key, class Value>
class RecentValues {
 public:
  std::shared_ptr<Value> get(const Key& key) {
    constexpr std::size_t most_values = 4;
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find(values_, key, &Entry::first);
    Entry entry = found != values_.end() ? *found : Entry(key, std::make_shared<Value>());
    if (found != values_.end()) values_.erase(found);
    if (values_.size() == most_values) values_.pop_front();
    return values_.emplace_back(std::move(entry)).second;
  }

 private:
  using Entry = std::pair<Key, std::shared_ptr<Value>>;
  std::mutex mutex_;
  std::deque<Entry> values_;
};

}  // namespace yoke::detail
