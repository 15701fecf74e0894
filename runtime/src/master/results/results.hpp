#pragma once

#include <functional>
#include <memory>
#include <set>
#include <vector>

#include "master/services.hpp"
#include "master/submitted_job.hpp"

namespace yoke::detail {

/// Keeps track of the results of a run, and plans how to have them again. Runs on the master's
/// loop.
///
/// Two results can be paired row by row, though a job that is run again may order its rows
/// differently. So all that stem from a job that runs again are made again too, each from the new
/// versions of the others. Those that rank 0 keeps stay as they are.
class Results {
 public:
  explicit Results(const MasterServices& master);

  /// How many ranks and GPUs have been lost, and how often results have been made again.
  std::uint64_t losses() const { return losses_; }
  std::uint64_t rebuilds() const { return rebuilds_; }

  /// What `job` has made. It has no place yet.
  std::shared_ptr<Result> add(const SubmittedJob& job, SourceShape shape);
  /// Whether its lineages should be cut short by copying the live results.
  static bool has_long_chain(const Lineage& lineage);

  /// `copy` takes the place of the lineage, and of the rows if those are lost.
  void set_copy(Result& result, SourcePtr copy);
  /// After that, for the results that were made in the meantime.
  void measure_chains();
  std::vector<std::shared_ptr<Result>> live();

  /// Returns the jobs that make up for the loss of `site`, in the order to run them. `rebuilding`
  /// says that the jobs for an earlier loss were interrupted.
  std::vector<SubmittedJob> on_loss(SiteId site, bool rebuilding);
  bool any_lies_at(SiteId site);
  /// Takes what one of those jobs has made. Calls `done` once it is in place or refused, unless
  /// another rank is lost first.
  void replace(const std::shared_ptr<Result>& result,
               const std::shared_ptr<const ResultPlace>& place, const std::function<void()>& done);

  /// At the end of the run.
  void close();

 private:
  struct RebuildPlan {
    /// The sorts whose order a kept result has, and which may therefore not run again.
    std::set<SortId> fixed_sorts;
    std::set<const Result*> planned;
    std::vector<SubmittedJob> jobs;
  };

  void trace_variation(const SubmittedJob& job, Lineage& lineage);
  std::shared_ptr<Result> make(const std::shared_ptr<Lineage>& lineage);
  void place_copy(Result& result) const;
  void plan_rebuild(const std::shared_ptr<Result>& result, RebuildPlan& plan);

  const MasterServices& master_;
  std::uint64_t losses_ = 0;
  std::uint64_t rebuilds_ = 0;
  /// Null in a lone process with no GPU.
  std::shared_ptr<ResultCopier> copier_;
  std::uint64_t varying_sorts_ = 0;
  /// In the order made.
  std::vector<std::weak_ptr<Result>> all_;
};

}  // namespace yoke::detail
