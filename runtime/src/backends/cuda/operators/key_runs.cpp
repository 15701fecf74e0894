#include "backends/cuda/operators/key_runs.hpp"

#include <algorithm>
#include <utility>

#include "backends/cuda/operators/checks.hpp"
#include "backends/cuda/operators/runs.hpp"

namespace yoke::detail {

bool is_packed_on_gpu(const GpuState& state, const DeviceKeys& keys) {
  // An estimate of where the launches start to cost less than one core's work.
  constexpr Word least_keys = Word{1} << 14;
  return keys.live.keys > 0 && state.paths.is_worth(keys.live.keys >= least_keys);
}

bool can_pack_keys(GpuState& state) {
  try {
    for (const PathCheck* check : {&sorting_check, &hashing_check, &packing_check})
      state.paths.require(*check, state.gpu);
    return true;
  } catch (const DeviceUnfit& refusal) {
    state.paths.note_fallback(refusal);
    return false;
  }
}

void keep_keys(GpuState& state, const DeviceKeys& keys, const Stage& stage, SegmentOutput& output) {
  constexpr std::uint64_t most_list_bytes = std::uint64_t{256} << 20;
  Gpu& gpu = state.gpu;
  if (!is_packed_on_gpu(state, keys) || !can_pack_keys(state))
    return download_keys(gpu, keys, stage, output);
  const auto keep = [&](const DeviceKeys& list) {
    SegmentOutput made;
    Workbench bench(gpu, gpu.control);
    state.keeper.keep_run(stage, 0, make_key_run(bench, list, stage.type.key), bench, made);
    output.absorb(std::move(made), stage.type.reducer);
    state.paths.count({.on_gpu = 1});
  };
  const DeviceKeys rest =
      take_in_pieces(gpu, keys, std::min(stage.download_bytes(), most_list_bytes), keep);
  if (rest.slot_count == 0) return;
  state.paths.note_fallback(OutOfDeviceMemory("it cannot pack its keys"));
  download_keys(gpu, rest, stage, output);
}

}  // namespace yoke::detail
