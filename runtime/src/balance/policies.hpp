#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "cluster/master/roster.hpp"
#include "config/balance_settings.hpp"

namespace yoke::detail {

/// The values of `balance.policy`.
std::vector<std::string_view> policy_names();

/// For one stage. `roster` must outlive it.
std::unique_ptr<Policy> make_policy(const BalanceSettings& settings, const Roster& roster);

}  // namespace yoke::detail
