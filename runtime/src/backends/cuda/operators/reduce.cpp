// Merges the states of equal keys on a GPU. The host calls the reducer's `finish`.
#include <algorithm>
#include <limits>
#include <utility>

#include "backends/cuda/gpu_segments.hpp"
#include "backends/cuda/operators/checks.hpp"
#include "backends/cuda/operators/operator.hpp"
#include "backends/cuda/operators/runs.hpp"
#include "backends/cuda/states.hpp"
#include "base/type_names.hpp"
#include "job/segment_writer.hpp"
#include "shuffle/key_runs.hpp"

namespace yoke::detail {
namespace {

SortedRecords sort_records(Workbench& bench, std::span<const DeviceSlice> slices,
                           std::uint64_t state_bytes) {
  const std::uint32_t rows = count_rows(slices);
  const auto column = Gather(bench, {PickedColumn(slices, 1)}, rows).make();
  if (column->shape().bytes() > std::numeric_limits<std::int32_t>::max())
    throw OutOfDeviceMemory("a batch would have over 2 GiB of keys");
  const RecordCells records{*column->rows().columns, rows, state_bytes};
  Word* const offsets = bench.make_zeros<Word>(std::size_t{rows} + 1);
  count_records(records, offsets, bench.grid(rows));
  bench.run(exclusive_sum, offsets, rows + 1);
  const auto count = static_cast<std::uint32_t>(bench.read(offsets + rows));

  auto* const extents = bench.make<Extent>(count);
  auto* const prefixed = bench.make<PrefixedRow>(count);
  list_records(records, offsets, upload_hash_secret(bench), extents, prefixed, bench.grid(rows));
  const ColumnView keys{records.cells.data, extents};
  return {keys, order_by_prefixes(bench, prefixed, keys, count), count, state_bytes};
}

/// A row for each key: its KeyBytes, and its state. The records serve as a log of emits, which the
/// job's own kernels apply.
HostBatch merge_records(Workbench& bench, const SortedRecords& records, const JobType& type) {
  const std::uint32_t count = records.count;
  Word* const slots = bench.make_zeros<Word>(std::size_t{count} + 1);
  mark_last_records(records, slots, bench.grid(count));
  bench.run(exclusive_sum, slots, count + 1);
  const auto keys = static_cast<std::uint32_t>(bench.read(slots + count));
  if (keys == 0)
    throw CheckFailed("it gave a wrong answer when reducing the keys of " + short_name(*type.job));

  BatchStatus all_logged{};
  all_logged.emitted = count;
  GpuSink sink{};
  sink.status = bench.upload(std::vector{all_logged});
  sink.limits = fit_kernels_to_device(bench.gpu(), type);
  sink.log = {bench.make<std::uint32_t>(count), bench.make<std::byte>(count * records.state_bytes),
              States::needs_chains(type) ? bench.make<std::uint32_t>(count) : nullptr, count};
  const auto states = std::make_shared<const States>(bench.gpu(), type, keys);
  bench.hold(states);
  states->bind(sink);
  states->enqueue_reset(bench.gpu(), type, bench.stream());
  auto* const record_of_slot = bench.make<std::uint32_t>(keys);
  log_records(records, slots, sink.log, record_of_slot, bench.grid(count));
  type.cuda->merge_log(sink, Gpu::grid(count, bench.gpu().resident_blocks(), bench.stream()));

  const auto merged = Gather(bench,
                             {PickedColumn(records.keys, record_of_slot),
                              PickedColumn({states->data(), nullptr, records.state_bytes})},
                             keys)
                          .make();
  if (bench.read(sink.status).merged == 0 && !type.cuda->atomic_states)
    throw CheckFailed("its kernel skipped the reducer's merge");
  return merged->to_host();
}

HostBatch reduce_on_gpu(const OperatorCall& call, const ReduceKeys& step, const CutRange& range) {
  const JobType& type = call.stage.type;
  HostBatch rows;
  rows.reset(type.key.size() + type.output.size());
  Workbench bench(call.state.gpu, call.bench.stream());
  const DeviceSlices slices =
      read_runs(bench, call.state.store, *call.stage.resources.runs, step.runs, range);
  if (slices.empty()) return rows;
  const HostBatch merged =
      merge_records(bench, sort_records(bench, slices, type.reducer.state_bytes), type);
  for (std::uint64_t row = 0; row < merged.rows(); ++row)
    add_reduced_row(merged.columns[0].cell(row), merged.columns[1].cell(row).data(), type, rows);
  return rows;
}

/// On the batch's first partition. Only integers must agree in every bit, since the order of
/// merging differs.
bool agrees_with_host(const OperatorCall& call, const ReduceKeys& step) {
  const JobType& type = call.stage.type;
  const CutRange range = step.runs.partition(call.range.begin);
  const HostBatch found = reduce_on_gpu(call, step, range);
  const HostBatch expected =
      reduce_records(call.stage.resources.runs->read_runs(step.runs, range), type);
  const Arithmetic& arithmetic = type.reducer.arithmetic;
  const bool is_exact = arithmetic.operation != Arithmetic::none && !arithmetic.is_float;
  const std::size_t columns = is_exact ? found.columns.size() : type.key.size();
  return std::ranges::equal(std::span(found.columns).first(columns),
                            std::span(expected.columns).first(columns), have_equal_cells);
}

}  // namespace

GpuOperator make_operator(const ReduceKeys& step, const Stage& stage) {
  if (stage.type.cuda == nullptr || stage.plan.job.needs.host_only) return nullptr;
  return [&step](const OperatorCall& call) {
    call.require(sorting_check);
    call.require(hashing_check);
    call.state.paths.require("reducing the keys of " + short_name(*call.stage.type.job),
                             [&] { return agrees_with_host(call, step); });
    SegmentWriter(call.stage, call.output)
        .keep_rows(call.range.begin, reduce_on_gpu(call, step, call.keys()));
  };
}

}  // namespace yoke::detail
