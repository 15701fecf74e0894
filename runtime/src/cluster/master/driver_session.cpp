#include "cluster/master/driver_session.hpp"

#include <cmath>

#include "base/type_names.hpp"
#include "job/registry.hpp"

namespace yoke::detail {
namespace {

/// GPUs number cells with 32 bits.
constexpr std::uint64_t most_cells = std::uint64_t{1} << 31;

class Ticket final : public JobTicket {
 public:
  explicit Ticket(std::future<std::variant<SourcePtr, Failure>> result)
      : result_(std::move(result)) {}

  SourcePtr wait() const override {
    const std::variant<SourcePtr, Failure> result = std::shared_future(result_).get();
    if (const auto* failure = std::get_if<Failure>(&result))
      std::rethrow_exception(failure->to_exception());
    return std::get<SourcePtr>(result);
  }

 private:
  std::shared_future<std::variant<SourcePtr, Failure>> result_;
};

class Shipper final : public SourceShipper {
 public:
  Shipper(Parts& parts, Leases& leases, SubmittedJob& job)
      : parts_(parts), leases_(leases), job_(job) {}

  SourceSpec ship(SourcePtr source) override {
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

std::shared_ptr<const CostHints> sample_costs(const JobRequest& request, const std::string& job) {
  const SourceShape input = request.input->shape();
  return std::make_shared<const CostHints>(input.positions, [&](std::uint64_t position) {
    const double cost = request.item_cost(position);
    if (!std::isfinite(cost) || cost < 0) {
      throw Error(
          fmt::format("job {}: item_cost gives {} for {} {}; a cost is finite, and 0 or more", job,
                      cost, input.counts_bytes ? "byte" : "item", position));
    }
    // Any scale will do, and at this one rounding cannot carry a mean past the largest double.
    return cost / 2;
  });
}

}  // namespace

std::shared_ptr<const JobTicket> DriverSession::submit(JobRequest request) {
  SubmittedJob job;
  StagePlan& plan = job.map_plan;
  plan.job_key = job_key(*request.call);
  job.name = request.name.empty() ? short_name(*find_job(plan.job_key).job) : request.name;

  const DenseShape shape = request.shape;
  if (shape.keys > most_cells || shape.row_width > most_cells || shape.cells() > most_cells) {
    throw Error(fmt::format(
        "job {} has {} keys of width {}; a dense result has from 0 to 2^31 values", job.name,
        static_cast<std::int64_t>(shape.keys), static_cast<std::int64_t>(shape.row_width)));
  }
  plan.shape = shape;
  plan.job_bytes = std::move(request.job_bytes);
  plan.needs = request.needs;
  if (std::isnan(plan.needs.timeout_seconds) || plan.needs.timeout_seconds < 0) {
    throw Error(fmt::format("job {} needs a timeout_seconds of 0 or more", job.name));
  }
  if (request.item_cost) job.hints = sample_costs(request, job.name);
  for (const HostBatch& side : request.sides) plan.sides.push_back(BatchShape::of(side));
  job.sides = std::make_shared<std::vector<HostBatch>>(std::move(request.sides));
  if (const auto* cached = dynamic_cast<const CachedSource*>(request.input.get())) {
    job.cached = cached->dataset();
    plan.cache = *job.cached->lease;
  }
  Shipper shipper(*parts_, leases_, job);
  plan.input = request.input->describe(shipper);
  job.input_shape = request.input->shape();
  job.keep_alive.push_back(std::move(request.input));

  auto ticket = std::make_shared<Ticket>(job.result.get_future());
  hand_over_(std::move(job));
  return ticket;
}

SourcePtr DriverSession::cache(SourcePtr source) {
  if (dynamic_cast<const CachedSource*>(source.get()) != nullptr) return source;
  return std::make_shared<CachedSource>(std::move(source), leases_.new_dataset());
}

}  // namespace yoke::detail
