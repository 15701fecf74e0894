#include "backends/cpu/accumulator.hpp"

#include <optional>
#include <utility>

#include <yoke/api/error.hpp>
#include <yoke/detail/job/batch_core.hpp>

#include "data/text_split.hpp"
#include "job/host_step.hpp"
#include "job/screening.hpp"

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
    if (!sink_.output->columns.front().has_room_for(rows, row_bytes))
      sink_.outlet->before_growing();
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
  if (!stage.plan.maps() || stage.type.map_batch_on_cpu != nullptr) {
    spell_out(batch);
  } else {
    split_text(batch);
  }
}

Accumulator::Accumulator(const Stage& stage) : stage_(&stage) {
  if (stage.output() == OutputKind::cells) {
    output_.cells = identity_cells(stage.type.reducer, stage.plan.shape().cells());
    if (const std::size_t term_bytes = stage.type.reducer.exact_term_bytes; term_bytes > 0) {
      bins_ =
          std::make_unique<ExactBins>(output_.cells.data(), stage.plan.shape().cells(), term_bytes);
    }
  } else if (stage.output() == OutputKind::keys) {
    table_ = std::make_unique<KeyTable>(stage.type.reducer);
  }
}

CpuSink Accumulator::sink(EmittedRows* rows, MapNews& news) {
  if (bins_) bins_->check_arithmetic();
  if (table_) {
    table_->limit(stage_->resources.work_bytes, [this] {
      try {
        return !spill_failure_ && empty_table();
      } catch (...) {
        spill_failure_ = std::current_exception();
        return false;
      }
    });
  }
  HostBatch* const output = rows != nullptr ? &rows->rows() : nullptr;
  return {output_.cells.data(), bins_.get(), table_.get(), output, &news, rows};
}

std::uint64_t Accumulator::fold(const HostBatch& batch, Workspace& workspace) {
  writer().note(batch.bad_rows);
  if (batch.rows() == 0) return 0;
  if (!stage_->plan.maps())
    return stage_->host_step().run({*stage_, batch, writer(), workspace.sorter});
  return map_and_keep(batch, batch.first_index, workspace);
}

std::uint64_t Accumulator::map_and_keep(const HostBatch& batch, std::uint64_t position,
                                        Workspace& workspace) {
  std::optional<EmittedRows> rows;
  if (stage_->type.form == JobForm::transform) rows.emplace(*stage_, position);
  MapNews news = map(batch, workspace, rows ? &*rows : nullptr);
  const std::uint64_t bytes = rows ? rows->weight_bytes() : 0;
  if (stage_->type.map_batch_on_cpu != nullptr && stage_->plan.repeats_to_screen() &&
      !news.failed.empty()) {
    rows.reset();
    const auto map_part = [&](const HostBatch& part) { map_and_keep(part, position, workspace); };
    if (map_around_failures(batch, news.failed, map_part)) return bytes;
  }
  writer().note(std::move(news));
  check_spills();
  if (rows) output_.absorb(std::move(*rows).finish(workspace.sorter), stage_->type.reducer);
  return bytes;
}

MapNews Accumulator::map(const HostBatch& batch, Workspace& workspace, EmittedRows* rows) {
  const std::vector<ColumnView> columns = batch.views();
  const MapInput input{stage_->plan.job.bytes.data(),
                       {columns.data(), batch.rows()},
                       batch.origins_view(),
                       stage_->host_sides(),
                       stage_->plan.shape()};
  MapNews news;
  if (stage_->type.map_batch_on_cpu != nullptr) {
    HostBatchCore core(input, workspace, sink(rows, news));
    core.holds_emits = stage_->plan.repeats_to_screen();
    stage_->type.map_batch_on_cpu({core, input.job, input.sides, input.shape, workspace.state,
                                   static_cast<std::uint32_t>(batch.rows()), batch.first_index});
    return std::move(core.news);
  }
  map_items(batch, input, sink(rows, news), workspace.watch);
  return news;
}

void Accumulator::map_items(const HostBatch& batch, const MapInput& input, CpuSink to,
                            BatchWatch* watch) {
  const auto map_rows =
      stage_->plan.faults.screens_items ? stage_->type.map_holding_emits : stage_->type.map_on_cpu;
  const auto map_strides = [&](Strides& strides) {
    to.strides = &strides;
    map_rows(input, to);
  };
  if (watch == nullptr) {
    Strides whole{.end_row = static_cast<std::uint32_t>(batch.rows())};
    return map_strides(whole);
  }
  watch->map(batch, map_strides);
  // The bad rows of the batch's rest, which are the last that were noted, will be read again.
  std::vector<SetAside>& set_aside = output_.tallies.set_aside;
  for (std::size_t last = 1; last <= watch->bad_rows_in_rest() && !set_aside.empty(); ++last) {
    const BadRow& bad = batch.bad_rows[batch.bad_rows.size() - last];
    if (set_aside.back().row.position.index == bad.position.index) set_aside.pop_back();
  }
}

void Accumulator::check_spills() const {
  if (spill_failure_) std::rethrow_exception(spill_failure_);
}

bool Accumulator::empty_table() {
  return writer().keep_keys([&](auto visit) { table_->for_each(visit); });
}

SegmentOutput Accumulator::seal() && {
  check_spills();
  if (keys() > 0) empty_table();
  table_.reset();
  if (bins_) bins_->empty_all();
  return std::move(output_);
}

}  // namespace yoke::detail
