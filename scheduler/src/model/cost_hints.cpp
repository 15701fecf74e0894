#include <algorithm>

#include <yoke/scheduler/model/cost_hints.hpp>

namespace yoke::detail {
namespace {

constexpr std::uint64_t most_buckets = std::uint64_t{1} << 16;
constexpr std::uint64_t most_samples_per_bucket = 16;
/// Of the mean: no item is free, whatever the hint says.
constexpr double least_cost_share = 1e-3;

}  // namespace

CostHints::CostHints(std::uint64_t items, const std::function<double(std::uint64_t)>& cost_of)
    : items_(items) {
  if (items == 0) return;
  bucket_items_ = (items - 1) / most_buckets + 1;
  const auto size_of = [&](std::uint64_t bucket) {
    return std::min(bucket_items_, items - bucket * bucket_items_);
  };
  std::vector<double> costs((items - 1) / bucket_items_ + 1);
  double mean = 0;
  for (std::uint64_t bucket = 0; bucket < costs.size(); ++bucket) {
    const std::uint64_t size = size_of(bucket);
    const std::uint64_t samples = std::min(size, most_samples_per_bucket);
    for (std::uint64_t i = 0; i < samples; ++i) {
      costs[bucket] +=
          cost_of(bucket * bucket_items_ + i * size / samples) / static_cast<double>(samples);
    }
    mean += costs[bucket] * (static_cast<double>(size) / static_cast<double>(items));
  }
  if (mean <= 0) return;

  work_before_.push_back(0);
  for (std::uint64_t bucket = 0; bucket < costs.size(); ++bucket) {
    const double cost = std::max(costs[bucket] / mean, least_cost_share);
    most_work_ = std::max(most_work_, cost);
    work_before_.push_back(work_before_.back() + cost * static_cast<double>(size_of(bucket)));
  }
}

double CostHints::work_before(std::uint64_t position) const {
  if (position >= items_) return work_before_.back();
  const std::uint64_t bucket = position / bucket_items_;
  const std::uint64_t size = std::min(bucket_items_, items_ - bucket * bucket_items_);
  const double share = static_cast<double>(position % bucket_items_) / static_cast<double>(size);
  return work_before_[bucket] + share * (work_before_[bucket + 1] - work_before_[bucket]);
}

double CostHints::work_in(ItemRange range) const {
  const auto items = static_cast<double>(range.size());
  if (work_before_.empty()) return items;
  return std::max(work_before(range.end) - work_before(range.begin), least_cost_share * items);
}

double CostHints::items_in(std::uint64_t begin, double work) const {
  if (work_before_.empty() || work <= 0) return work;
  const double goal = work_before(begin) + work;
  const auto after = std::ranges::upper_bound(work_before_, goal);
  if (after == work_before_.end()) {
    return static_cast<double>(items_ - begin) + (goal - work_before_.back());
  }
  const auto bucket = static_cast<std::uint64_t>(after - work_before_.begin()) - 1;
  const std::uint64_t start = bucket * bucket_items_;
  const double share = (goal - work_before_[bucket]) / (*after - work_before_[bucket]);
  return static_cast<double>(start) - static_cast<double>(begin) +
         share * static_cast<double>(std::min(bucket_items_, items_ - start));
}

std::vector<ItemRange> CostHints::by_falling_cost() const {
  std::vector<ItemRange> buckets;
  for (std::uint64_t begin = 0; buckets.size() + 1 < work_before_.size(); begin += bucket_items_)
    buckets.push_back({begin, begin + std::min(bucket_items_, items_ - begin)});
  // In float, so that the rounding of sums does not shuffle equals.
  std::ranges::stable_sort(buckets, std::greater{}, [&](ItemRange bucket) {
    return static_cast<float>(work_in(bucket) / static_cast<double>(bucket.size()));
  });
  return buckets;
}

}  // namespace yoke::detail
