#pragma once

// How a pass over tiles would spread over unequal devices.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <yoke/scheduler/model/speed_model.hpp>
#include <yoke/scheduler/tiles/planner.hpp>

namespace yoke::detail {

/// A pass on one device.
struct TileCost {
  /// For all bands.
  double tile_seconds = 0;
  /// Once: the side data goes up.
  double side_seconds = 0;
  /// For each task: the sums come down, and but for an image's first, a halo is computed anew.
  double sum_seconds = 0;
  double halo_seconds = 0;
};

/// Nothing if no tile fits.
std::optional<TileCost> tile_cost(const TileGeometry& geometry, const TileRates& rates,
                                  TileLimits limits);

struct TileSpread {
  struct Share {
    /// Tasks smaller than this would lose too much to their halos and sums.
    std::uint64_t least_bands = 1;
    SpeedProfile profile;
  };

  /// Infinite if there is no device.
  double seconds = 0;
  std::vector<Share> shares;
};

TileSpread spread_tiles(std::uint64_t bands, std::span<const TileCost> devices,
                        double longest_task_seconds);

}  // namespace yoke::detail
