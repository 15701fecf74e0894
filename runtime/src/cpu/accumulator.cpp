#include "cpu/accumulator.hpp"

#include <utility>

#include <yoke/detail/job/batch_core.hpp>

#include "data/item_names.hpp"
#include "data/text_split.hpp"

namespace yoke::detail {
namespace {

class HostBatchCore final : public BatchCore {
 public:
  HostBatchCore(const MapInput& input, Workspace& workspace, const CpuSink& sink)
      : input_(input), workspace_(workspace), sink_(sink) {}

  RowsView items() override { return input_.items; }
  RowsView host_items() override { return input_.items; }
  OriginsView host_origins() override { return input_.origins; }

  void* scratch(std::size_t bytes) override {
    if (scratch_used_ == workspace_.scratch.size()) workspace_.scratch.emplace_back();
    Buffer& buffer = workspace_.scratch[scratch_used_++];
    buffer.clear();
    return buffer.extend(bytes);
  }
  void* values(std::uint64_t rows, std::uint64_t row_bytes) override {
    return sink_.output->columns.front().extend(rows, row_bytes);
  }
  CpuSink host_sink() override { return sink_; }

 private:
  const MapInput& input_;
  Workspace& workspace_;
  CpuSink sink_;
  std::size_t scratch_used_ = 0;
};

}  // namespace

void prepare_for_cpu(const Stage& stage, HostBatch& batch) {
  if (stage.type.map_batch_on_cpu != nullptr) {
    spell_out(batch);
  } else {
    split_text(batch);
  }
}

Accumulator::Accumulator(const Stage& stage) : stage_(&stage) {
  if (stage.output() == OutputKind::cells) {
    output_.cells = identity_cells(stage.type.reducer, stage.plan.shape.cells());
  } else if (stage.output() == OutputKind::keys) {
    table_ = std::make_unique<KeyTable>(stage.type.reducer);
  }
}

std::uint64_t Accumulator::fold(const HostBatch& batch, Workspace& workspace) {
  if (!batch.bad_rows.empty())
    throw InputError(describe_bad_row(batch.bad_rows.front(), *stage_->input));
  if (stage_->output() != OutputKind::rows) {
    map(batch, workspace, nullptr);
    return 0;
  }
  HostBatch rows;
  if (stage_->plan.kind == StageKind::reduce) {
    rows = reduce_records(batch.columns.front().data, stage_->type);
  } else {
    rows.reset(stage_->type.output.size());
    map(batch, workspace, &rows);
  }
  const std::uint64_t bytes = rows.bytes();
  if (rows.rows() > 0) output_.blocks.emplace(batch.first_index, std::move(rows));
  return bytes;
}

void Accumulator::map(const HostBatch& batch, Workspace& workspace, HostBatch* rows) {
  if (batch.rows() == 0) return;
  const std::vector<ColumnView> columns = batch.views();
  const MapInput input{stage_->plan.job_bytes.data(),
                       {columns.data(), batch.rows()},
                       batch.origins_view(),
                       stage_->host_sides(),
                       stage_->plan.shape};
  MapFault fault;
  if (stage_->type.map_batch_on_cpu != nullptr) {
    HostBatchCore core(input, workspace, sink(rows, fault));
    stage_->type.map_batch_on_cpu({core, input.job, input.sides, input.shape, workspace.state,
                                   static_cast<std::uint32_t>(batch.rows()), batch.first_index});
    fault = core.fault;
  } else {
    stage_->type.map_on_cpu(input, sink(rows, fault));
  }
  stage_->check(fault);
}

SegmentOutput Accumulator::seal() && {
  if (keys() > 0) {
    KeyRuns& runs =
        output_.runs.emplace_back(stage_->plan.partitions, stage_->type.reducer.state_bytes);
    table_->for_each([&](KeyBytes key, const void* state) { runs.add(key, state); });
  }
  table_.reset();
  return std::move(output_);
}

}  // namespace yoke::detail
