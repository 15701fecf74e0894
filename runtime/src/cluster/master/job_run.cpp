#include "cluster/master/job_run.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "balance/policies.hpp"
#include "data/blocks.hpp"
#include "data/reading.hpp"
#include "job/registry.hpp"

namespace yoke::detail {
namespace {

/// Up to this, a stage's start goes straight to each rank.
constexpr std::size_t most_direct_start_bytes = std::size_t{28} << 10;

}  // namespace

JobRun::JobRun(MasterState& master, std::deque<NodeGroup>& groups, SubmittedJob job)
    : master_(master),
      groups_(groups),
      job_(std::move(job)),
      type_(find_job(job_.plan.job_key)),
      settings_(master.settings.for_job(job_.name)) {
  report_.name = job_.name;
  report_.policy = settings_.balance.policy;
  report_.items = job_.input->shape().positions;
  report_.cached = job_.cached != nullptr;
  report_.devices.resize(master_.retired.size());
  job_.plan.max_failed_items = job_.max_failed_items.value_or(settings_.max_failed_items);
  master_.messenger.take_traffic();
  prepare_map(true);
}

void JobRun::prepare_map(bool uses_nccl) {
  StagePlan& plan = job_.plan;
  plan.job = JobId{++master_.jobs_started};
  note_retired_devices();
  JobTransfers::Job transfers{plan, type_, job_.sides, false, {}};
  if (type_.set_up_cpu != nullptr || type_.sets_up_gpus) {
    transfers.gpus_have_sides = master_.setups.stamp(plan, job_.sides) && type_.sets_up_gpus;
  }
  if (job_.cached) {
    CachedPassSpec spec{plan.job_key, {}, {}, settings_.balance.later_passes()};
    for (std::uint32_t i = 0; i < report_.devices.size(); ++i) {
      spec.takes_part.push_back(report_.devices[i].sat_out.empty());
      spec.nodes.push_back(master_.nodes[index_of(master_.device(DeviceId{i}).rank)]);
    }
    transfers.moves = cached_pass_.emplace(job_.cached->record, spec).moves();
    transfers.item_bytes = job_.cached->item_bytes;
  }
  transfers_.emplace_back(master_, uses_nccl ? groups_ : no_groups_, report_, std::move(transfers))
      .before_map([this] {
        start_stage(transfers_.back().stage_start(), job_.input->shape(),
                    holdings_of(job_.plan.input));
      });
}

void JobRun::note_retired_devices() {
  for (std::uint32_t i = 0; i < report_.devices.size(); ++i) {
    if (master_.retired[i].empty() || !report_.devices[i].sat_out.empty()) continue;
    report_.devices[i].sat_out = master_.retired[i];
    last_loss_ = "all have been retired";
    if (cached_pass_) cached_pass_->on_loss(DeviceId{i}, {});
  }
}

/// Gives the scheduler an event. A user's policy may throw, and that fails only this job.
void JobRun::schedule(std::invocable auto event) {
  try {
    event();
  } catch (const PolicyStalled& stall) {
    fail({Failure::Kind::run,
          fmt::format("policy '{}': {}", settings_.balance.policy, stall.what())});
  } catch (...) {
    fail(Failure::current());
  }
}

void JobRun::start_stage(StageStart start, const SourceShape& input,
                         std::vector<Holding> holdings) {
  note_retired_devices();
  StagePlan& plan = start.plan;
  plan.id = stage_ = StageId{++master_.stages_started};
  plan.task_timeout_seconds = settings_.task_timeout_seconds;
  output_kind_ = output_kind(type_, plan);
  if (output_kind_ != OutputKind::cells) plan.output = *(output_ = master_.leases.new_dataset());
  if (output_kind_ == OutputKind::keys || output_kind_ == OutputKind::runs)
    shuffle_.emplace(master_, output_, plan, input);
  if (in_first_stage_) tallies_ = {};

  schedule([&] {
    scheduler_.emplace(stage_spec(plan, input, std::move(holdings)),
                       make_policy(settings_.balance, master_.report.roster), now(),
                       cached_pass_ ? &*cached_pass_ : nullptr);
  });
  if (ended_) return;

  std::set<Rank> ranks;
  for (const ClusterDevice& device : master_.report.roster.devices) ranks.insert(device.rank);
  if (encode(start).bytes->size() > most_direct_start_bytes) {
    master_.messenger.multicast(std::vector(ranks.begin(), ranks.end()), std::move(start));
  } else {
    std::map<Rank, Assignments> first = take_assignments();
    for (const Rank rank : ranks) {
      start.tasks = std::exchange(first[rank].tasks, {});
      master_.messenger.send(rank, start);
      if (!first[rank].recalls.empty()) master_.messenger.send(rank, std::move(first[rank]));
    }
  }
  advance();
}

StageSpec JobRun::stage_spec(const StagePlan& plan, const SourceShape& input,
                             std::vector<Holding> holdings) const {
  // NCCL reduces whatever cells a GPU holds, so none of them may lose a race.
  const bool cells_held = transfers_.back().any_holds_cells();
  StageSpec spec{.items = input.positions,
                 .devices = {},
                 .seal_seconds = cells_held ? std::numeric_limits<double>::infinity()
                                            : seal_seconds(type_, plan, 0),
                 .ordered = output_kind_ == OutputKind::rows || output_kind_ == OutputKind::runs,
                 .backups = settings_.balance.backups && job_.plan.needs.backups && !cells_held,
                 .holdings = std::move(holdings),
                 .hints = in_first_stage_ ? job_.hints : nullptr};
  const std::vector<SpeedProfile>& profiles = master_.profiles.of(job_.name);
  for (std::uint32_t i = 0; i < report_.devices.size(); ++i) {
    const ClusterDevice& device = master_.device(DeviceId{i});
    const std::uint32_t threads = plan.needs.blocking ? 1 : device.info.threads;
    spec.devices.push_back(
        {report_.devices[i].sat_out.empty() ? first_read_items(input) * threads : 0,
         static_cast<SiteId>(device.rank), plan.maps() ? profiles[i] : SpeedProfile{}});
  }
  return spec;
}

TimePoint JobRun::timer() const {
  return scheduler_ ? seconds_after(start_, scheduler_->timer()) : TimePoint::max();
}

void JobRun::on_timer() {
  schedule([&] { scheduler_->on_timer(std::max(now(), scheduler_->timer())); });
  advance();
}

void JobRun::on(Rank from, const TasksDone& done) {
  for (const BytesFrom& received : done.received) {
    master_.messenger.count(received.from, from, received.bytes, 0);
  }
  if (done.stage != stage_ || !scheduler_) return;
  report_.spilled_bytes += done.spilled_bytes;
  report_.early_bytes += done.early_bytes;
  schedule([&] {
    for (const TaskResult& result : done.results) record(result);
  });
  if (const std::uint64_t most = job_.plan.max_failed_items;
      !ended_ && tallies_.set_aside.size() > most) {
    return end({.failure = Failure{tallies_.set_aside.front().kind(), too_many_failed(most)},
                .tallies = tallies_});
  }
  if (!ended_ && shuffle_ && in_first_stage_ && !scheduler_->complete()) shuffle_->announce(stage_);
  advance();
}

void JobRun::record(const TaskResult& result) {
  const DeviceId device = result.completion.device;
  DeviceReport& report = report_.devices[index_of(device)];
  const TaskUsage& usage = result.usage;
  report.peak_memory_bytes = std::max(report.peak_memory_bytes, usage.peak_memory_bytes);
  report.copied += usage.copied;
  report.cache += usage.cache;
  if (in_first_stage_) {
    report.streams.insert(report.streams.end(), usage.stream_changes.begin(),
                          usage.stream_changes.end());
  }
  if (const std::vector<ItemRange>& blocks = result.completion.blocks; !blocks.empty()) {
    std::uint64_t items = 0;
    for (const ItemRange block : blocks) items += block.size();
    job_.cached->item_bytes = static_cast<double>(usage.input_bytes) / static_cast<double>(items);
  }

  const auto committed = scheduler_->on_completion(result.completion, now());
  if (!committed) return;
  if (result.stored_positions > 0) {
    stored_[committed->ranges.front().begin] = {{master_.device(device).rank, committed->id},
                                                result.stored_positions};
  }
  if (!result.runs.empty()) shuffle_->add(master_.device(device).rank, committed->id, result.runs);
  tallies_.absorb(result.tallies);
  if (result.cells_held) cell_holders_.insert(device);
  transfers_.back().note_commit(device, committed->id, result.tables);
  merge_cells(cells_, result.cells, type_.reducer);
}

void JobRun::on(const TaskFailed& failed) {
  if (failed.stage != stage_ || !scheduler_) return;
  const DeviceId device = failed.task.device;
  if (!report_.devices[index_of(device)].sat_out.empty()) return;
  std::string place = master_.report.roster.place_of(device);
  if (const ItemRange range = failed.task.range; !range.empty()) {
    const char* unit = !in_first_stage_                   ? "partitions"
                       : job_.input->shape().counts_bytes ? "bytes"
                                                          : "items";
    place += fmt::format(", {} {} to {}", unit, range.begin, range.end - 1);
  }
  const Failure::Kind kind = failed.failure.kind;
  last_loss_ = fmt::format("{} ({})", failed.failure.message, place);
  if (kind == Failure::Kind::run || kind == Failure::Kind::input) return fail({kind, last_loss_});

  if (failed.failure.retires_device()) {
    master_.retired[index_of(device)] = "retired: " + failed.failure.message;
  }
  if (kind == Failure::Kind::device_hang && !job_.plan.needs.backups) {
    return fail({Failure::Kind::run, last_loss_});
  }
  report_.devices[index_of(device)].sat_out = failed.failure.message;
  schedule([&] { scheduler_->remove_device(device, now()); });
  if (ended_) return;
  if (failed.failure.retires_device() && !scheduler_->stranded()) {
    master_.notify("retiring a device, whose work goes to others: " + last_loss_);
  }
  advance();
}

std::map<Rank, Assignments> JobRun::take_assignments() {
  std::map<Rank, Assignments> by_rank;
  const auto to_rank_of = [&](DeviceId device) -> Assignments& {
    return by_rank.try_emplace(master_.device(device).rank, Assignments{stage_}).first->second;
  };
  const Decisions decisions = scheduler_->take_decisions();
  for (const Task& task : decisions.tasks) {
    to_rank_of(task.device)
        .tasks.push_back({master_.device(task.device).local_index, task,
                          transfers_.back().may_hold(task.device)});
  }
  for (const Recall& recall : decisions.recalls)
    to_rank_of(recall.device).recalls.push_back(recall);
  return by_rank;
}

void JobRun::advance() {
  if (ended_) return;
  for (auto& [rank, assignments] : take_assignments()) {
    master_.messenger.send(rank, std::move(assignments));
  }
  if (scheduler_->stranded()) {
    fail({Failure::Kind::run, "no device is left that can run it: " + last_loss_});
  } else if (scheduler_->complete()) {
    end_stage();
    collect_held_results();
  }
}

void JobRun::collect_held_results() {
  const auto merge = [this](const Buffer& cells) { merge_cells(cells_, cells, type_.reducer); };
  const auto finish = [this](bool complete) {
    try {
      if (complete) return finish_stage();
      cells_.clear();
      prepare_map(false);
    } catch (...) {
      fail(Failure::current());
    }
  };
  if (transfers_.back().any_holds_keys()) return transfers_.back().collect_keys(*shuffle_, finish);
  if (cell_holders_.empty()) return finish(true);
  transfers_.back().after_map(std::exchange(cell_holders_, {}), merge, finish);
}

void JobRun::end_stage() {
  if (!scheduler_) return;
  // After a whole pass over cached data with nothing in flight, the next start says enough.
  if (!cached_pass_ || !scheduler_->complete() || !scheduler_->idle()) {
    master_.messenger.broadcast(StageEnd{stage_});
  }
  for (std::uint32_t i = 0; i < report_.devices.size(); ++i) {
    const DeviceTotals totals = scheduler_->totals(DeviceId{i});
    DeviceReport& device = report_.devices[i];
    device.busy_seconds += totals.busy_seconds;
    if (!in_first_stage_) {
      device.reduced_partitions = totals.committed_items;
      continue;
    }
    device.map = totals;
    if (job_.plan.maps()) master_.profiles.record(job_.name, DeviceId{i}, totals.profile);
  }
  scheduler_.reset();
  cached_pass_.reset();
}

void JobRun::finish_stage() {
  if (output_kind_ == OutputKind::cells)
    return end({.rows = finished_cells(), .tallies = tallies_});
  if (output_kind_ == OutputKind::rows) return end({.rows = stored_rows(), .tallies = tallies_});
  if (!job_.second_step)
    return end({.runs = shuffle_->layout(), .runs_lease = shuffle_->lease(), .tallies = tallies_});
  if (shuffle_->empty()) return end({.rows = stored_rows(), .tallies = tallies_});
  start_second_stage();
}

void JobRun::start_second_stage() {
  in_first_stage_ = false;
  // A size in items of the input says nothing about partitions.
  settings_.balance.task_items.reset();
  StagePlan plan;
  plan.job = job_.plan.job;
  plan.step = std::move(*job_.second_step);
  plan.job_key = job_.plan.job_key;
  plan.job_bytes = job_.plan.job_bytes;
  plan.runs = shuffle_->layout();
  report_.partitions = plan.runs->partitions();
  const SourceShape numbers{.positions = plan.runs->partitions()};
  std::vector<Holding> holdings = shuffle_->holdings(*plan.runs);
  start_stage({std::move(plan), std::make_shared<std::vector<HostBatch>>(), {}}, numbers,
              std::move(holdings));
}

SourcePtr JobRun::stored_rows() {
  StoredLayout layout;
  layout.dataset = *output_;
  layout.shape.columns = job_.result_columns;
  std::uint64_t& rows = layout.shape.positions;
  for (const auto& [first_item, segment] : stored_) {
    if (rows == job_.most_result_rows) break;
    layout.parts.push_back(segment.place);
    layout.ends.push_back(rows = std::min(rows + segment.positions, job_.most_result_rows));
  }
  return make_stored_source(std::move(layout), master_.parts, output_);
}

SourcePtr JobRun::finished_cells() const {
  const DenseShape shape = job_.plan.shape;
  const Buffer untouched = identity_cells(type_.reducer, cells_.empty() ? shape.cells() : 0);
  const std::byte* cells = cells_.empty() ? untouched.data() : cells_.data();

  const auto rows = std::make_shared<HostBatch>();
  rows->reset(type_.output.size());
  for (std::uint64_t key = 0; key < shape.keys; ++key) {
    type_.reducer.finish(cells + key * shape.row_width * type_.reducer.state_bytes, shape.row_width,
                         BatchWriter(*rows));
  }
  return make_block_source(rows);
}

void JobRun::end(JobResult result) {
  end_stage();
  ended_ = true;
  if (result.failure) {
    report_.error = result.failure->message =
        fmt::format("job {} failed: {}", job_.name, result.failure->message);
  }
  if (!result.tallies.set_aside.empty()) result.input = job_.input;
  report_.seconds = now();
  report_.counters = tallies_.counters;
  report_.failed_items = tallies_.set_aside.size();
  report_.traffic = master_.messenger.take_traffic();
  master_.report.jobs.push_back(std::move(report_));
  job_.result.set_value(std::move(result));
}

}  // namespace yoke::detail
