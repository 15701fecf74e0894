#pragma once

#include <cstdint>
#include <string>

namespace yoke::detail {

std::string host_name();
/// All of it, whatever a cgroup allows.
std::uint64_t host_memory_bytes();

/// Physical cores: those that this process is bound to, and all of the host's.
std::size_t bound_core_count();
std::size_t host_core_count();

/// Undoes the binding that mpirun applies by default, which at -np 1 and 2 is to a single core.
/// A binding that the user asked for stays. Call once MPI has started, if it is to, and before
/// any thread is bound.
void widen_default_binding();

}  // namespace yoke::detail
