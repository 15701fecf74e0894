#include "device/batch_rules.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "data/reading.hpp"

namespace yoke::detail {

BatchLimits batch_limits_of(const Stage& stage) {
  BatchLimits limits{.first_items = first_read_items(stage.input->shape())};
  if (const std::uint64_t most = stage.plan.job.needs.max_batch; most > 0) {
    limits.most_items = std::min(limits.most_items, most);
  }
  const double own_timeout = stage.plan.job.needs.timeout_seconds;
  const double timeout = own_timeout > 0 ? own_timeout : stage.plan.faults.task_timeout_seconds;
  if (timeout > 0) limits.timeout_seconds = timeout;
  if (partitions_of(stage.plan.step) != nullptr ||
      std::holds_alternative<WriteParts>(stage.plan.step))
    limits.most_items = 1;
  // Every run adds a slice to every partition, so they should be few.
  if (stage.output() == OutputKind::runs) limits.target_seconds = 0.5;
  return limits;
}

std::string batch_name(const Stage& stage, ItemRange range) {
  return fmt::format("{} [{}, {})", stage.plan.job.name, range.begin, range.end);
}

std::uint64_t host_batch_bytes(const Stage& stage, std::uint64_t usual_bytes) {
  // Writes to one file take turns, and long ones let the kernel use fewer and larger pages.
  constexpr std::uint64_t least_write_bytes = std::uint64_t{2} << 20;
  if (std::holds_alternative<WriteRows>(stage.plan.step))
    return std::max(usual_bytes, least_write_bytes);
  return stage.output() == OutputKind::runs ? stage.run_bytes() : usual_bytes;
}

std::uint64_t host_batch_weight(const Stage& stage, std::uint64_t input_bytes,
                                std::uint64_t made_bytes) {
  return std::max(input_bytes, stage.output() == OutputKind::runs ? made_bytes : made_bytes / 16);
}

}  // namespace yoke::detail
