#include "master/transfers/job_transfers.hpp"

#include <algorithm>
#include <utility>

namespace yoke::detail {
namespace {

/// Sending this much to every rank costs less than a second message would.
constexpr std::uint64_t most_inline_side_bytes = std::uint64_t{24} << 10;

}  // namespace

bool JobTransfers::runs_on_gpus() const {
  if (job_.plan.maps()) return job_.type.cuda != nullptr && !job_.plan.job.needs.host_only;
  return job_.type.enqueue_sort_keys != nullptr ||
         std::holds_alternative<JoinRows>(job_.plan.step) ||
         std::holds_alternative<HashRuns>(job_.plan.step);
}

bool JobTransfers::broadcasts_sides() const {
  return job_.has_gpus_to_itself && !exchanges_.groups().empty() && job_.plan.maps() &&
         runs_on_gpus() && !job_.gpus_have_sides && job_.plan.job.gathered_sides.empty() &&
         job_.plan.job.side_bytes() >= context_.run.settings.nccl.least_bytes;
}

bool JobTransfers::sides_travel_apart() const {
  return broadcasts_sides() || job_.plan.job.side_bytes() > most_inline_side_bytes;
}

void JobTransfers::before_map(std::function<void()> ready) {
  const DevicePool& devices = context_.devices;
  if (sides_travel_apart()) {
    std::set<DeviceId> served_by_nccl;
    for (const NodeGroup& group : exchanges_.groups()) {
      if (!broadcasts_sides() || group.bypassed() || group.is_deferred()) continue;
      served_by_nccl.insert(group.members().begin() + 1, group.members().end());
    }
    std::set<Rank> through_host;
    for (std::uint32_t i = 0; i < devices.size(); ++i) {
      (served_by_nccl.contains(DeviceId{i}) ? without_sides_ : through_host)
          .insert(devices[DeviceId{i}].rank);
    }
    send_sides_through_host({through_host.begin(), through_host.end()});
  }
  if (!runs_on_gpus()) return ready();
  exchanges_.on_every_node(
      [this](NodeGroup& group, const Then& then) {
        move_cached_blocks(exchanges_, group, job_.cached, [this, &group, then] {
          gather_results(exchanges_, group, job_.side_results, [this, &group, then] {
            prepare_reduction(group, [this, &group, then] {
              broadcast_sides(group, [this, &group, then] { advance_start(group, then); });
            });
          });
        });
      },
      std::move(ready));
}

StageStart JobTransfers::stage_start() const {
  StageStart start{job_.plan,
                   sides_travel_apart() ? nullptr : job_.sides,
                   {without_sides_.begin(), without_sides_.end()}};
  start.plan.output.reducing_gpus = reducing_gpus_;
  return start;
}

void JobTransfers::send_sides_through_host(const std::vector<Rank>& ranks) {
  for (const Rank rank : ranks) without_sides_.erase(rank);
  context_.run.messenger.multicast(ranks, SideData{job_.plan.attempt, job_.sides});
}

void JobTransfers::prepare_reduction(NodeGroup& group, const Then& then) {
  const ReducerOps& reducer = job_.type.reducer;
  if (!job_.may_reduce_at_end || job_.type.form != JobForm::dense ||
      reducer.arithmetic.operation == Arithmetic::none ||
      !exchanges_.is_for_nccl(group, job_.plan.shape().cells() * reducer.state_bytes,
                              group.members().size() - 1)) {
    return then();
  }
  exchanges_.run(group, {}, [this, &group, then](const NodeGroup::Replies&, bool joined) {
    if (joined)
      reducing_gpus_.insert(reducing_gpus_.end(), group.members().begin(), group.members().end());
    then();
  });
}

void JobTransfers::broadcast_sides(NodeGroup& group, const Then& then) {
  const auto conclude = [this, &group, then](const NodeGroup::Replies&, bool arrived) {
    std::set<Rank> lacking;
    for (const DeviceId member : group.members()) {
      const Rank rank = context_.devices[member].rank;
      if (!arrived && without_sides_.contains(rank)) lacking.insert(rank);
    }
    send_sides_through_host({lacking.begin(), lacking.end()});
    then();
  };
  if (!broadcasts_sides()) return then();
  if (!exchanges_.is_for_nccl(group, job_.plan.job.side_bytes(), group.members().size() - 1))
    return conclude({}, false);
  const auto stage = [this, count = group.members().size()](const NodeGroup::Replies&) {
    NodeGroup::Steps steps(count, StageSides{job_.plan.attempt, job_.plan.job.sides});
    std::get<StageSides>(*steps.front()).uploads = true;
    return steps;
  };
  exchanges_.run(group, {stage, group.all(RunStaged{})}, conclude);
}

/// Comes last, so that all of a job's transfers find NCCL in one state.
void JobTransfers::advance_start(NodeGroup& group, const Then& then) {
  if (!group.is_due_to_start() || exchanges_.would_wait(group)) return then();
  exchanges_.run(group, {}, [then](const NodeGroup::Replies&, bool) { then(); });
}

void JobTransfers::collect_cells(DatasetId dataset, std::vector<KeptCells> kept, Merge merge,
                                 std::function<void(bool)> done) {
  cells_dataset_ = dataset;
  uncollected_ = std::move(kept);
  merge_ = std::make_shared<Merge>(std::move(merge));
  exchanges_.on_every_node(
      [this](NodeGroup& group, const Then& then) { reduce_cells(group, then); },
      [this, done = std::move(done)] { fetch_cells(done); });
}

/// Takes one segment of each member.
void JobTransfers::reduce_cells(NodeGroup& group, const Then& then) {
  NodeGroup::Steps steps;
  std::set<SegmentId> taken;
  for (const DeviceId member : group.members()) {
    StageCells stage{job_.plan.job.key, job_.plan.shape().cells()};
    const auto own = std::ranges::find(uncollected_, member, &KeptCells::device);
    if (own != uncollected_.end()) {
      stage.cells = {describe_stored({cells_dataset_, {.positions = 1}, {own->place}, {1}, {}})};
      taken.insert(own->place.segment);
    }
    steps.emplace_back(std::move(stage));
  }
  if (taken.size() < 2) return then();
  exchanges_.run(
      group, {[steps](const NodeGroup::Replies&) { return steps; }, group.all(RunStaged{})},
      [this, taken, then](const NodeGroup::Replies& replies, bool reduced) {
        if (reduced) {
          (*merge_)(replies.front().cells);
          std::erase_if(uncollected_,
                        [&](const KeptCells& it) { return taken.contains(it.place.segment); });
        }
        then();
      });
}

/// One at a time, since each may be large.
void JobTransfers::fetch_cells(const std::function<void(bool)>& done) {
  if (uncollected_.empty()) return done(true);
  const PartPlace place = uncollected_.back().place;
  uncollected_.pop_back();
  const auto take = [this, done, wanted = std::weak_ptr(merge_)](const Fetched& fetched) {
    if (wanted.expired()) return;
    if (fetched.failed) return done(false);
    (*merge_)(fetched.batches.at(0).columns.front().data);
    fetch_cells(done);
  };
  context_.run.parts->fetch_later(
      place.holder, PartRange{cells_dataset_, place.segment, {0, 1}},
      [take, post = context_.post](Fetched fetched) {
        post([take, shared = std::make_shared<Fetched>(std::move(fetched))] { take(*shared); });
      });
}

}  // namespace yoke::detail
