#pragma once

// A job's result that stays on ranks and GPUs, and the means to have it again when one is lost.

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "base/digest.hpp"
#include "master/job_definition.hpp"
#include "master/leases.hpp"
#include "master/results/result_copier.hpp"
#include "net/stored_sources.hpp"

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
  /// The first GPU of each node whose GPUs have got each other's rows. Only for the master's loop.
  mutable std::set<DeviceId> gathered_by{};

  /// Whether any of it is lost with `site`.
  bool lies_at(SiteId site) const;
};

/// What the driver has read of a result that rank 0 does not keep. Any thread may call.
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

/// All the rows of a result, once rank 0 has them. Any thread may call.
class KeptRows {
 public:
  /// Null until then.
  SourcePtr get() const;
  void set(SourcePtr rows);

 private:
  mutable std::mutex mutex_;
  SourcePtr rows_;
};

/// Numbers the sorts of a run that go by floats which may vary.
enum class SortId : std::uint64_t {};

/// How a result was made. The result owns it, and so does the lineage of each later result that
/// may have to be made from this one again.
struct Lineage {
  // These never change.
  std::string job;
  SourceShape shape;
  std::optional<EntryId> entry;
  /// Null in a lone process with no GPU, which can lose nothing.
  std::shared_ptr<ResultCopier> copier;
  /// Whether the run has checkpoints.
  bool stays_once_read = false;
  /// Whether it stems from a reduction that rounds, whose last bits depend on the schedule.
  bool may_vary = false;
  /// The sorts that gave its rows their order, and might give another if they ran again.
  std::set<SortId> ordered_by;

  /// The driver reads these, and they take the place of rows that are lost.
  KeptRows kept;
  ReadLog reads;

  // Only the master's loop may touch these.
  std::weak_ptr<Result> result;
  std::optional<JobDefinition> definition;
  std::vector<std::shared_ptr<Lineage>> inputs;
  /// In place of those two: the rows as the Saver wrote them to disk. `kept` has them too.
  SourcePtr copy;
  /// Along the longest chain of lineages that ends here: the jobs, and the data that they hold.
  std::uint64_t chain_jobs = 0;
  std::uint64_t chain_bytes = 0;
  /// A resumed run passed over its job, and the checkpoint has no rows for it.
  bool is_absent = false;
};

/// Its data is freed with it. Any thread may call.
class Result : public std::enable_shared_from_this<Result> {
 public:
  /// While it lives, what this thread reads of any result is thrown away, and so is not noted.
  struct UnrecordedReads {
    UnrecordedReads();
    UnrecordedReads(const UnrecordedReads&) = delete;
    UnrecordedReads& operator=(const UnrecordedReads&) = delete;
    ~UnrecordedReads();
  };

  explicit Result(std::shared_ptr<Lineage> made_by) : lineage(std::move(made_by)) {}
  Result(const Result&) = delete;
  Result& operator=(const Result&) = delete;

  const std::shared_ptr<Lineage> lineage;

  /// Null while it is lost.
  std::shared_ptr<const ResultPlace> place() const;
  void set_place(std::shared_ptr<const ResultPlace> place);
  /// Why it is lost for good, if it is.
  std::optional<Failure> failure() const;
  void fail(Failure failure);

  /// Copies its rows to rank 0 if they may vary or are few, so that the driver never sees them
  /// change. Blocks. The first read() does this.
  void secure();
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
  SourcePtr copy_of(const ResultPlace& place) const;

  /// Held throughout secure(), so that no thread reads before that has ended.
  std::mutex securing_;
  bool is_secured_ = false;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::shared_ptr<const ResultPlace> place_;
  std::optional<Failure> failure_;
  bool was_read_ = false;
  std::shared_ptr<Result> self_;
};

/// The dataset that the driver holds.
SourcePtr make_result_source(std::shared_ptr<Result> result);
/// Calls `make` for a result that only the caller knows, and secures that. Where a lost rank
/// changes the result's size first, `make` is called again, up to `most_attempts` times in all.
SourcePtr make_secured(const std::function<SourcePtr()>& make, std::size_t most_attempts);
/// Null if `source` is not the dataset of a result.
std::shared_ptr<Result> result_in(const SourceCore& source);
/// Those under its caches and zips too.
std::vector<std::shared_ptr<Result>> results_in(const SourcePtr& source);

/// Puts where `reads` lie now in place of the specs of result_kind.
void locate_results(SourceSpec& spec, const std::vector<std::shared_ptr<Result>>& reads);

}  // namespace yoke::detail
