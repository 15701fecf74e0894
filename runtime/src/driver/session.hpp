#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <yoke/detail/job/submission.hpp>

#include "driver/broadcast_sides.hpp"
#include "driver/identifier.hpp"
#include "driver/ticket.hpp"
#include "io/output_folder.hpp"
#include "master/tile_speeds.hpp"
#include "net/parts.hpp"
#include "node/roster.hpp"

namespace yoke::detail {

class GlobalCheck;
class OutputFile;
class Twin;
struct LoweredPass;

/// Prepares jobs on the driver's thread, where a mistake can be thrown straight at the caller.
class DriverSession final : public Session {
 public:
  using Submit = std::function<void(SubmittedJob)>;

  /// `journal` is null without checkpoints.
  DriverSession(std::vector<std::string> args, const Settings& settings, Roster roster,
                std::shared_ptr<Parts> parts, Leases& leases, std::shared_ptr<Journal> journal,
                std::shared_ptr<TileSpeeds> tile_speeds, Submit submit, Ticket::Send send)
      : args_(std::move(args)),
        settings_(settings),
        roster_(std::move(roster)),
        parts_(std::move(parts)),
        leases_(leases),
        journal_(std::move(journal)),
        tile_speeds_(std::move(tile_speeds)),
        submit_(std::move(submit)),
        send_(std::move(send)) {}

  /// From now on, fails the jobs that depend on a global which the driver has set.
  void check_globals(std::shared_ptr<Twin> twin);

  const std::vector<std::string>& args() const override { return args_; }
  std::shared_ptr<const JobTicket> submit(JobRequest request) override;
  SourcePtr cache(SourcePtr source) override;
  SourcePtr join(const JoinRequest& request, const CallOptions& options) override;
  void write(const WriteRequest& request, const CallOptions& options) override;
  std::vector<FailedItem> failed_items() const override { return failed_items_->list(); }

  ComputedArrays compute(const std::vector<AnyArray>& wanted, const CallOptions& options) override;
  void time_devices(const std::vector<AnyArray>& probe, const CallOptions& options) override;
  TileForecast forecast(const std::vector<AnyArray>& wanted,
                        const CallOptions& options) const override;

  // For the Python package and `yoke each`, whose jobs have their types only at run time.

  /// `key` is for find_job(), and stands for `request.call`.
  std::shared_ptr<const JobTicket> submit(const std::string& key, JobRequest request);
  /// Runs a CommandJob on `items`, and passes on what its calls print as they commit.
  std::shared_ptr<const JobTicket> submit_commands(JobRequest request,
                                                   decltype(JobDefinition::take_outputs) take);
  /// The same rows, as a result that the ranks hold.
  SourcePtr copy(const SourcePtr& rows, const CallOptions& options);

  /// What fills an output, once or more. It is committed when the call returns.
  struct OutputWriter {
    std::function<void(OutputFile&)> fill_file;
    std::function<void(OutputFolder&)> fill_folder;
  };
  /// As write(), with another writer.
  void write(const WriteRequest& request, const OutputWriter& writer);
  /// Throws what write() would throw before it does any work.
  void check_output(const WriteRequest& request) const;

  const Settings& settings() const { return settings_; }
  const Roster& roster() const { return roster_; }
  /// Whether the next job with a map is the one that debug.job names.
  bool debugs_next_map() const { return settings_.debug.job == maps_submitted_ + 1; }

 private:
  SubmittedJob prepare(const std::string& key, JobRequest request);
  /// A job of the runtime's own, named `name` unless `options` have one.
  SubmittedJob prepare(Step step, const std::string& name, SourcePtr input,
                       const CallOptions& options);
  SubmittedJob prepare_pass(const LoweredPass& lowered, const CallOptions& options);
  /// Submits, then waits.
  JobResult run(SubmittedJob job) { return start(std::move(job))->result(); }
  JobResult enter_and_run(SubmittedJob job) {
    enter(job);
    return run(std::move(job));
  }

  /// Sets the way of `step`, and returns the side that it names, unless both are to be shuffled.
  std::optional<BroadcastSide> choose_broadcast(const JoinRequest& request,
                                                const CallOptions& options, JoinRows& step);

  void add_sides(std::vector<SideRequest> sides, const JobType& type, SubmittedJob& job);
  SourceSpec describe(const SourcePtr& source, SubmittedJob& job);
  /// Gives the job the next entry of the checkpoints, if the run has any. Throws InputError where
  /// that is another job's.
  void enter(SubmittedJob& job);
  std::shared_ptr<const Ticket> start(SubmittedJob job);
  void write_file(const WriteRequest& request, const CallOptions& options, OutputFile& file);
  void write_folder(const WriteRequest& request, const CallOptions& options, OutputFolder& folder);
  /// For a writer that reads in order, and so cannot set a bad row aside itself.
  SourcePtr without_bad_rows(const SourcePtr& rows, const CallOptions& options);

  std::vector<std::string> args_;
  const Settings& settings_;
  Roster roster_;
  std::shared_ptr<Parts> parts_;
  Leases& leases_;
  std::shared_ptr<Journal> journal_;
  std::shared_ptr<TileSpeeds> tile_speeds_;
  Identifier identifier_{journal_};
  BroadcastSides broadcast_sides_;
  /// May be null.
  std::shared_ptr<GlobalCheck> global_check_;
  std::atomic<std::uint64_t> maps_submitted_ = 0;
  std::atomic<std::uint64_t> jobs_submitted_ = 0;
  Submit submit_;
  Ticket::Send send_;
  std::shared_ptr<FailedItems> failed_items_ = std::make_shared<FailedItems>();
};

}  // namespace yoke::detail
