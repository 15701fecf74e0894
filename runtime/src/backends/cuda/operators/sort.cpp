#include <algorithm>
#include <vector>

#include "backends/cuda/operators/checks.hpp"
#include "backends/cuda/operators/operator.hpp"
#include "backends/cuda/operators/runs.hpp"

namespace yoke::detail {
namespace {

ColumnView write_sort_keys(const OperatorCall& call) {
  Workbench& bench = call.bench;
  const RowsView items = call.items.batch->rows();
  return write_column(bench, count_rows({&call.items, 1}), [&](const NewCells& to) {
    call.stage.type.enqueue_sort_keys(call.stage.plan.job.bytes.data(), items.columns, to,
                                      bench.grid(to.rows));
  });
}

/// nvcc may have dropped a call from the user's function.
void check_sort_keys(const OperatorCall& call, const ColumnView& keys) {
  constexpr std::uint32_t telling_rows = 256;
  const std::uint32_t rows = std::min(count_rows({&call.items, 1}), telling_rows);
  const auto agrees = [&] {
    std::vector<PickedColumn> columns = pick_columns({&call.items, 1}, nullptr);
    columns.emplace_back(keys);
    const auto first_rows = Gather(call.bench, columns, rows).make();
    call.bench.wait();
    const HostBatch found = first_rows->to_host();
    Column expected(heap());
    call.stage.type.write_sort_keys(call.stage.plan.job.bytes.data(), {found.views().data(), rows},
                                    expected);
    return have_equal_cells(found.columns.back(), expected);
  };
  call.state.paths.require("calling the key function of " + call.stage.plan.job.key, agrees,
                           rows == telling_rows);
}

void keep_sorted(const OperatorCall& call, const ColumnView& keys, std::uint64_t most_rows) {
  if (most_rows == 0) return;
  const std::span items(&call.items, 1);
  call.state.keeper.keep_run(
      call.stage, call.range.begin,
      make_run(call.bench, keys, pick_columns(items, nullptr), count_rows(items), most_rows),
      call.bench, call.output);
}

}  // namespace

GpuOperator make_operator(const SortRuns& step, const Stage& stage) {
  if (stage.type.enqueue_sort_keys == nullptr) return nullptr;
  return [&step](const OperatorCall& call) {
    call.require(sorting_check);
    const ColumnView keys = write_sort_keys(call);
    check_sort_keys(call, keys);
    keep_sorted(call, keys, step.most_rows);
  };
}

GpuOperator make_operator(const HashRuns& step, const Stage&) {
  return [&step](const OperatorCall& call) {
    call.require(sorting_check);
    call.require(hashing_check);
    keep_sorted(call, hash_keys(call.bench, call.items, step.key), no_row);
  };
}

GpuOperator make_operator(const MergeRuns& step, const Stage& stage) {
  if (stage.type.enqueue_sort_keys == nullptr) return nullptr;
  return [&step](const OperatorCall& call) {
    call.require(sorting_check);
    Workbench& bench = call.bench;
    const DeviceSlices slices =
        read_runs(bench, call.state.store, *call.stage.resources.runs, step.runs, call.keys());
    if (!slices.empty()) call.keep_rows(merge_runs(bench, slices));
  };
}

}  // namespace yoke::detail
