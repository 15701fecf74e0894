#pragma once

// Packs what a GPU is to send to the others of its node. Each works on the control stream, waits
// for it, and throws OutOfDeviceMemory.

#include <memory>
#include <vector>

#include "backends/cuda/gpu_state.hpp"
#include "device/peer_steps.hpp"

namespace yoke::detail {

struct OutgoingBlock {
  MovingBlock head;
  std::shared_ptr<const DeviceBatch> rows;
};

std::vector<OutgoingBlock> pack_offer(GpuState& state, const OfferBlocks& offer);
std::vector<OutgoingBlock> pack_offer(GpuState& state, const OfferRows& offer,
                                      const std::vector<Member>& peers);
std::vector<OutgoingBlock> pack_offer(GpuState& state, const OfferRuns& offer,
                                      const std::vector<Member>& peers);

}  // namespace yoke::detail
