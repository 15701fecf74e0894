#pragma once

#include <optional>
#include <thread>

#include <yoke/scheduler/model/emulated_timing.hpp>
#include <yoke/scheduler/tiles/rates.hpp>

#include "backends/cpu/host_setups.hpp"
#include "device/engine.hpp"

namespace yoke::detail {

/// What lasts from stage to stage.
struct EmulatedDevice {
  EmulatedTiming timing;
  WorkShape shape;
  MemoryBudget budget;
  DeviceStore cache{};
  BatchPool inputs{};
  HostSetups setups{};
  CopiedBytes copied{};
  TileMeter tile_meter{};

  std::optional<Reservation> reserve(std::uint64_t bytes) {
    return Reservation::of(budget, bytes, [&] { return cache.evict_one(); });
  }
};

/// For a batch whose time has come.
inline void suffer(EmulatedFault fault) {
  if (fault == EmulatedFault::error) throw DeviceFailure("emulated error");
  while (fault == EmulatedFault::hang) std::this_thread::sleep_for(std::chrono::hours(1));
}

/// For a pass over tiles.
std::unique_ptr<StageExecutor> open_emulated_tiles(EmulatedDevice& device, const Stage& stage,
                                                   std::uint32_t lane_count);

}  // namespace yoke::detail
