#include <algorithm>
#include <cmath>
#include <limits>

#include <yoke/scheduler/tiles/spread.hpp>

namespace yoke::detail {
namespace {

/// The share of a device's time that may go on the fixed costs of further tasks.
constexpr double task_overhead_share = 0.03;

double start_seconds(const TileCost& cost) {
  return cost.side_seconds + cost.sum_seconds + cost.halo_seconds;
}

/// When all end together, if each starts that late and then takes what it can.
double joint_end(std::vector<TileCost> devices) {
  std::ranges::sort(devices, {}, start_seconds);
  double end = std::numeric_limits<double>::infinity();
  double speed = 0;
  double owed = 1;
  for (const TileCost& device : devices) {
    if (start_seconds(device) >= end) break;
    speed += 1 / device.tile_seconds;
    owed += start_seconds(device) / device.tile_seconds;
    end = owed / speed;
  }
  return end;
}

}  // namespace

std::optional<TileCost> tile_cost(const TileGeometry& geometry, const TileRates& rates,
                                  TileLimits limits) {
  limits.is_rough = true;
  const std::optional<TilePlan> plan = plan_tiles(geometry, rates, {0, geometry.bands()}, limits);
  if (!plan) return std::nullopt;
  // What two halves of an image cost more than the whole.
  const std::uint64_t bands = geometry.bands_per_image();
  const auto seconds_of = [&](ItemRange part) {
    if (part.empty()) return 0.0;
    const BatchTimes times = rates.times(geometry.counts({part}));
    return times.upload_seconds + times.compute_seconds;
  };
  return TileCost{
      plan->seconds,
      static_cast<double>(geometry.graph().side_bytes) * rates.upload_seconds_per_byte,
      static_cast<double>(geometry.sum_bytes()) * rates.download_seconds_per_byte,
      seconds_of({0, bands / 2}) + seconds_of({bands / 2, bands}) - seconds_of({0, bands})};
}

TileSpread spread_tiles(std::uint64_t bands, std::span<const TileCost> devices,
                        double longest_task_seconds) {
  const auto count = static_cast<double>(bands);
  double alone = std::numeric_limits<double>::infinity();
  double one_band = alone;
  for (const TileCost& device : devices) {
    alone = std::min(alone, device.side_seconds + device.sum_seconds + device.tile_seconds);
    one_band = std::min(one_band, start_seconds(device) + device.tile_seconds / count);
  }
  const double together = std::max(joint_end({devices.begin(), devices.end()}), one_band);

  TileSpread spread{std::min(alone, together), {}};
  for (const TileCost& device : devices) {
    const double band_seconds = device.tile_seconds / count;
    const double fixed_seconds = device.sum_seconds + device.halo_seconds;
    const double seconds =
        devices.size() == 1 ? device.tile_seconds : std::max(together - start_seconds(device), 0.0);
    // A lone device has nothing to gain from more tasks but commits.
    const double affordable =
        devices.size() == 1
            ? 1
            : 1 + std::floor(task_overhead_share * seconds / (fixed_seconds + 1e-9));
    const double longest = std::max(longest_task_seconds, fixed_seconds / task_overhead_share);
    const double tasks = std::max(affordable, std::ceil(seconds / longest));
    spread.shares.push_back({clamp_items(seconds / band_seconds / tasks + 0.5, 1, bands),
                             {1 / band_seconds, fixed_seconds}});
  }
  return spread;
}

}  // namespace yoke::detail
