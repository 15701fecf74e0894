#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include <yoke/scheduler/tiles/layout.hpp>
#include <yoke/scheduler/tiles/rates.hpp>

namespace yoke::detail {

struct TileLimits {
  /// For the work area and the slots.
  std::uint64_t room_bytes = std::numeric_limits<std::uint64_t>::max();
  /// 1 on a device that cannot copy while it computes.
  std::uint32_t most_slots = 3;
  std::uint64_t most_bands = std::numeric_limits<std::uint64_t>::max();
  /// Takes the largest tile within these limits, and not the fastest.
  bool prefers_largest = false;
  /// For a forecast: a few percent worse, and several times as quick.
  bool is_rough = false;
};

struct TileShape {
  std::uint64_t bands = 1;
  /// Tiles in flight at once.
  std::uint32_t slots = 1;
};

struct TilePlan {
  TileShape shape;
  double seconds = 0;
};

/// How long `bands` take in tiles of `shape`, from the first upload to the last download: the
/// slowest of upload, compute and download over all tiles, plus filling and draining the pipeline.
double tile_seconds(const TileGeometry& geometry, const TileRates& rates, ItemRange bands,
                    TileShape shape);

/// The shape that does `bands` soonest; of those that nearly tie, the smallest. Nothing if no tile
/// fits.
std::optional<TilePlan> plan_tiles(const TileGeometry& geometry, const TileRates& rates,
                                   ItemRange bands, const TileLimits& limits);

}  // namespace yoke::detail
