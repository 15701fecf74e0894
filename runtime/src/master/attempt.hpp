#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "master/job_output.hpp"

namespace yoke::detail {

/// What the config says of `job`, once debug.job and the kind of job have had their say.
JobSettings settings_of(const JobDefinition& job, const Settings& settings);

/// One attempt at a job. It turns the job's steps into plans for the ranks, and into stages for
/// the controller.
class Attempt {
 public:
  /// The results that the job reads must be in place. Only a first attempt at a job that is alone
  /// `has_gpus_to_itself`.
  Attempt(const JobContext& context, const SubmittedJob& job, const JobSettings& settings,
          JobOutput& output, JobReport& report, bool has_gpus_to_itself);

  /// Before the first stage. By DeviceId: why the job does not fit the device, or empty.
  std::vector<std::string> find_unfit_devices(Selection::Purpose purpose);
  /// Moves side data and cached blocks for the first stage. `ready` may be called at once.
  void prepare(const PrepareStage& command, const JobController& controller,
               std::function<void()> ready);
  /// Once ready.
  PreparedStage plan_first_stage();
  // A later stage takes these three steps.
  /// False for a stage with no items, which takes no other.
  bool cut_partitions(std::size_t stage);
  /// `ready` may be called at once.
  void exchange_runs(std::function<void()> ready);
  PreparedStage plan_later_stage(std::size_t stage);

  // These are for the stage that was planned last.
  StageId stage_id() const { return stage_id_; }
  const JobLabel& label() const { return label_; }
  std::uint64_t items() const { return items_; }
  void on(const StageOpened& command);
  void on(const Decisions& decisions);
  void on(const StageClosed& command);

  JobTransfers& transfers() { return transfers_.value(); }

 private:
  bool maps_items() const;
  bool remembers_items() const;
  bool is_known_to_be_short() const;
  void plan_cached_pass(const JobController& controller, JobTransfers::Job& transfers);
  PreparedStage plan_stage(std::size_t stage, const SourceShape& input,
                           std::vector<Holding> holdings, const BalanceSettings& balance);

  const JobContext& context_;
  const SubmittedJob& job_;
  const JobSettings& settings_;
  const JobType& type_;
  JobOutput& output_;
  bool has_gpus_to_itself_;
  Exchanges exchanges_;
  StagePlan first_plan_;
  /// By DeviceId, for the first stage.
  std::vector<StageDevice> first_devices_;
  std::optional<CachedPass> cached_pass_;
  std::optional<JobTransfers> transfers_;

  /// Until the stage opens.
  StageStart start_;
  std::vector<Holding> holdings_;
  StageId stage_id_{};
  JobLabel label_;
  std::uint64_t items_ = 0;
};

}  // namespace yoke::detail
