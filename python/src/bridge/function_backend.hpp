#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tooling/processes.hpp"

namespace yoke::python {

/// `command` starts a child.
std::shared_ptr<const detail::ProcessBackend> make_function_backend(
    std::vector<std::string> command);

}  // namespace yoke::python
