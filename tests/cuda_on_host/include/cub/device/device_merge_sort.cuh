// A stand-in for CUB's merge sort. See docs/internals/cuda-on-host.md.
#pragma once

#include <cuda_on_host/detail/cub_api.hpp>
