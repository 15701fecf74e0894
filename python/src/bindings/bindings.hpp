#pragma once

// The module yoke._core, whose types and functions _core.pyi lists.

#include "bridge/run.hpp"

namespace yoke::python {

void bind_cells(nb::module_& module);
void bind_sources(nb::module_& module);
void bind_jobs(nb::module_& module);
void bind_child(nb::module_& module);

}  // namespace yoke::python
