#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backends/process/backend.hpp"

namespace yoke::detail {

/// For a job with function_job_key. `command` starts a child that serves a Channel. Its pieces'
/// output is rows of Chunk.
std::unique_ptr<Runner> make_function_runner(std::vector<std::string> command, ChildPlace place);

}  // namespace yoke::detail
