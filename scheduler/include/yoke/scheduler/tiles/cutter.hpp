#pragma once

#include <cstdint>
#include <optional>

#include <yoke/scheduler/tiles/planner.hpp>

namespace yoke::detail {

/// Cuts one device's tasks of a pass into tiles, and plans anew as it measures them.
class TileCutter {
 public:
  /// Some tile must fit `limits`. The cutter keeps `geometry` and `meter`.
  TileCutter(const TileGeometry& geometry, TileMeter& meter, TileLimits limits)
      : geometry_(geometry), meter_(meter), limits_(limits) {}

  /// The next tile of a task's `bands`. Nothing if layout() is to change, which waits until no tile
  /// is in flight.
  std::optional<Tile> next(ItemRange bands);
  /// That tile is under way.
  void start(const Tile& tile);
  void finish(const Tile& tile, BatchTimes times);

  const TileLayout& layout() const { return layout_; }
  std::uint32_t slots() const { return slots_; }
  /// Rises whenever those two change.
  std::uint64_t layout_version() const { return layout_version_; }

 private:
  bool is_probing() const;
  bool knows_better();
  void plan(ItemRange bands);

  const TileGeometry& geometry_;
  TileMeter& meter_;
  TileLimits limits_;

  TileLayout layout_;
  std::uint32_t slots_ = 0;
  std::uint64_t layout_version_ = 0;
  TileShape shape_;
  /// What that was chosen for: the end of a task, and the device as it was known then.
  std::optional<std::uint64_t> planned_end_;
  TileRates planned_rates_;
  bool was_probing_ = false;
  std::uint64_t checked_tiles_ = 0;

  std::uint64_t started_ = 0;
  std::uint64_t finished_ = 0;
  /// Where the last tile ended, if it left rows to carry.
  std::optional<std::uint64_t> carried_at_;
};

}  // namespace yoke::detail
