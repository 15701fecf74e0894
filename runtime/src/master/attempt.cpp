#include "master/attempt.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "data/reading.hpp"
#include "job/registry.hpp"
#include "master/balance/policies.hpp"

namespace yoke::detail {
namespace {

/// The smallest task for one of `threads`. Each line of a small file may be a long run of a sweep,
/// so the first task must not hold them all.
std::uint64_t thread_items_of(const SourceShape& input, std::uint64_t threads) {
  constexpr std::uint64_t pieces_per_thread = 16;
  constexpr std::uint64_t shortest_line_bytes = 16;
  return std::min(first_read_items(input),
                  std::max(input.positions / (pieces_per_thread * threads), shortest_line_bytes));
}

/// Each with the smallest task that occupies its threads.
std::vector<StageDevice> stage_devices(const DevicePool& pool, const SourceShape& input,
                                       const StagePlan& plan) {
  std::uint64_t all_threads = 0;
  for (const ClusterDevice& device : pool.roster().devices) all_threads += device.info.threads;
  // All of a CPU's threads work on one tile together.
  const bool has_teams = std::holds_alternative<ComputeTiles>(plan.step);
  std::vector<StageDevice> devices;
  devices.reserve(pool.size());
  for (const ClusterDevice& device : pool.roster().devices) {
    const bool is_cpu = device.info.kind == DeviceKind::cpu;
    // A device says for itself when it has more than one child process.
    const bool is_serial = plan.job.needs.blocking || runs_in_processes(plan.job.key);
    const std::uint32_t threads = is_serial ? 1 : device.info.threads;
    const bool takes_items_singly = plan.job.key == command_job_key ||
                                    (is_cpu && !has_teams && plan.job.key != function_job_key);
    const std::uint64_t thread_items =
        is_cpu ? thread_items_of(input, all_threads) : first_read_items(input);
    devices.push_back({.least_items = thread_items * threads,
                       .site = static_cast<SiteId>(device.rank),
                       .memory = pool.memory_of(static_cast<DeviceId>(devices.size())),
                       .threads = takes_items_singly ? threads : 0});
  }
  return devices;
}

}  // namespace

JobSettings settings_of(const JobDefinition& job, const Settings& settings) {
  JobSettings own = settings.for_job(job.plan.name);
  own.max_failed_items = job.max_failed_items.value_or(own.max_failed_items);
  if (job.times_devices) own.balance.policy = "equal";
  if (settings.debug.job > 0) {
    own.task_timeout_seconds = std::numeric_limits<double>::infinity();
    own.balance.backups = false;
  }
  return own;
}

Attempt::Attempt(const JobContext& context, const SubmittedJob& job, const JobSettings& settings,
                 JobOutput& output, JobReport& report, bool has_gpus_to_itself)
    : context_(context),
      job_(job),
      settings_(settings),
      type_(find_job(job.plan.key)),
      output_(output),
      has_gpus_to_itself_(has_gpus_to_itself),
      exchanges_(context.run.settings.nccl, context.devices, context.node_groups, report),
      first_plan_{.attempt = context.stages.new_attempt(),
                  .step = job.steps.front(),
                  .job = job.plan,
                  .input = {.source = job.source, .prepare_place = settings.prepare_place}},
      first_devices_(stage_devices(context.devices, job.input_shape, first_plan_)) {
  if (context.run.settings.debug.job > 0) first_plan_.job.needs.timeout_seconds = 0;
  // A side that has been made again may differ from the one in a kept table.
  if (job.join_table && (job.plan.gathered_sides.empty() || context.results.rebuilds() == 0))
    first_plan_.input.join_table = *job.join_table;
  locate_results(first_plan_.input.source, job.reads);
  for (GatheredSide& side : first_plan_.job.gathered_sides) locate_results(side.source, job.reads);
  if (!first_plan_.maps()) return;
  const std::vector<SpeedProfile>& profiles = context.history.profiles.of(job.plan.name);
  for (std::size_t i = 0; i < profiles.size(); ++i) first_devices_[i].profile = profiles[i];
}

std::vector<std::string> Attempt::find_unfit_devices(Selection::Purpose purpose) {
  auto* const tiles = std::get_if<ComputeTiles>(&first_plan_.step);
  if (tiles == nullptr) return {};
  tiles->tile_bands = settings_.tile_rows;
  // A trial, a sample and a policy of the user's choice all go by single bands.
  const bool sizes_tasks = settings_.balance.policy == "adaptive" &&
                           purpose != Selection::Purpose::bisection &&
                           purpose != Selection::Purpose::sample;
  TileSpeeds::Outlook outlook =
      context_.run.tile_speeds->look_at(*job_.tiles, {job_.plan.memory_bytes, settings_});
  std::vector<std::string> causes;
  for (auto& [unfit, planned] : outlook.devices) {
    const TileSpread::Share share = sizes_tasks ? planned : TileSpread::Share{};
    first_devices_[causes.size()].least_items = share.least_bands;
    first_devices_[causes.size()].profile = share.profile;
    causes.push_back(std::move(unfit));
  }
  return causes;
}

bool Attempt::maps_items() const { return first_plan_.maps() && !job_.input_shape.counts_bytes; }

bool Attempt::remembers_items() const {
  return maps_items() && settings_.balance.policy == "adaptive";
}

bool Attempt::is_known_to_be_short() const {
  const std::optional<double> last_seconds = context_.history.seconds_of(job_.plan.name);
  return last_seconds && *last_seconds < context_.run.settings.checkpoint_every_seconds / 10;
}

void Attempt::prepare(const PrepareStage& command, const JobController& controller,
                      std::function<void()> ready) {
  static_cast<ItemRules&>(first_plan_.faults) = command.item_rules;
  JobTransfers::Job transfers{first_plan_, type_, job_.sides};
  for (const GatheredSide& side : job_.plan.gathered_sides)
    transfers.side_results.push_back(
        job_.reads.at(from_state<std::size_t>(side.source.state))->place());
  transfers.has_gpus_to_itself = has_gpus_to_itself_;
  // Cells that GPUs keep are in no checkpoint.
  transfers.may_reduce_at_end = has_gpus_to_itself_ &&
                                command.purpose != Selection::Purpose::sample &&
                                (!job_.entry || is_known_to_be_short());
  if (type_.set_up_cpu != nullptr || type_.sets_up_gpus) {
    transfers.gpus_have_sides =
        context_.history.setups.stamp(first_plan_, job_.sides) && type_.sets_up_gpus;
  }
  // A pass hands out whole blocks, so what is left of one is read from the source.
  if (job_.cached && command.is_whole) plan_cached_pass(controller, transfers);
  context_.run.heartbeats.expect_copies(job_.plan.side_bytes() +
                                        first_plan_.shape().cells() * type_.reducer.state_bytes);
  transfers_.emplace(context_, exchanges_, std::move(transfers)).before_map(std::move(ready));
}

void Attempt::plan_cached_pass(const JobController& controller, JobTransfers::Job& transfers) {
  CachedDataset& cached = *job_.cached;
  const std::uint64_t rebuilds = context_.results.rebuilds();
  if (cached.rebuilds != rebuilds && !job_.reads.empty())
    cached = {.lease = context_.run.leases.new_dataset(), .rebuilds = rebuilds};
  first_plan_.input.cache = *cached.lease;
  CachedPassSpec spec{job_.plan.key, {}, {}, settings_.balance.later_passes()};
  for (std::uint32_t i = 0; i < context_.devices.size(); ++i) {
    spec.takes_part.push_back(!controller.has_left(DeviceId{i}));
    spec.nodes.push_back(context_.devices.node_of(DeviceId{i}));
  }
  transfers.cached = {*cached.lease, cached_pass_.emplace(cached.record, spec).moves(),
                      cached.item_bytes};
}

PreparedStage Attempt::plan_first_stage() {
  start_ = transfers().stage_start();
  label_ = JobLabel::of(job_.plan.name, job_.map_number,
                        name_of(job_.input_shape.counts_bytes ? Unit::bytes : Unit::items));
  PreparedStage stage = plan_stage(
      0, job_.input_shape, holdings_of(first_plan_.input.source, job_.input_shape.positions),
      settings_.balance);
  stage.spec.devices = std::move(first_devices_);
  stage.spec.hints = job_.hints;
  stage.spec.item_length = job_.plan.key == command_job_key ? ItemLength::always_long
                           : maps_items()                   ? ItemLength::long_until_measured
                                                            : ItemLength::measured;
  if (!job_.hints && remembers_items())
    stage.spec.hints = context_.history.profiles.item_costs(job_.plan.name, items_);
  if (job_.shards) stage.spec.shard_ends = job_.shards->ends;
  stage.cached = cached_pass_ ? &*cached_pass_ : nullptr;
  stage.needs_devices_to_itself = transfers().relies_on_nccl();
  stage.seals_only_at_end = transfers().reduces_at_end();
  return stage;
}

bool Attempt::cut_partitions(std::size_t stage) {
  std::optional<JobOutput::Partitions> partitions = output_.partition_for(stage);
  if (!partitions) return false;
  holdings_ = std::move(partitions->holdings);
  start_ = {{.attempt = first_plan_.attempt, .step = job_.steps[stage]},
            std::make_shared<std::vector<HostBatch>>(),
            {}};
  StagePlan& plan = start_.plan;
  plan.job.key = job_.plan.key;
  plan.job.name = job_.plan.name;
  plan.job.bytes = job_.plan.bytes;
  plan.job.needs.host_only = job_.plan.needs.host_only;
  *partitions_of(plan.step) = std::move(partitions->runs);
  if (auto* join = std::get_if<JoinRows>(&plan.step))
    join->right_runs = job_.reads.back()->place()->runs.value();
  return true;
}

void Attempt::exchange_runs(std::function<void()> ready) {
  const Step& step = start_.plan.step;
  const auto* const join = std::get_if<JoinRows>(&step);
  detail::exchange_runs(exchanges_, *partitions_of(step),
                        join != nullptr ? &join->right_runs : nullptr, std::move(holdings_),
                        [this, ready = std::move(ready)](std::vector<Holding> holdings) {
                          holdings_ = std::move(holdings);
                          ready();
                        });
}

PreparedStage Attempt::plan_later_stage(std::size_t stage) {
  const StagePlan& plan = start_.plan;
  const SourceShape numbers{.positions = partitions_of(plan.step)->partitions()};
  label_ = JobLabel::of(job_.plan.name, 0, name_of(Unit::partitions));

  BalanceSettings balance = settings_.balance;
  // A size in items of the input says nothing about partitions.
  balance.task_items.reset();
  PreparedStage prepared = plan_stage(stage, numbers, std::move(holdings_), balance);
  prepared.spec.devices = stage_devices(context_.devices, numbers, plan);
  return prepared;
}

/// Completes `start_`, and gives all of the stage but its devices.
PreparedStage Attempt::plan_stage(std::size_t stage, const SourceShape& input,
                                  std::vector<Holding> holdings, const BalanceSettings& balance) {
  StagePlan& plan = start_.plan;
  plan.id = stage_id_ = context_.stages.next_stage();
  plan.faults.task_timeout_seconds = settings_.task_timeout_seconds;
  plan.faults.allows_backups = plan.job.needs.backups && balance.backups;
  plan.faults.label = label_;
  items_ = input.positions;
  context_.run.parts->label_reads(context_.stages.is_any_open() ? JobLabel{} : label_);
  output_.begin_stage(stage, plan, input);

  const OutputKind kind = output_kind(type_, plan.step);
  StageSpec spec{.items = items_,
                 .devices = {},
                 .seal_seconds = seal_seconds(type_, plan.step, 0),
                 .ordered = kind == OutputKind::rows || kind == OutputKind::runs,
                 .backups = balance.backups,
                 .holdings = std::move(holdings),
                 .first_segment = SegmentId{static_cast<std::uint64_t>(plan.id) << 32}};
  // Under fifo, a device that another job has is not worth waiting for.
  if (context_.run.settings.share_policy == SharePolicy::fifo) spec.home_patience_seconds = 0;
  return {std::move(spec), make_policy(balance, context_.devices.roster())};
}

void Attempt::on(const StageOpened& command) {
  context_.stages.open(std::exchange(start_, {}), command.first_tasks);
}

void Attempt::on(const Decisions& decisions) { context_.stages.send(stage_id_, decisions); }

void Attempt::on(const StageClosed& command) {
  const StageScheduler& scheduler = *command.scheduler;
  const bool is_cached = command.stage == 0 && cached_pass_;
  // After a whole pass over cached data with nothing in flight, the next start says enough.
  is_cached&& scheduler.complete() && scheduler.idle() ? context_.stages.close_quietly(stage_id_)
                                                       : context_.stages.close(stage_id_);
  if (command.stage > 0) return;
  const bool shows_speeds = first_plan_.maps() &&
                            command.purpose != Selection::Purpose::bisection &&
                            command.purpose != Selection::Purpose::search;
  for (std::uint32_t i = 0; i < context_.devices.size(); ++i) {
    const DeviceTotals totals = scheduler.totals(DeviceId{i});
    if (totals.backed_up_items > 0 && !scheduler.is_clear_of(DeviceId{i}))
      exchanges_.note_left_behind(DeviceId{i});
    if (shows_speeds) context_.history.profiles.record(job_.plan.name, DeviceId{i}, totals.profile);
  }
  const StageView& view = scheduler.view();
  const bool were_all_timed = scheduler.complete() && view.total_items == items_ &&
                              std::ranges::all_of(view.devices, [](const DeviceView& it) {
                                return it.threads > 0 || it.speed.samples() == 0;
                              });
  if (remembers_items() && were_all_timed)
    context_.history.profiles.record(job_.plan.name, scheduler.item_times().uneven_seconds());
  cached_pass_.reset();
}

}  // namespace yoke::detail
