// A stand-in for CUB's scan. See docs/internals/cuda-on-host.md.
#pragma once

#include <cuda_on_host/detail/cub_api.hpp>
