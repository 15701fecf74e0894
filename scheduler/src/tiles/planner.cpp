#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include <yoke/scheduler/tiles/planner.hpp>

namespace yoke::detail {
namespace {

/// A smaller tile needs less memory and stays in caches, which is worth this share of the time.
constexpr double tie_share = 0.004;
/// One slot each for upload, compute and download.
constexpr std::uint32_t useful_slots = 3;
/// Tiles differ: an image's first has more to do, and its last less. So up to this many are
/// followed one by one, and for the shapes that are among the best, many more.
constexpr std::uint64_t most_followed_tiles = 8;
constexpr std::uint64_t most_followed_closely = 256;
constexpr std::size_t most_contenders = 24;
constexpr double contending_ratio = 1.12;
/// A slot's rows are kept in one batch, whose extents have 32 bits.
constexpr std::uint64_t most_slot_bytes = std::uint64_t{1} << 30;
/// Bounds how long a device goes without finishing a tile.
constexpr double longest_tile_seconds = 30;

constexpr std::uint64_t pieces_of(std::uint64_t count, std::uint64_t each) {
  return (count + each - 1) / each;
}

std::uint64_t count_tiles(const TileGeometry& geometry, ItemRange bands, std::uint64_t each) {
  const std::uint64_t per_image = geometry.bands_per_image();
  const std::uint64_t head =
      std::min(bands.size(), (per_image - bands.begin % per_image) % per_image);
  const std::uint64_t images = (bands.size() - head) / per_image;
  return pieces_of(head, each) + pieces_of((bands.size() - head) % per_image, each) +
         (each < per_image ? images * pieces_of(per_image, each)
                           : pieces_of(images, each / per_image));
}

double follow_tiles(const TileGeometry& geometry, const TileRates& rates, ItemRange bands,
                    TileShape shape) {
  std::array<double, useful_slots> ends{};
  double uploaded = 0;
  double computed = 0;
  double downloaded = 0;
  for (std::size_t i = 0; !bands.empty(); ++i) {
    const Tile tile{geometry.cut(bands, shape.bands),
                    i > 0 && bands.begin % geometry.bands_per_image() != 0};
    bands.begin = tile.bands.end;
    const BatchTimes times = rates.times(geometry.counts(tile));
    uploaded = std::max(uploaded, ends[i % shape.slots]) + times.upload_seconds;
    computed = std::max(computed, uploaded) + times.compute_seconds;
    ends[i % shape.slots] = downloaded = std::max(downloaded, computed) + times.download_seconds;
  }
  return downloaded;
}

/// Heights that differ by one part in `fineness` or so. Rough ones cut what they apply to evenly.
std::vector<std::uint64_t> heights_up_to(std::uint64_t most, const TileGeometry& geometry,
                                         ItemRange bands, bool is_rough) {
  const std::uint64_t fineness = is_rough ? 5 : 16;
  const std::uint64_t per_image = geometry.bands_per_image();
  std::vector<std::uint64_t> heights;
  const auto add = [&](std::uint64_t count, std::uint64_t unit) {
    for (std::uint64_t each = std::min(count, most / unit); each > 0; each -= each / fineness + 1) {
      if (is_rough) each = pieces_of(count, pieces_of(count, each));
      heights.push_back(each * unit);
    }
  };
  add(bands.size() / per_image, per_image);
  add(std::min(bands.size(), per_image), 1);
  return heights;
}

void follow_contenders(std::vector<TilePlan>& plans, const TileGeometry& geometry,
                       const TileRates& rates, ItemRange bands) {
  std::ranges::sort(plans, {}, &TilePlan::seconds);
  const double most_seconds = plans.empty() ? 0 : contending_ratio * plans.front().seconds;
  std::size_t followed = 0;
  for (TilePlan& plan : plans) {
    const std::uint64_t tiles = count_tiles(geometry, bands, plan.shape.bands);
    if (tiles <= most_followed_tiles) continue;
    if (plan.seconds > most_seconds || followed++ >= most_contenders) {
      plan.seconds *= contending_ratio;  // It must not win on an estimate, which errs low.
      continue;
    }
    const ItemRange first{bands.begin,
                          bands.begin + bands.size() / pieces_of(tiles, most_followed_closely)};
    plan.seconds *= follow_tiles(geometry, rates, first, plan.shape) /
                    tile_seconds(geometry, rates, first, plan.shape);
  }
}

}  // namespace

double tile_seconds(const TileGeometry& geometry, const TileRates& rates, ItemRange bands,
                    TileShape shape) {
  shape.slots = std::min(shape.slots, useful_slots);
  const std::uint64_t tiles = count_tiles(geometry, bands, shape.bands);
  if (tiles <= most_followed_tiles) return follow_tiles(geometry, rates, bands, shape);

  // Tiles that continue one another add up to their image. Only the first has a halo to redo.
  const std::uint64_t per_image = geometry.bands_per_image();
  const Tile head{geometry.cut(bands, per_image)};
  TileCounts all = geometry.counts(head);
  const TileCounts image = geometry.counts({{0, per_image}});
  const double images =
      static_cast<double>(bands.end - head.bands.end) / static_cast<double>(per_image);
  all.upload_bytes += images * image.upload_bytes;
  all.work += images * image.work;
  all.download_bytes += images * image.download_bytes;
  all.calls = static_cast<double>(tiles) * image.calls;

  const BatchTimes sum = rates.times(all);
  const BatchTimes first = rates.times(geometry.counts({geometry.cut(bands, shape.bands)}));
  const auto count = static_cast<double>(tiles);
  const double compute = sum.compute_seconds / count;
  const double download = sum.download_seconds / count;
  const double in_a_row = sum.upload_seconds + sum.compute_seconds + sum.download_seconds;
  return std::max({sum.upload_seconds + compute + download,
                   first.upload_seconds + sum.compute_seconds + download,
                   first.upload_seconds + first.compute_seconds + sum.download_seconds,
                   in_a_row * (count + shape.slots - 1) / (count * shape.slots)});
}

std::optional<TilePlan> plan_tiles(const TileGeometry& geometry, const TileRates& rates,
                                   ItemRange bands, const TileLimits& limits) {
  std::map<std::uint64_t, TileLayout> layouts;
  const auto fits = [&](std::uint64_t height, std::uint32_t slots) {
    if (!layouts.contains(height)) layouts.emplace(height, lay_out_tiles(geometry, height));
    const TileLayout& layout = layouts.at(height);
    return layout.bytes(slots) <= limits.room_bytes &&
           (height == 1 || layout.slot_bytes <= most_slot_bytes);
  };
  std::uint64_t most = std::min(bands.size(), limits.most_bands);
  if (!limits.prefers_largest) {
    const double band_seconds =
        tile_seconds(geometry, rates, bands, {most, 1}) / static_cast<double>(bands.size());
    most = clamp_items(longest_tile_seconds / band_seconds, 1, most);
  }

  std::vector<TilePlan> plans;
  const std::uint64_t per_image = geometry.bands_per_image();
  for (std::uint32_t slots = 1; slots <= std::min(limits.most_slots, useful_slots); ++slots) {
    // A whole image carries nothing, and so may fit where a part of it does not.
    if (!fits(most, slots)) {
      std::uint64_t fitting = most > per_image && fits(per_image, slots) ? per_image : 1;
      if (!fits(fitting, slots)) break;
      for (std::uint64_t beyond = most; beyond > fitting + 1;) {
        const std::uint64_t middle = fitting + (beyond - fitting) / 2;
        (fits(middle, slots) ? fitting : beyond) = middle;
      }
      most = fitting;
    }
    const std::vector<std::uint64_t> heights =
        limits.prefers_largest ? std::vector{most}
                               : heights_up_to(most, geometry, bands, limits.is_rough);
    for (const std::uint64_t height : heights) {
      if (limits.prefers_largest && !plans.empty() && height < plans.front().shape.bands) continue;
      plans.push_back({{height, slots}, tile_seconds(geometry, rates, bands, {height, slots})});
    }
  }
  if (!limits.is_rough) follow_contenders(plans, geometry, rates, bands);

  while (!plans.empty()) {
    const double good_enough =
        std::ranges::min(plans, {}, &TilePlan::seconds).seconds * (1 + tie_share);
    const auto chosen = std::ranges::min_element(plans, {}, [&](const TilePlan& plan) {
      return std::pair(plan.seconds > good_enough, plan.shape.bands);
    });
    if (fits(chosen->shape.bands, chosen->shape.slots)) return *chosen;
    plans.erase(chosen);
  }
  if (!fits(per_image, 1)) return std::nullopt;
  return TilePlan{{per_image, 1}, tile_seconds(geometry, rates, bands, {per_image, 1})};
}

}  // namespace yoke::detail
