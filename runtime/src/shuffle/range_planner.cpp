#include "shuffle/range_planner.hpp"

#include <algorithm>

namespace yoke::detail {
namespace {

/// A partition that is no larger than it has to be stays in a core's cache. But each takes a slice
/// of every run, and a slice has a fixed cost.
constexpr std::uint64_t worthwhile_slice_bytes = std::uint64_t{16} << 10;
constexpr std::uint64_t worthwhile_partition_bytes = std::uint64_t{256} << 10;

}  // namespace

void RangePlanner::add(RunPlace place, RunSummary summary) {
  runs_.push_back(place);
  for (KeySample& sample : summary.samples) {
    bytes_ += sample.bytes;
    samples_.push_back(
        {{std::move(sample.key), Cut::inside_key, summary.position, sample.row}, sample.bytes});
  }
}

void RangePlanner::sort_samples() {
  std::ranges::sort(samples_,
                    [](const Sample& left, const Sample& right) { return left.cut < right.cut; });
}

void RangePlanner::choose_homes(const std::vector<RankWeight>& ranks) {
  sort_samples();
  double total_weight = 0;
  for (const RankWeight& rank : ranks) total_weight += rank.weight;

  auto sample = samples_.begin();
  double due_bytes = 0;
  double passed_bytes = 0;
  for (const RankWeight& rank : ranks) {
    for (; sample != samples_.end() && passed_bytes < due_bytes; ++sample) {
      passed_bytes += static_cast<double>(sample->bytes);
    }
    if (homes_.empty()) {
      homes_.push_back({rank.rank, ""});
    } else if (sample != samples_.end() && sample->cut.key != homes_.back().first_key) {
      homes_.push_back({rank.rank, sample->cut.key});
    }
    due_bytes += static_cast<double>(bytes_) * rank.weight / total_weight;
  }
}

RunLayout RangePlanner::layout(DatasetId dataset, const PartitionLimits& limits) {
  sort_samples();
  const std::uint64_t target_bytes =
      std::min({std::max(worthwhile_partition_bytes, runs_.size() * worthwhile_slice_bytes),
                bytes_ / limits.least_count, limits.most_bytes});

  std::vector<Cut> cuts(1);
  auto home = homes_.begin() + (homes_.empty() ? 0 : 1);
  // Since the last cut, and of those, with the key of the last sample.
  std::uint64_t filled_bytes = 0;
  std::uint64_t key_bytes = 0;
  for (std::size_t i = 0; i < samples_.size(); ++i) {
    const Cut& here = samples_[i].cut;
    const bool repeats = i > 0 && samples_[i - 1].cut.key == here.key;
    if (!repeats) key_bytes = 0;
    const bool starts_home = home != homes_.end() && home->first_key == here.key;
    if (starts_home) ++home;

    if (starts_home || filled_bytes >= std::max<std::uint64_t>(target_bytes, 1)) {
      if (cuts.back().key != here.key) {
        cuts.push_back({here.key});
        filled_bytes = key_bytes;
      } else if (limits.splits_keys && repeats) {
        cuts.push_back(here);
        filled_bytes = key_bytes = 0;
      }
    }
    filled_bytes += samples_[i].bytes;
    key_bytes += samples_[i].bytes;
  }
  cuts.push_back({.kind = Cut::past_all});
  return {dataset, runs_, std::move(cuts), bytes_};
}

std::vector<Holding> RangePlanner::holdings(const RunLayout& layout) const {
  std::vector<Holding> holdings;
  for (auto home = homes_.begin(); home != homes_.end(); ++home) {
    const Cut end = home + 1 == homes_.end() ? layout.cuts.back() : Cut{home[1].first_key};
    const auto partition = std::ranges::lower_bound(layout.cuts, end, std::less{});
    holdings.push_back({static_cast<std::uint64_t>(partition - layout.cuts.begin()),
                        static_cast<SiteId>(home->rank)});
  }
  return holdings;
}

}  // namespace yoke::detail
