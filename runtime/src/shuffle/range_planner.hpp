#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <yoke/scheduler/stage/pending_items.hpp>

#include "shuffle/runs.hpp"

namespace yoke::detail {

/// The keys from `first_key` up to the next home's are meant for `rank`.
struct KeyHome {
  Rank rank{};
  std::string first_key;

  void fields(auto& archive) { archive(rank, first_key); }
};

struct RankWeight {
  Rank rank{};
  double weight = 0;
};

struct PartitionLimits {
  /// Wanted for balance, if there are samples enough.
  std::uint64_t least_count = 1;
  std::uint64_t most_bytes = 0;
  /// Whether the rows of one key may lie in several partitions.
  bool splits_keys = true;
};

/// Cuts the runs of a stage into partitions of like size, from their samples alone.
class RangePlanner {
 public:
  void add(RunPlace place, RunSummary summary);

  const std::vector<RunPlace>& runs() const { return runs_; }
  std::uint64_t bytes() const { return bytes_; }

  /// Divides the keys among `ranks`, by the samples so far, so that they can fetch their share
  /// early.
  void choose_homes(const std::vector<RankWeight>& ranks);
  /// In order of key. Empty until chosen.
  const std::vector<KeyHome>& homes() const { return homes_; }

  /// No partition spans two homes.
  RunLayout layout(DatasetId dataset, const PartitionLimits& limits);
  std::vector<Holding> holdings(const RunLayout& layout) const;

 private:
  struct Sample {
    Cut cut;
    std::uint64_t bytes = 0;
  };

  void sort_samples();

  std::vector<RunPlace> runs_;
  std::vector<Sample> samples_;
  std::uint64_t bytes_ = 0;
  std::vector<KeyHome> homes_;
};

}  // namespace yoke::detail
