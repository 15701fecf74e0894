#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <set>

namespace yoke::detail {

/// Estimates how many different hashes it has seen, to about 6%, from the smallest of them.
class DistinctCounter {
 public:
  void add(std::uint64_t hash) {
    if (hash < limit_) [[unlikely]]
      keep(hash);
  }

  double estimate() const {
    const auto kept = static_cast<double>(smallest_.size());
    return smallest_.size() < most_kept ? kept : (kept - 1) * 0x1p64 / static_cast<double>(limit_);
  }

 private:
  static constexpr std::size_t most_kept = 256;

  void keep(std::uint64_t hash) {
    smallest_.insert(hash);
    if (smallest_.size() > most_kept) smallest_.erase(std::prev(smallest_.end()));
    if (smallest_.size() == most_kept) limit_ = *smallest_.rbegin();
  }

  std::set<std::uint64_t> smallest_;
  std::uint64_t limit_ = UINT64_MAX;
};

}  // namespace yoke::detail
