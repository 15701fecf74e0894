#include "steps/host_step.hpp"

#include "shuffle/gather.hpp"
#include "shuffle/row_keys.hpp"

namespace yoke::detail {
namespace {

std::uint64_t keep_sorted(const StepCall& call, const Column& keys, std::uint64_t most_rows) {
  call.writer.keep_run(call.batch.first_index,
                       sort_into_run(keys, call.batch, call.sorter, most_rows));
  return call.batch.bytes() + keys.data.size() + keys.extents.size() +
         keys.rows * sort_bytes_per_row;
}

std::unique_ptr<const HostStep> make_step(const MapItems&) { return nullptr; }
std::unique_ptr<const HostStep> make_step(const ComputeTiles&) { return nullptr; }

std::unique_ptr<const HostStep> make_step(const SortRuns& step) {
  return step_from([&step](const StepCall& call) {
    Column keys(heap());
    const std::vector<ColumnView> items = call.batch.views();
    call.stage.type.write_sort_keys(call.stage.plan.job.bytes.data(),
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
    call.writer.keep_rows(call.batch.first_index,
                          reduce_records(call.read(call.partition()), call.stage.type));
    return std::uint64_t{0};
  });
}

std::unique_ptr<const HostStep> make_step(const MergeRuns&) {
  return step_from([](const StepCall& call) {
    call.writer.keep_merged(call.batch.first_index, call.read(call.partition()), call.sorter);
    return std::uint64_t{0};
  });
}

std::unique_ptr<const HostStep> make_step(const JoinRows& step) {
  return step_from([&step](const StepCall& call) {
    step.way == JoinRows::Way::shuffled ? join_partition(step, call) : join_batch(step, call);
    return std::uint64_t{0};
  });
}

}  // namespace

std::unique_ptr<const HostStep> make_host_step(const Step& step) {
  return std::visit([](const auto& held) { return make_step(held); }, step);
}

}  // namespace yoke::detail
