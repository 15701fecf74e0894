#include "operators/host_step.hpp"

#include <utility>

#include "shuffle/gather.hpp"
#include "shuffle/row_keys.hpp"

namespace yoke::detail {
namespace {

constexpr std::uint64_t block_bytes = std::uint64_t{1} << 20;

std::uint64_t keep_sorted(const StepCall& call, const Column& keys, std::uint64_t most_rows) {
  call.keeper.keep_run(call.batch.first_index,
                       sort_into_run(keys, call.batch, call.sorter, most_rows));
  return call.batch.bytes() + keys.data.size() + keys.extents.size() +
         keys.rows * sort_bytes_per_row;
}

std::unique_ptr<const HostStep> make_step(const MapItems&) { return nullptr; }

std::unique_ptr<const HostStep> make_step(const SortRuns& step) {
  return step_from([&step](const StepCall& call) {
    Column keys(heap());
    const std::vector<ColumnView> items = call.batch.views();
    call.stage.type.write_sort_keys(call.stage.plan.job_bytes.data(),
                                    {items.data(), call.batch.rows()}, keys);
    return keep_sorted(call, keys, step.most_rows);
  });
}

std::unique_ptr<const HostStep> make_step(const HashRuns& step) {
  return step_from([&step](const StepCall& call) {
    return keep_sorted(call, hashed_keys(call.batch, step.key), call.batch.rows());
  });
}

std::unique_ptr<const HostStep> make_step(const ReduceKeys&) {
  return step_from([](const StepCall& call) {
    call.keeper.keep_rows(call.batch.first_index,
                          reduce_records(call.read(call.partition()), call.stage.type));
    return std::uint64_t{0};
  });
}

std::unique_ptr<const HostStep> make_step(const MergeRuns&) {
  return step_from([](const StepCall& call) {
    call.keeper.keep_merged(call.batch.first_index, call.read(call.partition()), call.sorter);
    return std::uint64_t{0};
  });
}

/// A call of many steps shows that it is getting on, and gives up once nobody waits for it.
void pulse(const Stage& stage) {
  ++stage.pulses;
  if (stage.ended) throw Error("the stage has ended");
}

}  // namespace

std::vector<Slice> StepCall::read(const RunLayout& runs, const CutRange& range) const {
  pulse(stage);
  return stage.resources.runs->read_runs(runs, range);
}

void StepCall::keep_if_large(HostBatch& rows) const {
  if (rows.bytes() < std::min(block_bytes, stage.resources.work_bytes / 8)) return;
  pulse(stage);
  // A copy has no spare room, and `rows` then never grows again.
  keeper.keep_rows(batch.first_index, rows.copy());
  rows.reset(rows.columns.size());
}

std::unique_ptr<const HostStep> make_host_step(const Stage& stage) {
  return std::visit([](const auto& step) { return make_step(step); }, stage.plan.step);
}

}  // namespace yoke::detail
