#include "master/saver.hpp"

#include <algorithm>
#include <utility>

#include "data/reading.hpp"
#include "job/registry.hpp"
#include "store/block_store.hpp"

namespace yoke::detail {
namespace {

// Shares of checkpoint.every_seconds. What is left of it is for tasks in flight and for writing, so
// that no more than one interval is ever lost.
constexpr double seal_after = 0.7;
constexpr double save_after = 0.1;
constexpr double retry_after = 0.02;

/// Plain mpirun allows one second in all.
constexpr double stop_seal_seconds = 0.2;
constexpr double stop_patience_seconds = 0.6;
constexpr double unwinding_seconds = 1;
constexpr std::uint64_t most_unsaved_cell_bytes = std::uint64_t{1} << 30;

std::vector<SourcePtr> spill(const std::vector<LiveResult>& results, const std::string& folder) {
  BlockStore store(std::make_shared<MemoryBudget>(0), folder);
  std::vector<SourcePtr> copies;
  for (const LiveResult& result : results) {
    std::vector<Block> blocks;
    if (result.rows)
      for_each_batch(*result.rows,
                     [&](const HostBatch& batch) { blocks.push_back(store.keep(batch.copy())); });
    copies.push_back(result.rows ? make_blocks_source(blocks, result.rows->shape().columns)
                                 : nullptr);
  }
  return copies;
}

}  // namespace

Saver::Saver(const MasterServices& master, Results& results, JobLists jobs,
             std::shared_ptr<Journal> journal)
    : master_(master), results_(results), jobs_(std::move(jobs)), journal_(std::move(journal)) {
  wait(Clock::now(), seal_after);
}

void Saver::wait(TimePoint from, double share_of_interval) {
  due_ = journal_
             ? seconds_after(from, share_of_interval * master_.settings.checkpoint_every_seconds)
             : TimePoint::max();
}

void Saver::on_start(const SubmittedJob& job) {
  if (job.rebuilds) return;
  last_job_failed_at_.reset();
  has_met_latest_ |= job.entry && job.entry->is_latest;
  has_started_unfinished_ |= job.entry && !job.entry->finished;
}

void Saver::on_end(const SubmittedJob& job, const JobResult& result) {
  last_job_failed_at_ = result.failure ? std::optional(Clock::now()) : std::nullopt;
  if (job.entry && !job.entry->finished) {
    SavedJob saved{.identity = job.entry->identity, .tallies = to_saved(result.tallies)};
    if (result.failure) {
      saved.kind = SavedJob::Kind::failed;
      saved.error = result.failure->message;
      saved.is_input_error = result.failure->kind == Failure::Kind::input;
    } else {
      saved.kind = !result.stored                 ? SavedJob::Kind::cells
                   : result.stored->place()->runs ? SavedJob::Kind::runs
                                                  : SavedJob::Kind::rows;
      saved.positions = result.rows->shape().positions;
      saved.columns = result.rows->shape().columns;
    }
    const bool has_cells = saved.kind == SavedJob::Kind::cells;
    if (has_cells)
      unsaved_cell_bytes_ +=
          shape_of(job.steps.front()).cells() * find_job(job.plan.key).reducer.state_bytes;
    journal_->note({job.entry->id, std::move(saved), has_cells ? result.rows : nullptr});
  }
  if (unsaved_cell_bytes_ > most_unsaved_cell_bytes ||
      (result.stored && Results::has_long_chain(*result.stored->lineage))) {
    unsaved_cell_bytes_ = 0;
    due_ = Clock::now();
    sealed_ = true;
  }
}

void Saver::save_soon(Then then) {
  if (on_stop_) return;
  on_stop_ = std::move(then);
  stop_deadline_ = seconds_after(Clock::now(), stop_patience_seconds);
  due_ = Clock::now();
  sealed_ = false;
}

std::vector<JobRun*> Saver::unfinished() const {
  std::vector<JobRun*> found;
  for (std::list<JobRun>* list : jobs_) {
    for (JobRun& run : *list) {
      if (run.has_progress()) found.push_back(&run);
    }
  }
  return found;
}

bool Saver::may_checkpoint(const std::vector<JobRun*>& jobs) const {
  // A driver that has let other jobs go on for a while is not on its way out.
  return has_met_latest_ && has_started_unfinished_ &&
         (!last_job_failed_at_ ||
          (!jobs.empty() &&
           seconds_between(*last_job_failed_at_, Clock::now()) > unwinding_seconds));
}

TimePoint Saver::on_round(bool is_rebuilding) {
  if (busy_ || closed_) return TimePoint::max();
  const TimePoint now = Clock::now();
  if (now < due_) return due_;
  if (const std::vector<JobRun*> jobs = unfinished();
      !std::exchange(sealed_, true) && !jobs.empty()) {
    for (JobRun* run : jobs) run->tell(&JobController::seal_all);
    wait(now, save_after);
    if (on_stop_) due_ = std::min(due_, seconds_after(now, stop_seal_seconds));
  } else {
    save(is_rebuilding);
  }
  return due_;
}

void Saver::save(bool is_rebuilding) {
  const std::vector<JobRun*> jobs = unfinished();
  std::vector<std::shared_ptr<Result>> live = results_.live();
  // Runs are made again from their input, and so are the bytes for a file.
  std::erase_if(live, [&](const std::shared_ptr<Result>& result) {
    const auto place = result->place();
    return result->lineage->is_absent || (journal_ && !result->lineage->entry) ||
           (place && place->runs);
  });
  const bool is_whole =
      std::ranges::all_of(live, [](const auto& result) { return result->place() != nullptr; });
  if (is_rebuilding || !is_whole || (journal_ && !may_checkpoint(jobs))) {
    if (Clock::now() >= stop_deadline_) on_stop_("no new checkpoint could be saved just now");
    wait(Clock::now(), retry_after);
    due_ = std::min(due_, stop_deadline_);
    return;
  }

  const auto snapshot = std::make_shared<Snapshot>();
  for (const std::shared_ptr<Result>& result : live) {
    snapshot->results.push_back({result->lineage->entry.value_or(EntryId{}), result->was_read(),
                                 result->lineage->copy ? nullptr : result->place()->rows});
  }
  for (JobRun* running : jobs) {
    if (!running->job().entry || running->is_passed_over()) continue;
    const JournalEntry& entry = *running->job().entry;
    JobProgress lasting;
    for (const StageProgress& stage : running->progress()) lasting.push_back(stage.copy());
    snapshot->running.push_back(
        {entry.id, entry.identity, running->job().result_columns, std::move(lasting)});
  }
  std::ranges::sort(snapshot->running, {}, &RunningJob::id);
  // After the live results: a file that was written from one that has been dropped is noted by now.
  if (journal_) snapshot->finished = journal_->take_noted();

  busy_ = true;
  sealed_ = false;
  unsaved_cell_bytes_ = 0;
  wait(Clock::now(), seal_after);
  const auto copies = std::make_shared<std::vector<SourcePtr>>();
  master_.background.run(
      [snapshot, copies, journal = journal_, parts = master_.parts] {
        *copies = journal ? journal->write(*snapshot, *parts)
                          : spill(snapshot->results, parts->spill_folder());
      },
      [this, snapshot, copies, live, losses = results_.losses(),
       is_last = on_stop_ != nullptr](const std::optional<Failure>& failure) {
        busy_ = false;
        if (closed_) return;
        // After a loss, the results are no longer those that were copied.
        for (std::size_t i = 0; !failure && losses == results_.losses() && i < live.size(); ++i) {
          if ((*copies)[i]) results_.set_copy(*live[i], (*copies)[i]);
          if (snapshot->results[i].was_read) live[i]->release();
        }
        results_.measure_chains();
        if (journal_ && !failure) {
          master_.report.record({RunEvent::Kind::checkpoint,
                                 fmt::format("checkpoint {} saved", ++master_.report.checkpoints)});
        }
        if (is_last)
          on_stop_(failure ? failure->message
                           : fmt::format("the same command resumes from the checkpoint in '{}'",
                                         master_.settings.checkpoint_dir));
        on_saved(failure);
        if (on_stop_) due_ = Clock::now();
      });
}

void Saver::on_saved(const std::optional<Failure>& failure) {
  if (!failure) return;
  if (failure->kind == Failure::Kind::rank_lost) return wait(Clock::now(), retry_after);
  const std::string notice =
      (journal_ ? "going on without a new checkpoint: "
                : "cannot keep a copy of the results for when a rank is lost: ") +
      failure->message;
  if (!master_.report.has_notice(notice)) master_.report.notify(notice);
}

void Saver::remove_checkpoint() const {
  if (!journal_) return;
  if (const std::optional<std::string> notice = journal_->remove()) master_.report.notify(*notice);
}

}  // namespace yoke::detail
