#include "job/stage.hpp"

#include <utility>

#include <fmt/core.h>

#include "base/failure.hpp"
#include "data/blocks.hpp"
#include "data/item_names.hpp"
#include "job/host_step.hpp"
#include "job/registry.hpp"
#include "job/tallies.hpp"

namespace yoke::detail {

Stage::Stage(StagePlan stage_plan, StageData data, RankResources lent, TimePoint run_start)
    : plan(std::move(stage_plan)),
      type(find_job(plan.job.key)),
      input(std::move(data.input)),
      kept_table(std::move(data.kept_table)),
      resources(std::move(lent)),
      first_job_start(run_start),
      store_(std::make_shared<BlockStore>(resources.shuffle_memory, resources.spill_folder)),
      given_sides_(std::move(data.sides)),
      side_sources_(std::move(data.side_sources)),
      sides_{given_sides_},
      host_step_(data.make_host_step != nullptr ? data.make_host_step(plan.step) : nullptr) {}

Stage::~Stage() = default;

void Stage::pulse() const {
  ++pulses;
  if (ended) throw Error("the stage has ended");
}

const SideBatches& Stage::sides() const {
  if (has_sides_) return sides_.batches;
  const std::lock_guard lock(sides_mutex_);
  if (has_sides_ || !sides_.batches) return sides_.batches;
  if (!plan.job.gathered_sides.empty()) {
    const auto all = std::make_shared<std::vector<HostBatch>>();
    for (const HostBatch& side : *given_sides_) {
      const SourcePtr& source = side_sources_[all->size()];
      all->push_back(source ? read_whole(*source)
                            : borrow_rows({Block(given_sides_, &side), {0, side.rows()}}));
    }
    sides_.batches = all;
  }
  for (const HostBatch& side : *sides_.batches) {
    sides_.rows.push_back({sides_.columns.emplace_back(side.views()).data(), side.rows()});
  }
  has_sides_ = true;
  return sides_.batches;
}

const RowsView* Stage::host_sides() const {
  sides();
  return sides_.rows.data();
}

std::uint64_t Stage::cell_bytes() const {
  return output() == OutputKind::cells ? plan.shape().cells() * type.reducer.state_bytes : 0;
}

std::uint64_t Stage::require_memory(std::uint64_t device_bytes) const {
  const char* const owner = others_bytes(device_bytes) > 0 ? "its device_memory_bytes" : "it";
  device_bytes -= others_bytes(device_bytes);
  const std::uint64_t needed = cell_bytes() + plan.job.side_bytes();
  if (needed > device_bytes) {
    throw DeviceUnfit(fmt::format("the side data and the result need {} bytes, and {} has {}",
                                  needed, owner, device_bytes));
  }
  if (plan.job.needs.reserve_bytes > device_bytes - needed) {
    throw DeviceUnfit(fmt::format("the job reserves {} bytes, and {} has {} left",
                                  plan.job.needs.reserve_bytes, owner, device_bytes - needed));
  }
  return device_bytes - needed - plan.job.needs.reserve_bytes;
}

void Stage::check(const MapFault& fault, Text message) const {
  if (fault.kind == MapFault::none || fault.position.index >= plan.faults_end()) return;
  if (fault.kind == MapFault::unlocated) {
    throw Error(
        "emit.position() was called, but the source's positions are not its items and its read() "
        "did not call locate()");
  }
  if (fault.kind == MapFault::row_out_of_range) {
    throw Error(
        fmt::format("a kernel emitted for row {}, which its batch does not have", fault.number));
  }
  if (fault.is_call_of_fail()) {
    const SetAside item{{fault.position, {message.begin(), message.end()}}, fault.number};
    throw ItemError(item.kind(), describe(item, *input), {item.position(), true});
  }
  std::string text = name_item(fault.position, input->files(), line_of(fault.position, *input));
  if (fault.kind == MapFault::key_out_of_range) {
    text += fmt::format(" emitted key {}, but key_count() is {}", fault.number, plan.shape().keys);
  } else if (fault.kind == MapFault::column_out_of_range) {
    text += fmt::format(" added to column {}, but row_width() is {}", fault.number,
                        plan.shape().row_width);
  } else if (fault.kind == MapFault::number_out_of_range) {
    text += ' ' + overflow_of_emit(fault.number);
  } else {
    text += fmt::format(" added to counter {}, but counters are 0 to {}", fault.number,
                        counter_count - 1);
  }
  throw ItemError(Failure::Kind::run, text, {fault.position.index, false});
}

}  // namespace yoke::detail
