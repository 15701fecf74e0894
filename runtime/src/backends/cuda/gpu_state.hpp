#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <typeindex>
#include <vector>

#include "backends/cuda/gpu_paths.hpp"
#include "backends/cuda/lane.hpp"
#include "backends/cuda/store/block_keeper.hpp"
#include "backends/cuda/store/resident_rows.hpp"
#include "config/settings.hpp"
#include "device/engine.hpp"

namespace yoke::detail {

class GpuJoinTable;

/// What a job needs on a GPU before its first batch.
struct JobSetup {
  std::uint64_t version = 0;
  std::vector<DeviceBatch> sides;
  Reservation reserved{};
  /// What its `setup` returned, which may point into `sides`.
  std::shared_ptr<void> state{};
};

/// What one open stage has to itself, so that the kernels of several can overlap.
struct GpuSeat {
  GpuSeat(Gpu& gpu, DeviceStore& store, std::size_t lane_count) {
    for (std::size_t lane = 0; lane < lane_count; ++lane) lanes.emplace_back(gpu, store, kernels);
  }

  /// A stage's kernels share their segment's states, and so run in one order.
  WorkOrder kernels;
  std::deque<Lane> lanes;
  /// The lanes before this have a batch in flight, or will have one soon.
  std::size_t lanes_in_use = 0;

  /// At the end of a stage. Waits for its batches.
  void close() {
    for (Lane& lane : lanes) {
      lane.drain();
      lane.input().close();
    }
    lanes_in_use = 0;
  }
};

/// All that lasts on one GPU from stage to stage.
struct GpuState {
  GpuState(std::uint64_t memory_bytes, unsigned multiprocessors, std::uint32_t lane_count,
           const Settings& settings)
      : gpu(memory_bytes, multiprocessors),
        paths(settings.gpu_operators),
        keeper(gpu, store, paths, settings.task_timeout_seconds) {
    store.begin_stage({}, {}, memory_bytes / 2);
    seats.emplace_back(gpu, store, lane_count);
    gpu.memory.reclaim = [this] { return reclaim(); };
  }

  /// Makes it, if this is its first use.
  GpuSeat& seat(SeatId id) {
    const auto index = static_cast<std::size_t>(id);
    while (seats.size() <= index) seats.emplace_back(gpu, store, seats.front().lanes.size());
    return seats[index];
  }

  Gpu gpu;
  DeviceStore store;
  std::deque<GpuSeat> seats;
  GpuPaths paths;
  BlockKeeper keeper;
  ResidentRows resident{gpu, store};
  /// For as long as the rank keeps its own table of the same side.
  std::map<std::weak_ptr<KeptTable>, std::shared_ptr<const GpuJoinTable>, std::owner_less<>>
      join_tables;
  /// By job key, for the jobs that have a `setup`.
  std::map<std::string, std::shared_ptr<JobSetup>> setups;
  /// What the `setup` of layers returned, by its type. Null where that declined.
  std::map<std::type_index, std::shared_ptr<void>> layer_states;
  TileMeter tile_meter;

  /// Side data that NCCL brought.
  AttemptId sides_of{};
  std::vector<DeviceBatch> sides;

 private:
  /// Gives up what is cheapest to get back first.
  bool reclaim() {
    for (GpuSeat& place : seats) {
      for (std::size_t lane = place.lanes_in_use; lane < place.lanes.size(); ++lane) {
        if (place.lanes[lane].free_device_memory()) return true;
      }
    }
    const auto is_idle = [](const auto& kept) { return kept.second.use_count() == 1; };
    return std::erase_if(join_tables, is_idle) > 0 || store.evict_one() ||
           std::erase_if(setups, is_idle) > 0;
  }
};

}  // namespace yoke::detail
