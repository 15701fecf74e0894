#include <algorithm>
#include <cmath>

#include <yoke/scheduler/tiles/cutter.hpp>

namespace yoke::detail {
namespace {

/// A device's first tiles are small and of two sizes, which shows its fixed cost.
constexpr std::uint64_t probe_tiles = 3;
constexpr std::uint64_t probes_per_task = 8;
constexpr double most_probe_bytes = 8 << 20;
constexpr double telling_change = 0.15;
/// Another layout empties the pipeline and loses the carried rows.
constexpr double least_layout_gain = 0.02;

}  // namespace

bool TileCutter::is_probing() const {
  return meter_.tiles() < probe_tiles && !limits_.prefers_largest;
}

/// Looks ever more rarely, so that noise cannot keep it planning.
bool TileCutter::knows_better() {
  if (finished_ <= checked_tiles_ + (meter_.tiles() > 2 * probe_tiles ? checked_tiles_ / 2 : 0))
    return false;
  checked_tiles_ = finished_;
  const TileRates now = meter_.rates();
  const auto differs = [&](double TileRates::* rate) {
    return std::abs(now.*rate - planned_rates_.*rate) > telling_change * planned_rates_.*rate;
  };
  return was_probing_ != is_probing() || differs(&TileRates::seconds_per_call) ||
         differs(&TileRates::seconds_per_work) || differs(&TileRates::upload_seconds_per_byte) ||
         differs(&TileRates::download_seconds_per_byte);
}

void TileCutter::plan(ItemRange bands) {
  const TileRates rates = meter_.rates();
  TileLimits limits = limits_;
  if (is_probing()) {
    const TileCounts band = geometry_.counts({{0, 1}});
    limits.most_bands =
        clamp_items(most_probe_bytes / (band.upload_bytes + band.download_bytes + 1), 1,
                    std::max<std::uint64_t>(bands.size() / probes_per_task, 2));
    limits.prefers_largest = true;
  }
  const TilePlan best = plan_tiles(geometry_, rates, bands, limits).value();
  shape_ = best.shape;
  planned_end_ = bands.end;
  planned_rates_ = rates;
  was_probing_ = is_probing();
  if (slots_ == 0 || (shape_.bands <= layout_.bands && shape_.slots <= slots_)) return;

  limits.most_bands = std::min(limits.most_bands, layout_.bands);
  limits.most_slots = slots_;
  const std::optional<TilePlan> as_it_is = plan_tiles(geometry_, rates, bands, limits);
  if (as_it_is && as_it_is->seconds <= best.seconds * (1 + least_layout_gain))
    shape_ = as_it_is->shape;
}

std::optional<Tile> TileCutter::next(ItemRange bands) {
  if (planned_end_ != bands.end || knows_better()) plan(bands);
  const bool wants_carry =
      shape_.bands < geometry_.bands_per_image() && shape_.bands < bands.size() && !layout_.carries;
  if (shape_.bands > layout_.bands || shape_.slots > slots_ || wants_carry) {
    if (started_ > finished_) return std::nullopt;
    layout_ = lay_out_tiles(geometry_, shape_.bands);
    slots_ = shape_.slots;
    ++layout_version_;
    carried_at_.reset();
  }
  const bool is_small_probe = is_probing() && started_ % 2 == 1;
  const std::uint64_t height = is_small_probe ? (shape_.bands + 3) / 4 : shape_.bands;
  return Tile{geometry_.cut(bands, height), carried_at_ == bands.begin};
}

void TileCutter::start(const Tile& tile) {
  ++started_;
  carried_at_.reset();
  if (layout_.carries && tile.bands.end % geometry_.bands_per_image() != 0)
    carried_at_ = tile.bands.end;
}

void TileCutter::finish(const Tile& tile, BatchTimes times) {
  const TileCounts counts = geometry_.counts(tile);
  // A pass's first tile may also have loaded its kernels.
  if (finished_++ == 0) {
    if (!meter_.is_warm()) return meter_.warm_up();
    if (meter_.tiles() > 0) {
      times.compute_seconds =
          std::min(times.compute_seconds, 2 * meter_.rates().times(counts).compute_seconds);
    }
  }
  meter_.observe(counts, times);
}

}  // namespace yoke::detail
