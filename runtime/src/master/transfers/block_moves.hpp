#pragma once

// Copies blocks between the GPUs of a node before a stage, over NCCL. Nothing depends on it: a
// device reads what it lacks through the host. Each `then` may be called at once.

#include <functional>
#include <memory>
#include <vector>

#include <yoke/scheduler/cache/cached_pass.hpp>

#include "master/results/result.hpp"
#include "master/transfers/exchanges.hpp"

namespace yoke::detail {

/// The blocks of a cached dataset that change devices.
struct CachedMoves {
  DatasetId dataset{};
  std::vector<BlockMove> moves{};
  /// For each item that moves.
  double item_bytes = 0;
};

void move_cached_blocks(Exchanges& exchanges, NodeGroup& group, const CachedMoves& moves,
                        const Exchanges::Then& then);

/// Gives each GPU the rows of `results` that the others have, unless an earlier job did.
void gather_results(Exchanges& exchanges, NodeGroup& group,
                    const std::vector<std::shared_ptr<const ResultPlace>>& results,
                    const Exchanges::Then& then);

/// Divides each rank's partitions of `runs` among its GPUs, and gives each GPU its keys of the runs
/// that the others on its node have. `matched` is null, or the other side of a join. `then` gets
/// the holdings that result.
void exchange_runs(Exchanges& exchanges, const RunLayout& runs, const RunLayout* matched,
                   std::vector<Holding> holdings, std::function<void(std::vector<Holding>)> then);

}  // namespace yoke::detail
