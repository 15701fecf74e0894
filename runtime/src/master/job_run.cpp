#include "master/job_run.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "job/registry.hpp"

namespace yoke::detail {

JobRun::JobRun(const JobContext& context, SubmittedJob job)
    : context_(context),
      job_(std::move(job)),
      settings_(settings_of(job_, context.run.settings)),
      output_(context, job_, job_.entry ? std::move(job_.entry->progress) : JobProgress()),
      reporter_(context, job_, settings_.balance.policy,
                is_passed_over() ? job_.input_shape.positions : progress().front().done().count()),
      messages_(context, job_, settings_.max_failed_items),
      sample_(JobSample::of(job_, context.run.settings.sample, context.devices.size())),
      controller_(controller_spec(), context.devices.health, context.devices.share),
      is_resumed_(!progress().front().done().empty()) {}

JobSpec JobRun::controller_spec() const {
  const JobType& type = find_job(job_.plan.key);
  JobSpec spec{.devices = {},
               .items = job_.input_shape.positions,
               .stages = output_.resumed_commits(),
               .selection = sample_ ? sample_->selection() : Selection{},
               .claim = job_.id,
               .runs_user_code = calls_user_code(job_.steps.front()),
               .may_repeat_items = job_.plan.needs.backups,
               .may_reject_items = type.calls_fail != nullptr && *type.calls_fail,
               .max_failed_items = settings_.max_failed_items};
  for (const ClusterDevice& device : context_.devices.roster().devices)
    spec.devices.push_back({static_cast<SiteId>(device.rank), device.info.kind == DeviceKind::cuda,
                            device.info.memory_bytes});
  // A rank that is cut off waits two timeouts for rank 0, and then exits with its children.
  if (job_.outlasts_losses())
    spec.lost_items_seconds = 2 * context_.run.settings.rank_timeout_seconds + 1;
  if (job_.shards)
    spec.positions_before = std::bind_front(&ShardLayout::positions_before, job_.shards);
  if (is_debugged()) {
    spec.selection = {Selection::Purpose::debug};
    spec.selection.left_out.add_all_but(context_.run.settings.debug.items, spec.items);
  }
  return spec;
}

void JobRun::tell(const std::function<void(JobController&, double now)>& event) {
  guard([&] { event(controller_, context_.run.now()); });
  if (std::exchange(is_carrying_out_, true)) return;
  while (const std::optional<ControllerCommand> command = controller_.take_command())
    guard([&] { std::visit([this](const auto& held) { this->carry_out(held); }, *command); });
  is_carrying_out_ = false;
}

void JobRun::guard(const std::function<void()>& work) {
  try {
    work();
  } catch (const PolicyStalled& stall) {
    stop({Failure{FaultKind::run,
                  fmt::format("policy '{}': {}", settings_.balance.policy, stall.what())}});
  } catch (...) {
    stop({Failure::current()});
  }
}

/// The first outcome stands.
void JobRun::stop(JobOutcome outcome) {
  if (!outcome_) outcome_ = std::move(outcome);
  controller_.stop();
}

void JobRun::fail(Failure failure) {
  tell([&](JobController&, double) { stop({std::move(failure)}); });
}

void JobRun::start(bool is_alone) {
  has_gpus_to_itself_ =
      is_alone && controller_.attempts() == 0 && !context_.devices.health.is_any_late();
  attempt_.reset();
  reporter_.on_attempt();
  tell(&JobController::start);
}

void JobRun::on(Rank from, const TasksDone& done) {
  const JobCodeScope reducer_calls(attempt_.value().label());
  reporter_.on(from, done);
  tell([&](JobController& controller, double now) {
    for (const TaskResult& result : done.results) record(result, now);
    for (const Vacancy& vacancy : done.vacancies) controller.on_vacancy(vacancy, now);
    controller.after_completions(now);
  });
  if (is_in(done.stage)) output_.announce_runs(done.stage);
}

void JobRun::record(const TaskResult& result, double now) {
  const Completion& completion = result.completion;
  const DeviceId device = completion.device;
  if (result.usage.tile_rates) context_.run.tile_speeds->record(device, *result.usage.tile_rates);
  if (job_.cached) job_.cached->note_read(completion.blocks, result.usage.input_bytes);

  const DeviceView& view = controller_.scheduler()->view()[device];
  const std::optional<Task> task = view.find_task(completion.task);
  const auto committed = controller_.on_completion(completion, output_.place_of(result),
                                                   count_failed(result.tallies), now);
  reporter_.on_task(controller_.stage(), task, result, committed.has_value());
  if (task && sample_ && controller_.stage() == 0)
    sample_->observe(*task, completion, view, reporter_.seconds());
  if (!committed) return;

  output_.keep(*committed, result);
}

void JobRun::on(const TaskFailed& failed) {
  if (controller_.has_left(failed.task.device)) return;
  messages_.on(failed, reporter_.unit_of(controller_.stage()));
  tell([&](JobController& controller, double now) {
    controller.on_fault({failed.task, failed.failure.kind, failed.failure.item}, now);
  });
}

void JobRun::on(const DeviceLate& late) {
  const DeviceId device = late.task.device;
  if (controller_.has_left(device)) return;
  if (context_.devices.health.mark_late(device)) {
    context_.devices.notify_fault(
        device,
        fmt::format("a device is late: {} ({}, {})", late.cause, context_.devices.place_of(device),
                    range_text(late.task.range, reporter_.unit_of(controller_.stage()))));
  }
  tell([&](JobController& controller, double now) { controller.on_late(device, now); });
}

void JobRun::interrupt() {
  tell([](JobController& controller, double) { controller.interrupt(); });
  attempt_.reset();
}

void JobRun::on_loss(SiteId site) {
  if (!has_progress()) return;
  const bool has_input =
      std::ranges::all_of(job_.reads, [](auto& read) { return !!read->place(); });
  // A rank that wakes up could still write the old rows to that file.
  if (!has_input && (job_.starts_with<WriteRows>() || job_.starts_with<WriteParts>()))
    return fail({FaultKind::dataset_changed, "its input was lost with a rank or a GPU"});
  tell([&](JobController& controller, double) {
    has_input ? controller.on_site_lost(site) : controller.on_input_lost();
  });
}

void JobRun::withdraw() const {
  if (state() != State::ended) reporter_.withdraw();
}

void JobRun::carry_out(const PrepareStage& command) {
  if (state() != State::running) return;
  if (command.stage == 0) return is_passed_over() ? pass_over() : prepare_first_stage(command);
  Attempt& attempt = attempt_.value();
  if (!attempt.cut_partitions(command.stage)) return controller_.skip_stage();
  attempt.exchange_runs([this, &attempt, stage = command.stage] {
    tell([&](JobController& controller, double now) {
      controller.open_stage(attempt.plan_later_stage(stage), now);
    });
  });
}

void JobRun::prepare_first_stage(const PrepareStage& command) {
  for (const std::shared_ptr<Result>& read : job_.reads) {
    if (!read->place()) return stop({read->failure().value()});
  }
  Attempt& attempt =
      attempt_.emplace(context_, job_, settings_, output_, reporter_.report(), has_gpus_to_itself_);
  const std::vector<std::string> unfit = attempt.find_unfit_devices(command.purpose);
  for (std::uint32_t i = 0; i < unfit.size(); ++i) {
    if (unfit[i].empty() || controller_.has_left(DeviceId{i})) continue;
    controller_.leave_out(DeviceId{i});
    messages_.on_unfit(DeviceId{i}, unfit[i]);
    reporter_.on_device_left(DeviceId{i}, unfit[i]);
  }
  attempt.prepare(command, controller_, [this, &attempt] {
    tell([&](JobController& controller, double now) {
      controller.open_stage(attempt.plan_first_stage(), now);
    });
  });
}

void JobRun::pass_over() {
  const FinishedJob& finished = job_.entry.value().finished.value();
  const SavedJob& saved = finished.job;
  JobOutcome outcome{JobOutcome::Resumed{}, from_saved(saved.tallies)};
  if (saved.kind == SavedJob::Kind::cells) outcome.result = finished.rows;
  if (saved.kind == SavedJob::Kind::failed)
    outcome.result = Failure{saved.is_input_error ? FaultKind::input : FaultKind::run, saved.error};
  stop(std::move(outcome));
}

void JobRun::carry_out(const StageOpened& command) {
  reporter_.on_stage(command.stage, attempt_.value().items(), *command.scheduler);
  attempt_.value().on(command);
}

void JobRun::carry_out(const Decisions& command) { attempt_.value().on(command); }

void JobRun::carry_out(const StageClosed& command) {
  reporter_.on(command);
  attempt_.value().on(command);
}

void JobRun::carry_out(CollectFromDevices) {
  if (state() != State::running) return;
  output_.collect(attempt_.value().transfers(), [this](bool is_whole) {
    tell([&](JobController& controller, double) { controller.on_collected(is_whole); });
  });
}

void JobRun::carry_out(const DropCommits& command) {
  output_.drop(command);
  reporter_.on(command);
}

void JobRun::carry_out(const DropStages& command) {
  output_.drop(command);
  reporter_.on(command);
}

void JobRun::carry_out(AttemptEnded) { reporter_.on_attempt_ended(controller_.is_suspended()); }

void JobRun::carry_out(const DeviceLeft& command) {
  reporter_.on_device_left(command.device, messages_.on(command), command.last_view);
}

void JobRun::carry_out(const ItemSetAside& command) {
  output_.set_aside(command.position, messages_.on(command));
}

void JobRun::carry_out(const ItemBlamed& command) { messages_.on(command, output_.tallies()); }

void JobRun::carry_out(const JobEnded& command) {
  guard([&] {
    if (outcome_) return;
    outcome_ = command.reason == JobEnded::Reason::complete ? output_.finish()
                                                            : messages_.outcome_of(command);
  });
  const bool succeeded = outcome().failure() == nullptr;
  if (succeeded && sample_) reporter_.report().sample = sample_->estimate(reporter_.seconds());
  if (succeeded && !is_resumed_ && !is_passed_over())
    context_.history.note_seconds(job_.plan.name, reporter_.seconds());
  reporter_.on_end(outcome(),
                   succeeded || is_passed_over() ? outcome().tallies : output_.tallies());
}

}  // namespace yoke::detail
