#include <algorithm>
#include <utility>

#include <yoke/scheduler/job/large_items.hpp>

namespace yoke::detail {

std::optional<Bisection::Trial> LargeItems::next_trial(std::vector<Candidate> candidates) {
  if (candidates.empty()) return std::nullopt;
  const Candidate largest = std::ranges::max(candidates, {}, &Candidate::memory_bytes);
  std::erase_if(candidates, [&](const Candidate& it) { return too_small_.contains(it.device); });
  fits_nowhere_ = candidates.empty();
  const auto rank_of = [](const Candidate& it) { return std::pair(it.is_gpu, it.memory_bytes); };
  const Candidate chosen = fits_nowhere_ ? largest : std::ranges::max(candidates, {}, rank_of);
  return Bisection::Trial{chosen.device, items_};
}

}  // namespace yoke::detail
