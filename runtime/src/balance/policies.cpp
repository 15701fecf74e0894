#include "balance/policies.hpp"

#include <fnmatch.h>

namespace yoke::detail {
namespace {

std::vector<double> weights_of(const BalanceSettings& settings, const Roster& roster) {
  std::vector<double> weights;
  for (const ClusterDevice& device : roster.devices) {
    weights.push_back(1);
    for (const DeviceWeight& entry : settings.weights) {
      if (::fnmatch(entry.pattern.c_str(), device.info.name.c_str(), 0) == 0) {
        weights.back() = entry.weight;
      }
    }
  }
  return weights;
}

}  // namespace

std::vector<std::string_view> policy_names() {
  return {"adaptive", "equal", "proportional", "weighted", "queue", "factoring"};
}

std::unique_ptr<Policy> make_policy(const BalanceSettings& settings, const Roster& roster) {
  const std::string& name = settings.policy;
  if (name == "equal") return make_equal();
  if (name == "proportional") return make_proportional(settings.profile_share);
  if (name == "weighted") return make_weighted(weights_of(settings, roster));
  if (name == "queue") return make_queue(settings.task_items);
  if (name == "factoring") return make_factoring(settings.factor);
  return make_adaptive(settings.adaptive);
}

}  // namespace yoke::detail
