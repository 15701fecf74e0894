#include "job/host_step.hpp"

#include <algorithm>

namespace yoke::detail {

std::vector<Slice> StepCall::read(const RunLayout& runs, const CutRange& range) const {
  stage.pulse();
  return stage.resources.runs->read_runs(runs, range);
}

std::uint64_t StepCall::block_bytes() const {
  return std::min(std::uint64_t{1} << 20, stage.resources.work_bytes / 8);
}

void StepCall::keep_block(HostBatch rows) const {
  stage.pulse();
  writer.keep_rows(batch.first_index, std::move(rows));
}

void StepCall::keep_if_large(HostBatch& rows) const {
  if (rows.bytes() < block_bytes()) return;
  // A copy has no spare room, and `rows` then never grows again.
  keep_block(rows.copy());
  rows.reset(rows.columns.size());
}

}  // namespace yoke::detail
