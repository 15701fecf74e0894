#pragma once

#include <functional>
#include <memory>
#include <set>
#include <vector>

#include "master/job_context.hpp"
#include "master/transfers/block_moves.hpp"
#include "master/transfers/exchanges.hpp"
#include "net/messages.hpp"

namespace yoke::detail {

/// The bulk data around one attempt's first stage: side data and blocks before it, and a large
/// dense result after it. Each goes over NCCL where it can, and otherwise through the host.
class JobTransfers {
 public:
  struct Job {
    const StagePlan& plan;
    const JobType& type;
    SideBatches sides;
    /// The results among its side data.
    std::vector<std::shared_ptr<const ResultPlace>> side_results{};
    /// Devices that kept their `setup` still have the side data.
    bool gpus_have_sides = false;
    CachedMoves cached{};
    /// Whether the attempt may depend on NCCL for side data, and for its dense result.
    bool has_gpus_to_itself = false;
    bool may_reduce_at_end = false;
  };

  /// A sealed segment's cells, which are a row of the stage's dataset.
  struct KeptCells {
    DeviceId device{};
    PartPlace place;
  };
  using Merge = std::function<void(const Buffer& cells)>;

  JobTransfers(const JobContext& context, Exchanges& exchanges, Job job)
      : context_(context), exchanges_(exchanges), job_(std::move(job)) {}
  JobTransfers(const JobTransfers&) = delete;
  JobTransfers& operator=(const JobTransfers&) = delete;

  /// `ready` may be called at once.
  void before_map(std::function<void()> ready);
  /// Once ready: the start of the stage, with its side data or word of where that went.
  StageStart stage_start() const;

  bool reduces_at_end() const { return !reducing_gpus_.empty(); }
  /// Whether another job would be in the way of that, or would take the place of its side data.
  bool relies_on_nccl() const { return reduces_at_end() || !without_sides_.empty(); }

  /// Gives `merge` all of `kept`, and then tells `done` whether they all arrived.
  void collect_cells(DatasetId dataset, std::vector<KeptCells> kept, Merge merge,
                     std::function<void(bool is_whole)> done);

 private:
  using Then = Exchanges::Then;

  bool runs_on_gpus() const;
  bool sides_travel_apart() const;
  bool broadcasts_sides() const;
  void broadcast_sides(NodeGroup& group, const Then& then);
  void prepare_reduction(NodeGroup& group, const Then& then);
  void advance_start(NodeGroup& group, const Then& then);
  void send_sides_through_host(const std::vector<Rank>& ranks);
  void reduce_cells(NodeGroup& group, const Then& then);
  void fetch_cells(const std::function<void(bool)>& done);

  const JobContext& context_;
  Exchanges& exchanges_;
  Job job_;
  std::set<Rank> without_sides_;
  std::vector<DeviceId> reducing_gpus_;

  // While cells are collected.
  DatasetId cells_dataset_{};
  std::vector<KeptCells> uncollected_;
  /// An answer that comes after this is destroyed is dropped.
  std::shared_ptr<Merge> merge_;
};

}  // namespace yoke::detail
