// The tile planner, against trying every shape on the emulated device's timeline.

#include <algorithm>
#include <cstdint>
#include <deque>
#include <limits>
#include <vector>

#include <gtest/gtest.h>

#include <yoke/scheduler/model/emulated_timing.hpp>
#include <yoke/scheduler/tiles/cutter.hpp>
#include <yoke/scheduler/tiles/spread.hpp>

#include "support/random_cluster.hpp"
#include "support/seeds.hpp"

namespace yoke::detail {
namespace {

using Role = TileArray::Role;

/// Convolutions with a halo of 1, some of them pooled or kept.
TileGraph random_chain(test::Dice& dice) {
  TileGraph graph{dice.one_in(3) ? 1 + dice.below(12) : 1};
  graph.arrays.push_back({Role::input, 16 + dice.below(300), 4096U << dice.below(5)});
  for (std::uint64_t layers = 1 + dice.below(7); layers > 0; --layers) {
    const TileArray before = graph.arrays.back();
    const bool pools = before.rows > 8 && dice.one_in(4);
    graph.arrays.push_back({.role = layers == 1 || dice.one_in(4) ? Role::output : Role::inner,
                            .rows = before.rows / (pools ? 2 : 1),
                            .row_bytes = 4096U << dice.below(5),
                            .reads = {{graph.arrays.size() - 1,
                                       pools ? RowWindow{.stride = 2} : RowWindow{.halo = 1}}},
                            .work_per_row = dice.log_between(1e5, 1e8)});
  }
  return graph;
}

/// Takes tiles as a device does: each when a slot is free.
class TileTimeline {
 public:
  TileTimeline(const TileGeometry& geometry, EmulatedSpeeds speeds)
      : geometry_(geometry), timing_(speeds, {}) {}

  std::size_t in_flight() const { return flights_.size(); }
  double now() const { return now_; }

  void start(const Tile& tile) {
    const TileCounts counts = geometry_.counts(tile);
    flights_.emplace_back(
        tile, timing_.enqueue({now_, static_cast<std::uint64_t>(counts.upload_bytes), counts.work,
                               static_cast<std::uint64_t>(counts.download_bytes), counts.calls}));
  }
  std::pair<Tile, BatchTimes> finish() {
    const auto [tile, outcome] = flights_.front();
    flights_.pop_front();
    now_ = outcome.at;
    return {tile, outcome.times};
  }

 private:
  const TileGeometry& geometry_;
  EmulatedTiming timing_;
  std::deque<std::pair<Tile, EmulatedTiming::Outcome>> flights_;
  double now_ = 0;
};

double seconds_in_shape(const TileGeometry& geometry, EmulatedSpeeds speeds, TileShape shape) {
  TileTimeline timeline(geometry, speeds);
  for (ItemRange left{0, geometry.bands()}; !left.empty();) {
    if (timeline.in_flight() == shape.slots) timeline.finish();
    const Tile tile{geometry.cut(left, shape.bands), left.begin % geometry.bands_per_image() != 0};
    timeline.start(tile);
    left.begin = tile.bands.end;
  }
  while (timeline.in_flight() > 0) timeline.finish();
  return timeline.now();
}

double seconds_by_cutter(const TileGeometry& geometry, EmulatedSpeeds speeds, TileMeter& meter,
                         TileLimits limits) {
  TileCutter cutter(geometry, meter, limits);
  TileTimeline timeline(geometry, speeds);
  for (ItemRange left{0, geometry.bands()}; !left.empty() || timeline.in_flight() > 0;) {
    const std::optional<Tile> tile = left.empty() ? std::nullopt : cutter.next(left);
    EXPECT_LE(cutter.layout().bytes(cutter.slots()), limits.room_bytes);
    if (tile && timeline.in_flight() < cutter.slots()) {
      cutter.start(*tile);
      timeline.start(*tile);
      left.begin = tile->bands.end;
    } else {
      const auto [finished, times] = timeline.finish();
      cutter.finish(finished, times);
    }
  }
  return timeline.now();
}

TEST(TilePlanner, IsWithinFivePercentOfTheBestOfAllShapes) {
  double worst_planned = 1;
  double worst_measured = 1;
  test::for_seeds(400, [&](std::uint64_t seed) {
    test::Dice dice(seed);
    const TileGeometry geometry(random_chain(dice));
    const double speed = dice.log_between(1e10, 1e13);
    const EmulatedSpeeds speeds{speed, dice.log_between(5e-6, 2e-3),
                                speed / dice.log_between(30, 1e4)};
    const auto bytes_for = [&](std::uint64_t bands) {
      return static_cast<double>(lay_out_tiles(geometry, bands).bytes(1));
    };
    const TileLimits limits{static_cast<std::uint64_t>(
        1 + dice.log_between(bytes_for(1), bytes_for(1) + 4 * bytes_for(geometry.bands())))};

    double best = std::numeric_limits<double>::infinity();
    for (std::uint64_t bands = 1; bands <= geometry.bands();
         bands += bands < geometry.bands_per_image() ? 1 : geometry.bands_per_image()) {
      const TileLayout layout = lay_out_tiles(geometry, bands);
      for (std::uint32_t slots = 1; slots <= 3 && layout.bytes(slots) <= limits.room_bytes; ++slots)
        best = std::min(best, seconds_in_shape(geometry, speeds, {bands, slots}));
    }

    const TileRates rates{speeds.overhead_seconds, 1 / speed, 1 / speeds.link_bytes_per_second,
                          1 / speeds.link_bytes_per_second};
    const TilePlan plan = plan_tiles(geometry, rates, {0, geometry.bands()}, limits).value();
    EXPECT_LE(lay_out_tiles(geometry, plan.shape.bands).bytes(plan.shape.slots), limits.room_bytes);
    worst_planned = std::max(worst_planned, seconds_in_shape(geometry, speeds, plan.shape) / best);

    // The same from measurements alone, once earlier passes have given some.
    TileMeter meter;
    while (meter.tiles() < 4) seconds_by_cutter(geometry, speeds, meter, limits);
    worst_measured =
        std::max(worst_measured, seconds_by_cutter(geometry, speeds, meter, limits) / best);
    EXPECT_LE(worst_planned, 1.05);
    EXPECT_LE(worst_measured, 1.05);
  });
  RecordProperty("worst_planned", std::to_string(worst_planned));
  RecordProperty("worst_measured", std::to_string(worst_measured));
}

/// Two convolutions in a row, on 100 rows of 1,000 bytes.
TileGeometry two_convolutions() {
  return TileGeometry({1,
                       {{Role::input, 100, 1000},
                        {Role::inner, 100, 1000, 0, {{0, {.halo = 1}}}, 7},
                        {Role::output, 100, 1000, 0, {{1, {.halo = 1}}}, 1}}});
}

TEST(TileGeometry, CountsAHaloThatIsComputedAgainAndNotOneThatIsCarried) {
  const TileGeometry geometry = two_convolutions();
  const TileCounts fresh = geometry.counts({{40, 50}, false});
  EXPECT_EQ(fresh.upload_bytes, 14'000);
  EXPECT_EQ(fresh.work, 12 * 7 + 10);
  EXPECT_EQ(fresh.download_bytes, 10'000);
  const TileCounts continuing = geometry.counts({{40, 50}, true});
  EXPECT_EQ(continuing.upload_bytes, 10'000);
  EXPECT_EQ(continuing.work, 10 * 7 + 10);
  EXPECT_EQ(geometry.counts({{0, 10}, false}).upload_bytes, 12'000);
}

TEST(TilePlanner, HasNoPlanWhereNoTileFits) {
  const TileGeometry geometry = two_convolutions();
  // At the least 5, 3 and 1 rows, and 2 of each of the first two to carry.
  EXPECT_FALSE(plan_tiles(geometry, {}, {0, 100}, {12'999}));
  EXPECT_EQ(plan_tiles(geometry, {}, {0, 100}, {14'000}).value().shape.bands, 1);
}

TEST(TileSpread, GivesCostlyTasksInProportionToSpeedAndLeavesAHopelessDeviceLittle) {
  const std::vector<TileCost> devices{{10, 0, 1}, {30, 0, 1}, {5, 100, 0}};
  const TileSpread spread = spread_tiles(400, devices, 10);
  EXPECT_NEAR(spread.seconds, 8.5, 1e-9);
  EXPECT_EQ(spread.shares[0].least_bands, 300);
  EXPECT_EQ(spread.shares[1].least_bands, 100);
  EXPECT_EQ(spread.shares[2].least_bands, 1);
}

}  // namespace
}  // namespace yoke::detail
