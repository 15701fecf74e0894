#pragma once

// A job's result that stays on the ranks, and the means to have it again when one of them is lost.

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/digest.hpp"
#include "cluster/master/job_order.hpp"
#include "cluster/master/leases.hpp"
#include "cluster/store/stored_sources.hpp"

namespace yoke::detail {

class Result;

/// Where a result lies, for as long as this is held.
struct ResultPlace {
  Lease lease;
  StoredLayout layout{};
  /// Reads that layout.
  SourcePtr rows{};
  /// In place of those two, from a job that leaves runs.
  std::optional<RunLayout> runs{};

  bool lies_on(Rank rank) const;
};

/// What the driver has read of a result. Any thread may call.
class ReadLog {
 public:
  void add(ItemRange range, Digest digest);
  bool empty() const;
  /// Whether `rows` gives the same. Blocks.
  bool agrees_with(const SourceCore& rows) const;

 private:
  mutable std::mutex mutex_;
  std::map<std::pair<std::uint64_t, std::uint64_t>, Digest> digests_;
};

/// Of the rows of a shuffled join, which would be another if the join ran again.
struct JoinOrder {
  /// Whether it may have reached the driver in a way that cannot be checked afterwards.
  std::atomic<bool> is_shown = false;
};

/// Outlives its result for as long as a later one may have to be made from it.
struct Recipe {
  // These never change.
  std::string job;
  SourceShape shape;
  std::optional<EntryId> entry;
  /// Whether a rank can be lost, and whether the run has checkpoints.
  bool logs_reads = false;
  bool stays_once_read = false;
  /// Those that its own order stems from. A shuffled join has its own last.
  std::vector<std::shared_ptr<JoinOrder>> join_orders;

  ReadLog reads;

  // Only the master's loop may touch these.
  std::weak_ptr<Result> result;
  std::optional<JobOrder> order;
  std::vector<std::shared_ptr<Recipe>> inputs;
  /// In place of those two: the rows, on rank 0's disk.
  SourcePtr copy;
  /// Along the longest chain of recipes that ends here: the jobs, and the data that they hold.
  std::uint64_t chain_jobs = 0;
  std::uint64_t chain_bytes = 0;
  /// A resumed run passed over its job, and the checkpoint has no rows for it.
  bool is_absent = false;

  void show_order() const {
    for (const auto& joined : join_orders) joined->is_shown = true;
  }
};

/// Its data is freed with it. Any thread may call.
class Result : public std::enable_shared_from_this<Result> {
 public:
  /// While it lives, what this thread reads of any result is thrown away, and so is not noted.
  struct Glance {
    Glance();
    Glance(const Glance&) = delete;
    Glance& operator=(const Glance&) = delete;
    ~Glance();
  };

  explicit Result(std::shared_ptr<Recipe> made_by) : recipe(std::move(made_by)) {}
  Result(const Result&) = delete;
  Result& operator=(const Result&) = delete;
  ~Result();

  const std::shared_ptr<Recipe> recipe;

  /// Null while it is lost.
  std::shared_ptr<const ResultPlace> place() const;
  void set_place(std::shared_ptr<const ResultPlace> place);
  /// Why it is lost for good, if it is.
  std::optional<Failure> failure() const;
  void fail(Failure failure);

  /// For the driver. Waits while it is made again.
  void read(ItemRange range, BatchWriter out);
  /// For rows that may come out otherwise when made again, and are read only this once. If a rank
  /// is lost meanwhile, `read` starts over.
  void read_at_once(const std::function<void(const ResultPlace&)>& read);

  /// A resumed driver will read it again, so under checkpoints it now stays until release().
  void note_read();
  bool was_read() const;
  void release();

 private:
  std::shared_ptr<const ResultPlace> await_place();

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::shared_ptr<const ResultPlace> place_;
  std::optional<Failure> failure_;
  bool was_read_ = false;
  std::shared_ptr<Result> self_;
};

/// The dataset that the driver holds.
SourcePtr make_result_source(std::shared_ptr<Result> result);
/// Null if `source` is no such dataset.
std::shared_ptr<Result> result_in(const SourceCore& source);
/// Those under its caches and zips too.
std::vector<std::shared_ptr<Result>> results_in(const SourcePtr& source);

/// Puts where `reads` lie now in place of the specs of result_kind.
void locate_results(SourceSpec& spec, const std::vector<std::shared_ptr<Result>>& reads);

}  // namespace yoke::detail
