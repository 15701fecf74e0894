#pragma once

// The small cases that a GPU must get right before it takes each path.

#include "backends/cuda/gpu_paths.hpp"

namespace yoke::detail {

extern const PathCheck copying_check;
extern const PathCheck sorting_check;
extern const PathCheck hashing_check;
extern const PathCheck packing_check;
extern const PathCheck joining_check;

/// Whatever their layouts.
bool have_equal_cells(const Column& left, const Column& right);

}  // namespace yoke::detail
