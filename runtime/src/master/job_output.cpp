#include "master/job_output.hpp"

#include <algorithm>
#include <utility>

#include "base/archive.hpp"
#include "base/sum_overflow.hpp"
#include "job/registry.hpp"

namespace yoke::detail {

JobOutput::JobOutput(const JobContext& context, const JobDefinition& job, JobProgress resumed)
    : context_(context), job_(job), type_(find_job(job.plan.key)), progress_(std::move(resumed)) {
  progress_.resize(job.steps.size());
}

std::vector<StageCommits> JobOutput::resumed_commits() const {
  std::vector<StageCommits> stages;
  // Rank 0 holds all of it, so none can be lost.
  for (const StageProgress& stage : progress_)
    stages.emplace_back().settle(stage.done().ranges(), count_failed(stage.all_tallies()));
  return stages;
}

Tallies JobOutput::tallies() const {
  Tallies all = searched_;
  all.absorb(uncollected_.tallies);
  for (const StageProgress& stage : progress_) all.absorb(stage.all_tallies());
  return all;
}

void JobOutput::begin_stage(std::size_t stage, StagePlan& plan, const SourceShape& input) {
  StageProgress& progress = progress_[stage_ = stage];
  shuffle_.reset();
  const OutputKind kind = output_kind(type_, plan.step);
  if (kind == OutputKind::cells && plan.output.reducing_gpus.empty()) return;
  if (!progress.dataset) progress.dataset = context_.run.leases.new_dataset();
  plan.output.dataset = *progress.dataset;
  if (kind == OutputKind::cells || kind == OutputKind::rows) return;
  shuffle_.emplace(context_.devices, context_.run.messenger, kind, plan.output, input);
  for (const auto& segment : progress.segments) shuffle_->add(segment->runs);
}

std::optional<JobOutput::Partitions> JobOutput::partition_for(std::size_t stage) {
  if (shuffle_.value().empty()) return std::nullopt;
  std::vector<Cut>& cuts = progress_[stage].cuts;
  RunLayout runs = shuffle_->layout(std::move(cuts));
  cuts = runs.cuts;
  std::vector<Holding> holdings = shuffle_->holdings(runs);
  return Partitions{std::move(runs), std::move(holdings)};
}

std::optional<SiteId> JobOutput::gpu_of(const TaskResult& result) const {
  if (result.resident.rows == 0) return std::nullopt;
  return context_.devices.memory_of(result.completion.device);
}

OutputPlace JobOutput::place_of(const TaskResult& result) const {
  const bool has_cells = output_kind(type_, job_.steps[stage_]) == OutputKind::cells;
  OutputPlace place{.is_on_device = has_cells && result.stored_positions > 0};
  if (result.stored_positions > 0 || !result.runs.empty())
    place.sites.push_back(static_cast<SiteId>(context_.devices[result.completion.device].rank));
  if (const std::optional<SiteId> gpu = gpu_of(result)) place.sites.push_back(*gpu);
  return place;
}

void JobOutput::keep(const JobController::Committed& committed, const TaskResult& result) {
  if (!committed.is_kept) return searched_.absorb(result.tallies);
  const Ledger::Segment& segment = committed.segment;
  if (job_.take_outputs) {
    const std::span<const std::byte> bytes(result.cells.data(), result.cells.size());
    job_.take_outputs(ArchiveReader(bytes).read<std::vector<CommandOutput>>(), result.tallies);
    return settle(segment.ranges, result.tallies);
  }
  const Rank rank = context_.devices[segment.device].rank;
  const OutputPlace place = place_of(result);
  merge_cells(place.is_on_device ? uncollected_.cells : progress_[stage_].cells, result.cells,
              type_.reducer);
  if (place.sites.empty()) return settle(segment.ranges, result.tallies);
  if (place.is_on_device) {
    uncollected_.kept.push_back({segment.device, {rank, segment.id}});
    uncollected_.ranges.insert(uncollected_.ranges.end(), segment.ranges.begin(),
                               segment.ranges.end());
    return uncollected_.tallies.absorb(result.tallies);
  }
  const auto stored = std::make_shared<StoredSegment>(
      StoredSegment{segment.id,
                    segment.ranges,
                    {rank, segment.id, gpu_of(result)},
                    result.stored_positions,
                    place_runs(rank, segment.id, result.runs, gpu_of(result)),
                    result.tallies,
                    result.resident});
  if (!stored->runs.empty()) shuffle_.value().add(stored->runs);
  progress_[stage_].segments.push_back(stored);
}

void JobOutput::settle(const std::vector<ItemRange>& ranges, const Tallies& tallies) {
  for (const ItemRange range : ranges) progress_[stage_].settled.add(range);
  progress_[stage_].tallies.absorb(tallies);
}

void JobOutput::announce_runs(StageId stage) {
  if (shuffle_) shuffle_->announce(stage);
}

void JobOutput::set_aside(std::uint64_t position, std::string cause) {
  StageProgress& progress = progress_.front();
  progress.settled.add({position, position + 1});
  progress.tallies.set_aside.push_back(
      {{{.index = position}, std::move(cause)}, std::nullopt, true});
}

void JobOutput::collect(JobTransfers& transfers, const std::function<void(bool)>& done) {
  const auto merge = [this](const Buffer& cells) {
    merge_cells(uncollected_.cells, cells, type_.reducer);
  };
  const auto conclude = [this, done](bool is_whole) {
    Uncollected all = std::exchange(uncollected_, {});
    if (is_whole) {
      settle(all.ranges, all.tallies);
      Buffer& cells = progress_[stage_].cells;
      if (cells.empty()) std::swap(cells, all.cells);
      merge_cells(cells, all.cells, type_.reducer);
    }
    done(is_whole);
  };
  transfers.collect_cells(*progress_[stage_].dataset, uncollected_.kept, merge, conclude);
}

void JobOutput::drop(const DropCommits& command) {
  std::set<SegmentId> lost;
  for (const Commit& commit : command.commits) lost.insert(commit.segment);
  std::erase_if(progress_[command.stage].segments,
                [&](const auto& segment) { return lost.contains(segment->id); });
  // Commits are dropped only between attempts, when no uncollected cells still count.
  uncollected_ = {};
}

void JobOutput::drop(const DropStages& command) {
  progress_.resize(command.first_stage);
  progress_.resize(job_.steps.size());
}

JobOutcome JobOutput::finish() {
  const OutputKind kind = output_kind(type_, job_.steps.back());
  if (kind == OutputKind::cells) return {finished_cells(), tallies()};
  if (kind == OutputKind::rows) return {stored_rows(), tallies()};
  const ResultPlace runs{.lease = progress_[stage_].dataset, .runs = shuffle_.value().layout()};
  return {std::make_shared<const ResultPlace>(runs), tallies()};
}

JobOutcome::Place JobOutput::stored_rows() {
  StageProgress& progress = progress_.back();
  // A stage with no items never began.
  if (!progress.dataset) progress.dataset = context_.run.leases.new_dataset();
  std::ranges::sort(progress.segments, {},
                    [](const auto& segment) { return segment->ranges.front().begin; });
  StoredLayout layout;
  layout.dataset = *progress.dataset;
  layout.shape.columns = job_.result_columns;
  std::uint64_t& rows = layout.shape.positions;
  for (const auto& segment : progress.segments) {
    if (segment->rows == 0 || rows == job_.most_result_rows) continue;
    layout.parts.push_back(segment->rows_place);
    layout.resident += segment->resident;
    layout.ends.push_back(rows = std::min(rows + segment->rows, job_.most_result_rows));
  }
  return std::make_shared<ResultPlace>(ResultPlace{
      progress.dataset, layout, make_stored_source(layout, context_.run.parts, progress.dataset)});
}

SourcePtr JobOutput::finished_cells() {
  const DenseShape shape = shape_of(job_.steps.back());
  Buffer cells = std::move(progress_.back().cells);
  if (cells.empty()) cells = identity_cells(type_.reducer, shape.cells());
  const auto rows = std::make_shared<HostBatch>();
  rows->reset(type_.output.size());
  for (std::uint64_t key = 0; key < shape.keys; ++key) {
    try {
      type_.reducer.finish(cells.data() + key * shape.row_width * type_.reducer.state_bytes,
                           shape.row_width, BatchWriter(*rows));
    } catch (const SumOverflow& overflow) {
      if (type_.form == JobForm::value) throw;
      throw overflow.of(fmt::format("key {}", key));
    }
  }
  return make_block_source(rows);
}

}  // namespace yoke::detail
