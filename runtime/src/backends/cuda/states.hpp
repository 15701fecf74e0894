#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "backends/cuda/gpu.hpp"

namespace yoke::detail {

/// An array of states, and beside it the chain heads that states with no atomic merge need.
class States {
 public:
  States(Gpu& gpu, const JobType& type, std::uint32_t count) : count_(count) {
    states_.reserve(gpu.memory, count * type.reducer.state_bytes);
    if (needs_chains(type)) chains_.reserve<std::uint32_t>(gpu.memory, count);
  }

  static bool needs_chains(const JobType& type) {
    return type.cuda->logs && !type.cuda->atomic_states;
  }

  void enqueue_reset(const Gpu& gpu, const JobType& type, const Stream& stream) const {
    type.cuda->fill_identity(states_.as(), count_,
                             Gpu::grid(count_, gpu.resident_blocks(), stream));
    if (needs_chains(type)) stream.zero(chains_.as(), count_ * sizeof(std::uint32_t));
  }

  void bind(GpuSink& sink) const {
    sink.states = states_.as();
    sink.chains = chains_.as<std::uint32_t>();
  }
  std::byte* data() const { return states_.as(); }
  std::uint32_t count() const { return count_; }
  DeviceBuffer take() { return std::move(states_); }

 private:
  std::uint32_t count_;
  DeviceBuffer states_;
  DeviceBuffer chains_;
};

}  // namespace yoke::detail
