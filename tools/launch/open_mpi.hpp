#pragma once

// What differs between installations of Open MPI.

#include <filesystem>
#include <string>
#include <vector>

#include "launch/launch_line.hpp"

namespace yoke::tools {

/// As mpirun looks: on PATH, and then in the working folder. Empty if it is in neither.
std::filesystem::path find_program(const std::string& name);

/// The major version. Throws InputError unless `mpirun` is that of Open MPI 4 or later.
int open_mpi_version(const std::string& mpirun);

/// The options that let ranks outlive a peer. Prints a notice if they turn UCX off.
std::vector<std::string> recovery_options(const std::string& mpirun, int version,
                                          const LaunchLine& line);

}  // namespace yoke::tools
