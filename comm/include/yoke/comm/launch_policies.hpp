#pragma once

#include <optional>
#include <string>

namespace yoke::detail {

/// How Open MPI 5's mpirun has placed the ranks, in its own words.
struct LaunchPolicies {
  /// Such as "BYCORE:NOOVERSUBSCRIBE".
  std::string mapping;
  /// Such as "CORE". One that mpirun chose by default ends in ":IF-SUPPORTED".
  std::string binding;
};

/// Nothing under any other launcher. If this process is to start MPI, call this afterwards: the
/// launcher would take the end of the question for the end of the rank's part in the run.
std::optional<LaunchPolicies> launch_policies();

/// Whether Open MPI 5 started this process on another host than mpirun's. Needs no running MPI.
bool launched_away_from_mpirun_5();

}  // namespace yoke::detail
