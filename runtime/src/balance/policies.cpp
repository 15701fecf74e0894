#include "balance/policies.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <utility>

#include <yoke/api/error.hpp>

#include "balance/user_policy.hpp"
#include "balance/weights.hpp"

namespace yoke::detail {
namespace {

struct BuiltIn {
  std::string_view name;
  std::unique_ptr<Policy> (*make)(const BalanceSettings&, const Roster&);
};

constexpr auto built_in = std::to_array<BuiltIn>({
    {"adaptive", [](auto& settings, auto&) { return make_adaptive(settings.adaptive); }},
    {"equal", [](auto&, auto&) { return make_equal(); }},
    {"proportional",
     [](auto& settings, auto&) { return make_proportional(settings.profile_share); }},
    {"weighted",
     [](auto& settings, auto& roster) {
       return make_weighted(device_weights(settings.weights, roster));
     }},
    {"queue", [](auto& settings, auto&) { return make_queue(settings.task_items); }},
    {"factoring", [](auto& settings, auto&) { return make_factoring(settings.factor); }},
});

/// Null if there is none.
const BuiltIn* find_built_in(std::string_view name) {
  const auto found = std::ranges::find(built_in, name, &BuiltIn::name);
  return found != built_in.end() ? &*found : nullptr;
}

/// Entries never change or leave, so a reference to one stays valid without the lock.
class Registry {
 public:
  static Registry& instance() {
    static Registry registry;
    return registry;
  }

  bool add(const std::string& name, BalancePolicy&& policy) {
    const std::scoped_lock lock(mutex_);
    return policies_.try_emplace(name, std::move(policy)).second;
  }

  const BalancePolicy& at(const std::string& name) const {
    const std::scoped_lock lock(mutex_);
    const auto found = policies_.find(name);
    if (found == policies_.end()) throw InputError(fmt::format("there is no policy '{}'", name));
    return found->second;
  }

  void append_names(std::vector<std::string_view>& names) const {
    const std::scoped_lock lock(mutex_);
    for (const auto& [name, policy] : policies_) names.emplace_back(name);
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::string, BalancePolicy> policies_;
};

}  // namespace

std::vector<std::string_view> policy_names() {
  std::vector<std::string_view> names(built_in.size());
  std::ranges::transform(built_in, names.begin(), &BuiltIn::name);
  Registry::instance().append_names(names);
  return names;
}

std::unique_ptr<Policy> make_policy(const BalanceSettings& settings, const Roster& roster) {
  const std::string& name = settings.policy;
  if (const BuiltIn* policy = find_built_in(name)) return policy->make(settings, roster);
  return std::make_unique<UserPolicy>(name, Registry::instance().at(name), roster);
}

}  // namespace yoke::detail

void yoke::register_policy(const std::string& name, BalancePolicy policy) {
  const auto refuse = [&](std::string_view cause) {
    throw Error(fmt::format("cannot register the policy '{}': {}", name, cause));
  };
  if (name.empty()) refuse("it needs a name");
  if (!policy) refuse("its function is empty");
  if (detail::find_built_in(name) != nullptr) refuse("that name is built in; choose another");
  if (!detail::Registry::instance().add(name, std::move(policy))) {
    refuse("that name is already registered; choose another");
  }
}
