// Takes the place of cuDNN's own header.
#pragma once

#include <cuda_on_host/detail/cudnn_api.hpp>
