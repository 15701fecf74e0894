#include "driver/broadcast_sides.hpp"

#include <algorithm>
#include <utility>

namespace yoke::detail {

std::optional<BroadcastSide> BroadcastSides::find(const SourcePtr& source,
                                                  std::uint64_t most_bytes) {
  const std::lock_guard lock(mutex_);
  const auto found =
      std::ranges::find(kept_, source, [](const Kept& it) { return it.source.lock(); });
  if (found == kept_.end() || found->side.bytes > most_bytes) return std::nullopt;
  kept_.splice(kept_.begin(), kept_, found);
  return found->side;
}

void BroadcastSides::keep(const SourcePtr& source, BroadcastSide side, std::uint64_t most_bytes) {
  if (side.bytes > most_bytes) return;
  const std::lock_guard lock(mutex_);
  kept_.push_front({source, std::move(side)});
  auto end = kept_.begin();
  for (std::uint64_t bytes = 0; end != kept_.end() && (bytes += end->side.bytes) <= most_bytes;)
    ++end;
  kept_.erase(end, kept_.end());
}

void BroadcastSides::forget_dropped() {
  const std::lock_guard lock(mutex_);
  std::erase_if(kept_, [](const Kept& kept) { return kept.source.expired(); });
}

}  // namespace yoke::detail
