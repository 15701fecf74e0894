#pragma once

#include <string>
#include <vector>

#include "simulation/experiment.hpp"

namespace yoke::tools {

/// A policy with one of its settings.
struct Candidate {
  std::string policy;
  /// Under [balance]. Empty if the policy has no setting, or it is `weights`.
  std::string key{};
  std::string value{};
  std::vector<detail::DeviceWeight> weights{};

  /// For a table.
  std::string setting() const;
  /// As --yoke-set takes them.
  std::vector<std::string> assignments() const;
  /// The same as TOML.
  std::string config() const;
};

/// The default first, then one of each other policy, then the rest.
std::vector<Candidate> tuning_grid(const Experiment& experiment);

}  // namespace yoke::tools
