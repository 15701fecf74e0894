#include "job/stage.hpp"

#include <utility>

#include <fmt/core.h>

#include "base/failure.hpp"
#include "data/item_names.hpp"
#include "job/registry.hpp"

namespace yoke::detail {

OutputKind output_kind(JobForm form, StageKind kind) {
  if (kind == StageKind::reduce || form == JobForm::transform) return OutputKind::rows;
  return form == JobForm::keyed ? OutputKind::keys : OutputKind::cells;
}

double seal_seconds(const JobType& type, const StagePlan& plan, std::uint64_t keys) {
  constexpr double table_seconds = 1e-3;
  constexpr double seconds_per_key = 100e-9;
  constexpr double seconds_per_cell_byte = 1e-9;
  // So few ride along with the completion for nothing.
  constexpr std::uint64_t free_cell_bytes = std::uint64_t{16} << 10;

  switch (output_kind(type.form, plan.kind)) {
    case OutputKind::keys:
      return table_seconds + seconds_per_key * static_cast<double>(keys);
    case OutputKind::cells: {
      const std::uint64_t bytes = plan.shape.cells() * type.reducer.state_bytes;
      return bytes <= free_cell_bytes ? 0 : seconds_per_cell_byte * static_cast<double>(bytes);
    }
    case OutputKind::rows:  // Always sealed: a segment of one range keeps its rows in input order.
      break;
  }
  return 0;
}

std::uint64_t StagePlan::side_bytes() const {
  std::uint64_t bytes = 0;
  for (const BatchShape& side : sides) bytes += side.bytes();
  return bytes;
}

Stage::Stage(StagePlan stage_plan, SourcePtr stage_input, SideBatches side_batches,
             TimePoint run_start)
    : plan(std::move(stage_plan)),
      type(find_job(plan.job_key)),
      input(std::move(stage_input)),
      sides(std::move(side_batches)),
      first_job_start(run_start) {
  if (!sides) return;
  for (const HostBatch& side : *sides) {
    side_rows_.push_back({side_columns_.emplace_back(side.views()).data(), side.rows()});
  }
}

std::uint64_t Stage::cell_bytes() const {
  return output() == OutputKind::cells ? plan.shape.cells() * type.reducer.state_bytes : 0;
}

std::uint64_t Stage::require_memory(std::uint64_t device_bytes) const {
  const std::uint64_t needed = cell_bytes() + plan.side_bytes();
  if (needed > device_bytes) {
    throw DeviceUnfit(fmt::format("the side data and the result need {} bytes, and it has {}",
                                  needed, device_bytes));
  }
  if (plan.needs.reserve_bytes > device_bytes - needed) {
    throw DeviceUnfit(fmt::format("the job reserves {} bytes, and it has {} left",
                                  plan.needs.reserve_bytes, device_bytes - needed));
  }
  return device_bytes - needed - plan.needs.reserve_bytes;
}

void Stage::check(const MapFault& fault) const {
  if (fault.kind == MapFault::none) return;
  if (fault.kind == MapFault::unlocated) {
    throw Error(
        "emit.position() was called, but the source's positions are not its items and its read() "
        "did not call locate()");
  }
  if (fault.kind == MapFault::row_out_of_range) {
    throw Error(
        fmt::format("a kernel emitted for row {}, which its batch does not have", fault.number));
  }
  const std::string item = name_item(fault.position, *input);
  if (fault.kind == MapFault::key_out_of_range) {
    throw Error(fmt::format("{} emitted key {}, but key_count() is {}", item, fault.number,
                            plan.shape.keys));
  }
  if (fault.kind == MapFault::column_out_of_range) {
    throw Error(fmt::format("{} added to column {}, but row_width() is {}", item, fault.number,
                            plan.shape.row_width));
  }
  throw Error(fmt::format("{} called emit.fail({})", item, fault.number));
}

}  // namespace yoke::detail
