// In place of onednn.cpp, for convnet_for_gpus: oneDNN is too large for the GPU bundle.

#include <yoke/api/error.hpp>

#include "onednn.hpp"

void convolve_with_onednn(const ConvolutionCall&, const CpuResources&) {
  throw yoke::Error("this program has no oneDNN; run it with --yoke-set devices.cpu_threads=0");
}
