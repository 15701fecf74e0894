#pragma once

// What a layer's `map_tile` is given. docs/guides/tiles.md describes it.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>

#include <yoke/api/batch.hpp>
#include <yoke/detail/cpu/clones.hpp>
#include <yoke/detail/tiles/tile_call.hpp>

namespace yoke {

/// The same rows of each image of a tile, side by side in the device's memory. A tile with several
/// images has all their rows.
template <class T>
struct TileRows {
  T* data = nullptr;
  std::int64_t images = 0;
  /// The rows from `begin` up to, and not including, `end`, of the `image_rows` in an image.
  std::int64_t begin = 0;
  std::int64_t end = 0;
  std::int64_t image_rows = 0;
  std::int64_t row_elements = 0;

  YOKE_HD std::int64_t rows() const { return end - begin; }
  YOKE_HD std::int64_t size() const { return images * rows() * row_elements; }
  /// False for a row of the halo that lies beyond the image.
  YOKE_HD bool has(std::int64_t row) const { return row >= begin && row < end; }
  /// `image` counts within the tile, and `row` within the image.
  YOKE_HD T* at(std::int64_t image, std::int64_t row) const {
    return data + (image * rows() + row - begin) * row_elements;
  }
};

namespace detail {

template <class Value>
class TileBase {
 public:
  explicit TileBase(const TileCall& call) : call_(call) {}

  /// Among all images of the array.
  std::uint64_t first_image() const { return call_.first_image; }

  /// The rows of that input which the output's rows read. Throws Error for another `T` than its
  /// own, as does side().
  template <Plain T>
  TileRows<const T> input(std::size_t index) const {
    return typed<const T>(call_.input(index, sizeof(T)));
  }
  std::size_t input_count() const { return call_.inputs.size(); }
  /// To fill; at least one row. In a layer that sums, the rows to add, and their `data` is null.
  TileRows<Value> output() const { return typed<Value>(call_.output); }
  /// For a layer that sums: what it adds this tile's rows to, in place. yoke adds up the tiles as
  /// Sum does.
  std::span<Value> sums() const {
    return {reinterpret_cast<Value*>(call_.sums.data()), call_.sums.size() / sizeof(Value)};
  }

  template <Plain T>
  Span<T> side(std::size_t index) const {
    const TileView& view = call_.side(index, sizeof(T));
    return {reinterpret_cast<const T*>(view.data), view.row_bytes / sizeof(T)};
  }

  /// Layer::scratch_bytes of uninitialised memory, for this call's work.
  std::span<std::byte> scratch() const { return call_.scratch; }
  /// That much more, if the plan has left it free; otherwise none. Takes the place of the last.
  std::span<std::byte> spare(std::size_t bytes) const { return call_.device.spare(bytes); }

 protected:
  const TileCall& call_;

 private:
  template <class T>
  TileRows<T> typed(const TileView& view) const {
    const auto as_signed = [](std::uint64_t count) { return static_cast<std::int64_t>(count); };
    return {reinterpret_cast<T*>(view.data), as_signed(call_.images),
            as_signed(view.begin),           as_signed(view.end),
            as_signed(view.image_rows),      as_signed(view.row_bytes / sizeof(T))};
  }
};

}  // namespace detail

/// Valid during the call that it is given to. A CPU device maps one tile at a time.
template <class Value>
class CpuTile : public detail::TileBase<Value> {
 public:
  using detail::TileBase<Value>::TileBase;

  /// For a library that has threads of its own: how many it may use.
  std::uint32_t threads() const { return this->call_.device.threads(); }

  /// Calls `visit(image, row)` for each of the output's rows, on all the device's threads.
  template <std::invocable<std::int64_t, std::int64_t> Visit>
  void for_each_row(Visit visit) const {
    const TileRows<Value> out = this->output();
    this->call_.device.in_parallel(
        out.images * out.rows(), [&](std::int64_t begin, std::int64_t end) {
          detail::run_best_clone<detail::DeepClones<visit_rows<Visit>>>(visit, out, begin, end);
        });
  }

 private:
  template <class Visit>
  static void visit_rows(const Visit& visit, const TileRows<Value>& out, std::int64_t begin,
                         std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) visit(i / out.rows(), out.begin + i % out.rows());
  }
};

/// Valid during the call that it is given to; device memory, for the work that this enqueues.
template <class Value>
class GpuTile : public detail::TileBase<Value> {
 public:
  using detail::TileBase<Value>::TileBase;

  /// A cudaStream_t for all of the tile's work.
  CUstream_st* stream() const { return this->call_.stream; }
};

}  // namespace yoke
