#pragma once

#include <memory>

#include "backends/process/backend.hpp"

namespace yoke::detail {

enum class CommandDevices : std::uint8_t { gpus_and_cpus, cpus };

/// For jobs with command_job_key. A task's output is its cells, which hold a vector of
/// CommandOutput.
std::shared_ptr<const ProcessBackend> make_command_backend(CommandDevices devices);

}  // namespace yoke::detail
