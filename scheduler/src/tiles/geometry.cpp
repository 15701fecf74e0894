#include <algorithm>
#include <utility>

#include <yoke/scheduler/tiles/geometry.hpp>

namespace yoke::detail {

ItemRange RowWindow::of(ItemRange rows, std::uint64_t array_rows) const {
  std::uint64_t begin = rows.begin * stride;
  std::uint64_t end = rows.end * stride;
  if (spread > 1) {
    begin /= spread;
    end = (end + spread - 1) / spread;
  }
  return {std::min(begin - std::min(begin, halo), array_rows), std::min(end + halo, array_rows)};
}

TileGeometry::TileGeometry(TileGraph graph) : graph_(std::move(graph)) {
  const std::vector<TileArray>& arrays = graph_.arrays;
  for (const TileArray& array : arrays) {
    if (array.is_result()) bands_ = std::min(bands_, array.rows);
    sum_bytes_ += aligned_for_tiles(array.sum_bytes);
  }
  borders_.reserve(arrays.size() * (bands_ + 1));
  for (const TileArray& array : arrays) {
    for (std::uint64_t band = 0; band <= bands_; ++band) {
      const std::uint64_t own = first_row_of(band, bands_, array.rows);
      // At an image's end every array is whole, even if nothing reads its last rows.
      borders_.push_back(array.is_result() || band == bands_ ? Border{own, own, own}
                                                             : Border{array.rows, array.rows, 0});
    }
  }

  // Readers come after what they read, so from the last array up, each has heard from all of its
  // own.
  most_carried_.resize(arrays.size());
  for (std::size_t index = arrays.size(); index-- > 0;) {
    const Border* const reader = borders_of(index);
    for (std::uint64_t band = 1; band < bands_; ++band) {
      most_carried_[index] =
          std::max(most_carried_[index], reader[band].end - reader[band].carried_begin);
    }
    for (const TileRead& read : arrays[index].reads) {
      const std::uint64_t rows = arrays[read.array].rows;
      for (std::uint64_t band = 0; band < bands_; ++band) {
        Border& border = borders_[read.array * (bands_ + 1) + band];
        const ItemRange wanted = read.window.of({reader[band].fresh_begin, reader[band].end}, rows);
        const ItemRange later = read.window.of({reader[band].end, reader[band].end}, rows);
        border.fresh_begin = std::min(border.fresh_begin, wanted.begin);
        border.carried_begin = std::min(border.carried_begin, later.begin);
        border.end = std::max(border.end, wanted.end);
      }
    }
  }
}

ItemRange TileGeometry::cut(ItemRange bands, std::uint64_t most_bands) const {
  const std::uint64_t size = std::min(bands.size(), most_bands);
  const std::uint64_t in_image = bands.begin % bands_;
  const bool is_whole = in_image == 0 && size >= bands_;
  return {bands.begin,
          bands.begin + (is_whole ? size - size % bands_ : std::min(size, bands_ - in_image))};
}

ItemRange TileGeometry::images_of(const Tile& tile) const {
  return {tile.bands.begin / bands_, (tile.bands.end - 1) / bands_ + 1};
}

TileShare TileGeometry::share(std::size_t array, const Tile& tile) const {
  const std::uint64_t first = tile.bands.begin % bands_;
  const std::uint64_t last = std::min(first + tile.bands.size(), bands_);
  const Border& top = borders_of(array)[first];
  const Border& bottom = borders_of(array)[last];
  const std::uint64_t rows = graph_.arrays[array].rows;
  return {.held = {tile.continues ? top.carried_begin : top.fresh_begin, bottom.end},
          .made = {tile.continues ? top.end : top.fresh_begin, bottom.end},
          .owned = {first_row_of(first, bands_, rows), first_row_of(last, bands_, rows)},
          .carried = {bottom.carried_begin, bottom.end}};
}

TileCounts TileGeometry::counts(const Tile& tile) const {
  const auto images = static_cast<double>(images_of(tile).size());
  const std::uint64_t first = tile.bands.begin % bands_;
  const std::uint64_t last = std::min(first + tile.bands.size(), bands_);
  TileCounts counts;
  for (std::size_t index = 0; index < graph_.arrays.size(); ++index) {
    const TileArray& array = graph_.arrays[index];
    const Border* const borders = borders_of(index);
    const std::uint64_t begin = tile.continues ? borders[first].end : borders[first].fresh_begin;
    const double made = images * static_cast<double>(borders[last].end - begin);
    const auto row_bytes = static_cast<double>(array.row_bytes);
    if (array.role == TileArray::Role::input) {
      counts.upload_bytes += made * row_bytes;
    } else if (made > 0) {
      counts.work += made * array.work_per_row;
      ++counts.calls;
    }
    if (array.role == TileArray::Role::output)
      counts.download_bytes +=
          images * static_cast<double>(share(index, tile).owned.size()) * row_bytes;
  }
  return counts;
}

std::uint64_t TileGeometry::most_held_rows(std::size_t array, std::uint64_t bands) const {
  if (bands >= bands_) return bands / bands_ * graph_.arrays[array].rows;
  const Border* const borders = borders_of(array);
  std::uint64_t most = 0;
  for (std::uint64_t first = 0; first + bands <= bands_; ++first)
    most = std::max(most, borders[first + bands].end - borders[first].fresh_begin);
  return most;
}

}  // namespace yoke::detail
