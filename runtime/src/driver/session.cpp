#include "driver/session.hpp"

#include <algorithm>
#include <cmath>

#include "base/archive.hpp"
#include "base/type_names.hpp"
#include "data/batch_shape.hpp"
#include "data/sharded_source.hpp"
#include "driver/globals/global_check.hpp"
#include "job/job_families.hpp"
#include "job/registry.hpp"
#include "net/stored_sources.hpp"

namespace yoke::detail {
namespace {

/// GPUs number cells with 32 bits.
constexpr std::uint64_t most_cells = std::uint64_t{1} << 31;

/// The type of all jobs that have no code of the user's.
struct BuiltIn {};
const bool built_in_registered = [] {
  JobType type;
  type.job = type.call = &typeid(BuiltIn);
  type.form = JobForm::transform;
  return register_job(type);
}();

class Shipper final : public SourceShipper {
 public:
  Shipper(Parts& parts, Leases& leases, SubmittedJob& job)
      : parts_(parts), leases_(leases), job_(job) {}

  SourceSpec ship(SourcePtr source) override {
    if (std::shared_ptr<Result> result = result_in(*source)) {
      job_.reads.push_back(std::move(result));
      return {std::string(result_kind), to_state(job_.reads.size() - 1), {}};
    }
    const Lease lease = leases_.new_dataset();
    job_.keep_alive.push_back(lease);
    parts_.put(*lease, SegmentId{}, source);
    return describe_stored({*lease,
                            source->shape(),
                            {{master_rank, SegmentId{}}},
                            {source->shape().positions},
                            source->files()});
  }

 private:
  Parts& parts_;
  Leases& leases_;
  SubmittedJob& job_;
};

std::shared_ptr<const CostHints> sample_costs(const CallOptions& options, const SourceShape& input,
                                              const std::string& job) {
  return std::make_shared<const CostHints>(input.positions, [&](std::uint64_t position) {
    const double cost = options.item_cost(position);
    if (!std::isfinite(cost) || cost < 0) {
      throw Error(
          fmt::format("job {}: item_cost gives {} for {} {}; a cost is finite, and 0 or more", job,
                      cost, input.counts_bytes ? "byte" : "item", position));
    }
    // Any scale will do, and at this one rounding cannot carry a mean past the largest double.
    return cost / 2;
  });
}

Claim claim_of(const CallOptions::Sharing& sharing, const std::string& job) {
  const Claim claim{sharing.priority.value_or(0), sharing.weight.value_or(1),
                    sharing.max_devices.value_or(Claim{}.most_devices),
                    sharing.device_memory_bytes};
  const bool is_weight = claim.weight >= 1e-6 && claim.weight <= 1e6;
  if (!is_weight) {
    throw Error(fmt::format("job {} has a weight of {}; a weight is from 0.000001 to 1000000", job,
                            claim.weight));
  }
  if (claim.most_devices == 0)
    throw Error(fmt::format("job {} needs a max_devices of 1 or more", job));
  if (claim.memory_bytes == 0)
    throw Error(fmt::format("job {} needs a device_memory_bytes of 1 or more", job));
  return claim;
}

}  // namespace

void DriverSession::check_globals(std::shared_ptr<Twin> twin) {
  const auto is_elsewhere = [](const ClusterDevice& device) { return device.rank != master_rank; };
  if (std::ranges::any_of(roster_.devices, is_elsewhere))
    global_check_ = std::make_shared<GlobalCheck>(std::move(twin), settings_);
}

SubmittedJob DriverSession::prepare(Step step, const std::string& name, SourcePtr input,
                                    const CallOptions& options) {
  broadcast_sides_.forget_dropped();
  SubmittedJob job;
  job.plan.name = options.name.empty() ? name : options.name;
  job.steps.push_back(std::move(step));
  job.plan.key = job_key(typeid(BuiltIn));
  job.max_failed_items = options.max_failed_items;
  job.claim = claim_of(options.sharing, job.plan.name);
  job.plan.memory_bytes = job.claim.memory_bytes;
  job.plan.expects_others = !options.is_awaited;
  if (options.item_cost) job.hints = sample_costs(options, input->shape(), job.plan.name);
  job.source = describe(input, job);
  job.input_shape = input->shape();
  if (const ShardedSource* sharded = ShardedSource::in(*input)) job.shards = sharded->layout();
  job.input = std::move(input);
  return job;
}

SourceSpec DriverSession::describe(const SourcePtr& source, SubmittedJob& job) {
  for (SourcePtr& leaf : leaves_of(source)) {
    if (!result_in(*leaf)) job.keep_alive.push_back(std::move(leaf));
  }
  Shipper shipper(*parts_, leases_, job);
  return source->describe(shipper);
}

void DriverSession::enter(SubmittedJob& job) {
  if (!journal_) return;
  // This reads from the job's sources.
  const JobCodeScope job_code(JobLabel::of(job.plan.name, 0, "items"));
  job.entry = journal_->enter(identifier_.of(job), *parts_, leases_);
}

std::shared_ptr<const Ticket> DriverSession::start(SubmittedJob job) {
  job.id = ClaimId{jobs_submitted_++};
  // The master would only find out that the device runs such a job alone.
  if (job.plan.needs.blocking || !job.starts_with<MapItems>()) job.claim.memory_bytes.reset();
  auto ticket = std::make_shared<Ticket>(job, send_, failed_items_);
  submit_(std::move(job));
  return ticket;
}

void DriverSession::add_sides(std::vector<SideRequest> sides, const JobType& type,
                              SubmittedJob& job) {
  // Whether a `setup` still holds is told from the side data's bytes.
  const bool sets_up = type.set_up_cpu != nullptr || type.sets_up_gpus;
  std::vector<HostBatch> batches;
  for (SideRequest& side : sides) {
    if (!side.source || sets_up || !result_in(*side.source)) {
      job.plan.sides.push_back(BatchShape::of(
          batches.emplace_back(side.source ? read_whole(*side.source) : std::move(side.items))));
      continue;
    }
    const std::uint64_t rows = side.source->shape().positions;
    job.plan.gathered_sides.push_back(
        {static_cast<std::uint32_t>(batches.size()), describe(side.source, job)});
    job.plan.sides.push_back(
        {.columns = {
             {.rows = rows, .row_bytes = side.item_bytes, .data_bytes = rows * side.item_bytes}}});
    batches.emplace_back();
  }
  job.sides = std::make_shared<std::vector<HostBatch>>(std::move(batches));
}

std::shared_ptr<const JobTicket> DriverSession::submit(JobRequest request) {
  const std::string key = job_key(*request.call);
  return submit(key, std::move(request));
}

SubmittedJob DriverSession::prepare(const std::string& key, JobRequest request) {
  const JobType& type = find_job(key);
  const bool sorts = type.write_sort_keys != nullptr;
  SubmittedJob job =
      sorts
          ? prepare(SortRuns{request.most_items}, "Sort", request.input, request.options)
          : prepare(MapItems{request.shape}, short_name(*type.job), request.input, request.options);
  JobPlan& plan = job.plan;
  plan.key = key;
  job.most_result_rows = request.most_items;
  job.sorts_by_floats = request.sorts_by_floats;
  job.result_columns = static_cast<std::uint32_t>(type.key.size() + type.output.size());
  if (sorts) {
    job.steps.emplace_back(MergeRuns{});
  } else if (type.form == JobForm::keyed) {
    job.steps.emplace_back(ReduceKeys{});
  } else if (type.reduce_group != nullptr) {
    job.steps.emplace_back(ReduceGroups{});
    job.result_columns = static_cast<std::uint32_t>(type.group_output.size());
  }

  const DenseShape shape = request.shape;
  if (shape.keys > most_cells || shape.row_width > most_cells || shape.cells() > most_cells) {
    throw Error(fmt::format(
        "job {} has {} keys of width {}; a dense result has from 0 to 2^31 values", job.plan.name,
        static_cast<std::int64_t>(shape.keys), static_cast<std::int64_t>(shape.row_width)));
  }
  plan.bytes = std::move(request.job_bytes);
  plan.needs = request.needs;
  if (std::isnan(plan.needs.timeout_seconds) || plan.needs.timeout_seconds < 0) {
    throw Error(fmt::format("job {} needs a timeout_seconds of 0 or more", job.plan.name));
  }
  add_sides(std::move(request.sides), type, job);
  if (const auto* cached = dynamic_cast<const CachedSource*>(request.input.get());
      cached != nullptr && !sorts) {
    job.cached = cached->dataset();
  }
  const bool is_users_code = runs_in_processes(key) || find_in_job_families(key) == nullptr;
  if (!sorts && is_users_code) job.map_number = ++maps_submitted_;
  return job;
}

std::shared_ptr<const JobTicket> DriverSession::submit_commands(
    JobRequest request, decltype(JobDefinition::take_outputs) take) {
  SubmittedJob job = prepare(std::string(command_job_key), std::move(request));
  job.take_outputs = std::move(take);
  return start(std::move(job));
}

SourcePtr DriverSession::copy(const SourcePtr& rows, const CallOptions& options) {
  SubmittedJob job = prepare(CopyRows{}, "Cache", rows, options);
  job.result_columns = rows->shape().columns;
  return enter_and_run(std::move(job)).rows;
}

std::shared_ptr<const JobTicket> DriverSession::submit(const std::string& key, JobRequest request) {
  SubmittedJob job = prepare(key, std::move(request));
  auto sequel = global_check_ ? global_check_->before(job) : nullptr;
  enter(job);
  std::shared_ptr<const JobTicket> ticket = start(std::move(job));
  return sequel ? global_check_->guard(std::move(ticket), std::move(sequel)) : ticket;
}

SourcePtr DriverSession::cache(SourcePtr source) {
  if (dynamic_cast<const CachedSource*>(source.get()) != nullptr) return source;
  return std::make_shared<CachedSource>(std::move(source), leases_.new_dataset());
}

}  // namespace yoke::detail
