#include "driver/broadcast_sides.hpp"

#include <algorithm>
#include <utility>

#include "steps/join_table.hpp"

namespace yoke::detail {

std::optional<BroadcastSide> BroadcastSides::find(const SourcePtr& source) {
  const std::lock_guard lock(mutex_);
  const auto found =
      std::ranges::find(kept_, source, [](const Kept& it) { return it.source.lock(); });
  if (found == kept_.end()) return std::nullopt;
  kept_.splice(kept_.begin(), kept_, found);
  return found->side;
}

void BroadcastSides::keep(const SourcePtr& source, BroadcastSide side, std::uint64_t most_bytes) {
  const std::lock_guard lock(mutex_);
  kept_.push_front({source, std::move(side)});
  std::uint64_t bytes = 0;
  std::erase_if(kept_, [&](const Kept& kept) {
    for (const HostBatch& batch : *kept.side.rows)
      bytes += batch.bytes() + batch.rows() * JoinTable::bytes_per_row;
    return bytes > most_bytes;
  });
}

void BroadcastSides::forget_dropped() {
  const std::lock_guard lock(mutex_);
  std::erase_if(kept_, [](const Kept& kept) { return kept.source.expired(); });
}

}  // namespace yoke::detail
