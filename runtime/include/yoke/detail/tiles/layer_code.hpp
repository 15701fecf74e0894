#pragma once

// What makes a struct the code of a layer, and how it gets to every rank, before main.

#include <concepts>
#include <memory>
#include <optional>
#include <type_traits>
#include <typeinfo>
#include <utility>

#include <yoke/api/tile.hpp>
#include <yoke/detail/job/job_rules.hpp>

#if YOKE_BUILDS_KERNELS
#include <yoke/cuda/kernel_interface.hpp>
#endif

namespace yoke::detail {

template <class Code>
concept SumsTiles = requires(const Code& code) {
  { code.sum_count() } -> std::integral;
};

template <class Code>
concept SetsUpTiles = requires(const GpuDevice& device) { Code::setup(device); };
template <class Code>
using TileSetup = decltype(Code::setup(std::declval<const GpuDevice&>()));

template <class Code>
concept MapsCpuTiles =
    requires(const Code& code, CpuTile<typename Code::Value>& tile) { code.map_tile(tile); };

template <class Code>
constexpr bool maps_gpu_tiles() {
  using OnGpu = GpuTile<typename Code::Value>;
  if constexpr (SetsUpTiles<Code>) {
    return requires(const Code& code, OnGpu& tile, TileSetup<Code>& made) {
      code.map_tile(tile, state_in(made));
    };
  } else {
    return requires(const Code& code, OnGpu& tile) { code.map_tile(tile); };
  }
}

template <class Code>
constexpr bool check_layer() {
  if constexpr (!Plain<Code> || !HasValue<Code>) {
    static_assert(Plain<Code> && HasValue<Code>,
                  "yoke: a layer's code must be trivially copyable, hold no pointers and have "
                  "'using Value = ...;'");
    return false;
  } else {
    using Value = typename Code::Value;
    constexpr bool has_value = SumsTiles<Code> ? std::is_arithmetic_v<Value> : Plain<Value>;
    static_assert(has_value,
                  "yoke: a layer's Value must be trivially copyable with no pointers, and with "
                  "sum_count() a number");
    constexpr bool maps = MapsCpuTiles<Code> || maps_gpu_tiles<Code>();
    static_assert(maps,
                  "yoke: a layer needs 'void map_tile(yoke::CpuTile<Value>& tile) const', or the "
                  "same for yoke::GpuTile");
    return has_value && maps;
  }
}

template <class Code>
concept LayerCode = check_layer<Code>();

template <class Code>
struct ErasedLayer {
  using Value = typename Code::Value;

  static void on_cpu(const TileCall& call) {
    CpuTile<Value> tile(call);
    load_bytes<Code>(call.code).map_tile(tile);
  }

  static void on_gpu(const TileCall& call) {
    GpuTile<Value> tile(call);
    if constexpr (SetsUpTiles<Code>) {
      load_bytes<Code>(call.code).map_tile(tile,
                                           state_in(*static_cast<TileSetup<Code>*>(call.state)));
    } else {
      load_bytes<Code>(call.code).map_tile(tile);
    }
  }

  static std::shared_ptr<void> set_up(const GpuDevice& device) {
    using Made = TileSetup<Code>;
    // Not make_shared: a state need not be movable.
    std::shared_ptr<Made> made(new Made(Code::setup(device)));
    if constexpr (!std::is_same_v<decltype(state_in(*made)), Made&>) {
      if (!*made) return nullptr;
    }
    return made;
  }
};

// As with jobs, each compiler registers under a symbol of its own.
#if YOKE_BUILDS_KERNELS
inline namespace with_kernels {
#else
inline namespace without_kernels {
#endif

template <class Code>
struct LayerRegistration {
  static JobType type() {
    JobType type;
    type.job = type.call = &typeid(Code);
    type.form = JobForm::transform;
    type.job_bytes = sizeof(Code);
    if constexpr (MapsCpuTiles<Code>) type.layer.on_cpu = ErasedLayer<Code>::on_cpu;
#if YOKE_BUILDS_KERNELS
    type.backend = &cuda_backend();
    if constexpr (maps_gpu_tiles<Code>()) type.layer.on_gpu = ErasedLayer<Code>::on_gpu;
    if constexpr (SetsUpTiles<Code>) {
      type.layer.set_up = ErasedLayer<Code>::set_up;
      type.layer.state = &typeid(TileSetup<Code>);
    }
#endif
    return type;
  }
  static inline const bool done = register_job(type());
};

}  // inline namespace
}  // namespace yoke::detail
