#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "cluster/master/roster.hpp"
#include "config/balance_settings.hpp"

namespace yoke::detail {

/// The values of `balance.policy`: those built in, then those that the program registered.
std::vector<std::string_view> policy_names();

/// For one stage. `roster` must outlive it. Throws InputError if no policy has that name, or if
/// `weighted` finds that every device weighs 0.
std::unique_ptr<Policy> make_policy(const BalanceSettings& settings, const Roster& roster);

}  // namespace yoke::detail
