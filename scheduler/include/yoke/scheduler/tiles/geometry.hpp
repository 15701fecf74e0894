#pragma once

// Which rows of which arrays a tile needs. A pass computes a graph of arrays, each of which is some
// images of some rows. Its items are bands: slices of an image, which own a like share of the rows
// of every result. A tile is some bands of one image, or some whole images.

#include <cstddef>
#include <cstdint>
#include <vector>

#include <yoke/scheduler/types.hpp>

namespace yoke::detail {

/// As yoke::Window.
struct RowWindow {
  std::uint64_t halo = 0;
  std::uint64_t stride = 1;
  std::uint64_t spread = 1;

  /// What `rows` read of an array that has `array_rows`.
  ItemRange of(ItemRange rows, std::uint64_t array_rows) const;
};

struct TileRead {
  /// An earlier one of the graph.
  std::uint64_t array = 0;
  RowWindow window;
};

struct TileArray {
  enum class Role : std::uint8_t {
    input,
    /// Never leaves the device.
    inner,
    output,
    /// Has no rows in memory: each adds to the same `sum_bytes`, exactly once.
    sums
  };

  Role role{};
  /// Of one image, at least 1.
  std::uint64_t rows = 0;
  std::uint64_t row_bytes = 0;
  std::uint64_t sum_bytes = 0;
  std::vector<TileRead> reads{};
  double work_per_row = 0;
  std::uint64_t scratch_bytes = 0;

  bool is_result() const { return role == Role::output || role == Role::sums; }
  void fields(auto& archive) {
    archive(role, rows, row_bytes, sum_bytes, reads, work_per_row, scratch_bytes);
  }
};

struct TileGraph {
  std::uint64_t images = 1;
  /// In the order that they are made. Each is a result, or leads to one.
  std::vector<TileArray> arrays{};
  std::uint64_t side_bytes = 0;

  void fields(auto& archive) { archive(images, arrays, side_bytes); }
};

struct Tile {
  /// Numbered through all images.
  ItemRange bands;
  /// The device's last tile ended where this begins, and left it the rows that both need. Any other
  /// tile reads and computes its upper halo anew.
  bool continues = false;
};

/// The rows of one array, in each image of a tile.
struct TileShare {
  /// In device memory: the carried ones, and then those that are made.
  ItemRange held;
  /// Uploaded or computed.
  ItemRange made;
  /// What a result takes from this tile.
  ItemRange owned;
  /// What a tile that continues this one will need.
  ItemRange carried;
};

struct TileCounts {
  double upload_bytes = 0;
  /// Of layers that have rows to make.
  double calls = 0;
  double work = 0;
  double download_bytes = 0;
};

/// Device memory is handed out in multiples of this.
inline constexpr std::uint64_t tile_alignment = 256;

constexpr std::uint64_t aligned_for_tiles(std::uint64_t bytes) {
  return (bytes + tile_alignment - 1) / tile_alignment * tile_alignment;
}

/// The first of `rows` that piece `index` of `pieces` owns. There are at most 2^16 pieces, or as
/// many as rows.
constexpr std::uint64_t first_row_of(std::uint64_t index, std::uint64_t pieces,
                                     std::uint64_t rows) {
  return index * (rows / pieces) + index * (rows % pieces) / pieces;
}

class TileGeometry {
 public:
  static constexpr std::uint64_t most_bands_per_image = std::uint64_t{1} << 16;

  explicit TileGeometry(TileGraph graph);

  const TileGraph& graph() const { return graph_; }
  std::uint64_t bands_per_image() const { return bands_; }
  std::uint64_t bands() const { return bands_ * graph_.images; }
  /// With each array's sums aligned.
  std::uint64_t sum_bytes() const { return sum_bytes_; }

  /// The first tile of `bands`, with at most `most_bands`.
  ItemRange cut(ItemRange bands, std::uint64_t most_bands) const;
  ItemRange images_of(const Tile& tile) const;
  TileShare share(std::size_t array, const Tile& tile) const;
  TileCounts counts(const Tile& tile) const;

  /// The most rows that any tile of up to `bands` holds, and that any carries to the next.
  std::uint64_t most_held_rows(std::size_t array, std::uint64_t bands) const;
  std::uint64_t most_carried_rows(std::size_t array) const { return most_carried_[array]; }

 private:
  /// An array's rows at the border between two bands.
  struct Border {
    /// Where a tile below begins to hold rows, if it does not continue and if it does.
    std::uint64_t fresh_begin = 0;
    std::uint64_t carried_begin = 0;
    /// Where a tile above ends.
    std::uint64_t end = 0;
  };

  const Border* borders_of(std::size_t array) const { return &borders_[array * (bands_ + 1)]; }

  TileGraph graph_;
  std::uint64_t bands_ = most_bands_per_image;
  std::uint64_t sum_bytes_ = 0;
  std::vector<Border> borders_;
  std::vector<std::uint64_t> most_carried_;
};

}  // namespace yoke::detail
