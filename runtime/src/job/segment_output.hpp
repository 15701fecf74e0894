#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>
#include <vector>

#include <yoke/detail/job/job_type.hpp>

#include "job/tallies.hpp"
#include "shuffle/runs.hpp"

namespace yoke::detail {

/// Empty cells, on either side, stand for all identities.
inline void merge_cells(Buffer& into, const Buffer& from, const ReducerOps& reducer) {
  if (from.empty()) return;
  if (into.empty()) {
    into.append(from.data(), from.size());
  } else {
    reducer.merge(into.data(), from.data(), from.size() / reducer.state_bytes);
  }
}

struct SortedRun {
  Block block;
  RunSummary summary;
};

/// A sealed segment. The stage's OutputKind says which of cells, runs and rows it has. Cells that a
/// GPU keeps for NCCL are one of the rows.
struct SegmentOutput {
  Buffer cells;
  std::vector<SortedRun> runs;
  std::vector<std::shared_ptr<const DeviceRun>> device_runs;
  /// By the first input position of the batch that made each.
  std::multimap<std::uint64_t, SourcePtr> rows;
  /// Of those runs and rows, what lies on the device.
  ResidentCount resident;
  Tallies tallies;

  void absorb(SegmentOutput&& other, const ReducerOps& reducer) {
    merge_cells(cells, other.cells, reducer);
    std::ranges::move(other.runs, std::back_inserter(runs));
    for (auto& [position, piece] : other.rows) rows.emplace(position, std::move(piece));
    std::ranges::move(other.device_runs, std::back_inserter(device_runs));
    resident += other.resident;
    tallies.absorb(other.tallies);
  }
};

inline Buffer identity_cells(const ReducerOps& reducer, std::uint64_t count) {
  Buffer cells;
  reducer.fill_identity(cells.extend(count * reducer.state_bytes), count);
  return cells;
}

}  // namespace yoke::detail
