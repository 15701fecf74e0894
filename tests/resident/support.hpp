#pragma once

// What the tests of results on GPUs share.

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include <cuda_on_host/control.hpp>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "operators/references.hpp"
#include "operators/rows.hpp"
#include "support/local_cluster.hpp"
#include "support/settings.hpp"

namespace yoke::test {

/// Leaves its input on the GPUs.
struct CopyRows {
  using Value = RowItem;

  YOKE_HD void map(RowItem row, auto& emit) const { emit(row); }
};

struct AddTo {
  using Value = std::uint64_t;
  std::uint64_t term;

  YOKE_HD void map(std::uint64_t number, auto& emit) const { emit(number + term); }
};

struct AddUp {
  using Value = std::uint64_t;
  using Reduce = Sum;

  YOKE_HD void map(std::uint64_t number, auto& emit) const { emit(number); }
};

/// Each item's entry of the side data, counted from the end.
struct LookUpBackwards {
  using Value = std::uint64_t;

  YOKE_HD void map(std::uint64_t item, auto& emit, Span<std::uint64_t> side) const {
    emit(side[side.size() - 1 - item]);
  }
};

constexpr std::uint64_t sum_below(std::uint64_t count) { return count * (count - 1) / 2; }

/// Keys have `padding` bytes more than their digits.
inline Rows numbered_rows(std::size_t count, std::uint32_t keys, std::size_t padding = 0) {
  std::mt19937 random(keys);  // NOLINT(bugprone-random-generator-seed): the same rows in every run
  Rows rows(count);
  for (std::int64_t next = 0; auto& [key, value] : rows) {
    key = std::to_string(random() % keys) + std::string(padding, '.');
    value = next++;
  }
  return rows;
}

/// GPUs alone, which take every path that they have.
inline ClusterSpec on_gpus(int gpus, std::vector<std::string> more = {}, std::uint32_t ranks = 1) {
  more.insert(more.begin(), {no_cpu, equal, always_on_gpus, "devices.memory=64MiB"});
  return {ranks, std::move(more), gpus};
}

inline std::uint64_t link_bytes_of(const ReportedJob& job) {
  return job.bytes_moved.at("upload") + job.bytes_moved.at("download");
}

/// Of all devices.
inline std::uint64_t batches_on(const std::string& place, const ReportedJob& job) {
  std::uint64_t batches = 0;
  for (const ReportedDevice& device : job.devices) {
    if (device.kind == "cuda") batches += device.operator_batches.at(place);
  }
  return batches;
}

inline std::vector<std::string> rebuilt_jobs(const RunResult& result) {
  std::vector<std::string> names;
  for (const ReportedJob& job : result.jobs) {
    if (job.is_rebuild) names.push_back(job.name);
  }
  return names;
}

}  // namespace yoke::test
