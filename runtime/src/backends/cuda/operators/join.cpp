// Joins on a GPU. The rows come in the order that the host's joins give, so any device can take any
// batch.
#include <algorithm>
#include <utility>

#include "backends/cuda/operators/checks.hpp"
#include "backends/cuda/operators/join_table.hpp"
#include "backends/cuda/operators/operator.hpp"
#include "backends/cuda/operators/runs.hpp"

namespace yoke::detail {
namespace {

void look_up_rows(const OperatorCall& call, const JoinRows& step, Workbench& bench,
                  const GpuJoinTable& table, const DeviceSlice& probing) {
  table.join(bench, step, probing, call.most_bytes,
             [&](const std::shared_ptr<const DeviceBatch>& joined) { call.keep_rows(joined); });
}

DeviceSlices broadcast_side(const OperatorCall& call, Workbench& bench) {
  const Stage& stage = call.stage;
  if (!stage.plan.job.gathered_sides.empty())
    return call.state.resident.bring(*stage.side_sources().front(), bench);
  DeviceSlices slices;
  for (const HostBatch& batch : *stage.sides()) {
    if (batch.rows() > 0) slices.push_back(upload_rows(batch, bench));
    stage.pulse();
  }
  return slices;
}

std::shared_ptr<const GpuJoinTable> table_of_side(const OperatorCall& call, const JoinRows& step) {
  GpuState& state = call.state;
  if (const auto kept = state.join_tables.find(call.stage.kept_table);
      kept != state.join_tables.end())
    return kept->second;
  try {
    Workbench bench(state.gpu, call.bench.stream());
    return state.join_tables[call.stage.kept_table] = std::make_shared<GpuJoinTable>(
               state.gpu, bench.stream(), broadcast_side(call, bench), 0, step.key);
  } catch (const OutOfDeviceMemory&) {
    throw DeviceUnfit("it has too little memory for the join's table");
  }
}

/// Joins partitions of the left side with the right side's rows for their keys. It takes only a few
/// of the right side's partitions at a time, so either side may be larger than the GPU.
class PartitionJoin {
 public:
  PartitionJoin(const JoinRows& step, const OperatorCall& call)
      : step_(step),
        call_(call),
        cuts_(step.right_runs.cuts),
        stride_(static_cast<std::ptrdiff_t>(step.right_runs.partitions_in(call.most_bytes / 2))) {}

  void run() const {
    const CutRange all = call_.keys();
    for (Cut begin = all.begin; begin < all.end;) {
      const Cut key{begin.key};
      const auto first = std::ranges::upper_bound(cuts_, key, std::less{}) - 1;
      const Cut& far = *advance(first);
      const bool is_hot = far.kind == Cut::inside_key && far.key == key.key;
      const Cut end = is_hot                        ? Cut::after_key(key.key)
                      : far.kind == Cut::inside_key ? Cut{far.key}
                                                    : far;
      const CutRange left{begin, std::min(end, all.end)};
      is_hot ? join_hot_key(left, first) : join_keys(left);
      begin = left.end;
    }
  }

 private:
  using CutIterator = std::vector<Cut>::const_iterator;

  CutIterator advance(CutIterator cut) const {
    return cut + std::min(stride_, cuts_.end() - 1 - cut);
  }

  DeviceSlices read(Workbench& bench, const RunLayout& runs, const CutRange& range) const {
    call_.stage.pulse();
    return read_runs(bench, call_.state.store, *call_.stage.resources.runs, runs, range);
  }

  GpuJoinTable index(const CutRange& range) const {
    Workbench bench(call_.state.gpu, call_.bench.stream());
    return {bench.gpu(), bench.stream(), read(bench, step_.right_runs, range), 1, step_.key};
  }

  /// In order, and less the keys of their runs. There is no batch if there are no rows.
  DeviceSlice left_rows(const CutRange& range) const {
    Workbench bench(call_.state.gpu, call_.bench.stream());
    const DeviceSlices slices = read(bench, step_.left_runs, range);
    return slices.empty() ? DeviceSlice{} : DeviceSlice::whole(merge_runs(bench, slices));
  }

  void join(const DeviceSlice& left, const CutRange& right) const {
    const GpuJoinTable table = index(right);
    Workbench bench(call_.state.gpu, call_.bench.stream());
    look_up_rows(call_, step_, bench, table, left);
  }

  void join_keys(const CutRange& left) const {
    if (const DeviceSlice rows = left_rows(left); rows.batch) join(rows, left.whole_keys());
  }

  /// For a key whose rows on the right fill many partitions from `first` on. Each left row passes
  /// over all of those, which costs about as much as writing its pairs does.
  void join_hot_key(const CutRange& left, CutIterator first) const {
    const DeviceSlice rows = left_rows(left);
    const CutRange key{{left.begin.key}, Cut::after_key(left.begin.key)};
    for (std::uint64_t row = 0; row < rows.rows.size(); ++row) {
      for (auto cut = first; *cut < key.end; cut = advance(cut))
        join({rows.batch, {row, row + 1}},
             {std::max(*cut, key.begin), std::min(*advance(cut), key.end)});
    }
  }

  const JoinRows& step_;
  const OperatorCall& call_;
  /// Of the right side, and how many of its partitions are indexed at once.
  const std::vector<Cut>& cuts_;
  std::ptrdiff_t stride_;
};

}  // namespace

GpuOperator make_operator(const JoinRows& step, const Stage&) {
  return [&step, table = std::shared_ptr<const GpuJoinTable>()](const OperatorCall& call) mutable {
    call.require(joining_check);
    if (step.way == JoinRows::Way::shuffled) {
      call.require(sorting_check);
      return PartitionJoin(step, call).run();
    }
    if (!table) table = table_of_side(call, step);
    look_up_rows(call, step, call.bench, *table, call.items);
  };
}

}  // namespace yoke::detail
