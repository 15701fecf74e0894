#include "backends/cuda/store/block_offers.hpp"

#include <utility>

#include "backends/cuda/operators/runs.hpp"

namespace yoke::detail {
namespace {

std::shared_ptr<const DeviceBatch> pack_slices(Gpu& gpu, const DeviceSlices& slices) {
  Workbench bench(gpu, gpu.control);
  auto packed = concatenate(bench, slices);
  bench.wait();
  return packed;
}

}  // namespace

std::vector<OutgoingBlock> pack_offer(GpuState& state, const OfferBlocks& offer) {
  std::vector<OutgoingBlock> blocks;
  for (const MovingBlock& wanted : offer.blocks) {
    const auto found = state.store.find(wanted.dataset, std::get<ItemRange>(wanted.contents));
    if (found.resident)
      blocks.push_back({wanted, std::static_pointer_cast<const DeviceBatch>(found.resident)});
  }
  return blocks;
}

std::vector<OutgoingBlock> pack_offer(GpuState& state, const OfferRows& offer,
                                      const std::vector<Member>& peers) {
  std::vector<OutgoingBlock> blocks;
  for (const HeldSource& result : offer.results) {
    ReplicaContents contents;
    DeviceSlices slices;
    for (ItemRange left{0, result.source->shape().positions}; !left.empty();) {
      const DeviceSlice slice = state.resident.own_slice(*result.source, left);
      if (slice.batch) {
        contents.pieces.push_back({left.begin, slice.rows.size()});
        slices.push_back(slice);
      }
      left.begin += slice.rows.size();
    }
    if (slices.empty()) continue;
    const DatasetId dataset = dynamic_cast<const PiecedSource&>(*result.source).dataset();
    const auto packed = pack_slices(state.gpu, slices);
    for (const Member peer : peers) blocks.push_back({{dataset, contents, peer}, packed});
  }
  return blocks;
}

std::vector<OutgoingBlock> pack_offer(GpuState& state, const OfferRuns& offer,
                                      const std::vector<Member>& peers) {
  std::vector<OutgoingBlock> blocks;
  for (const OfferRuns::Runs& wanted : offer.datasets) {
    std::vector<RunId> ids;
    std::vector<RunSlice> whole;
    for (const RunId id : wanted.runs) {
      if (auto run = find_own_run(state.store, *offer.reader, wanted.dataset, id)) {
        ids.push_back(id);
        whole.push_back(std::move(*run));
      }
    }
    for (const Member peer : peers) {
      ReplicaContents contents{{}, wanted.keys.at(static_cast<std::size_t>(peer))};
      if (whole.empty() || !(contents.keys.begin < contents.keys.end)) continue;
      std::vector<RunSlice> cut = whole;
      Workbench bench(state.gpu, state.gpu.control);
      cut_runs(bench, cut, contents.keys);
      DeviceSlices slices;
      for (std::size_t i = 0; i < cut.size(); ++i) {
        contents.pieces.push_back(
            {cut[i].position, cut[i].rows.rows.size(), ids[i], cut[i].first_run_row});
        if (!cut[i].rows.rows.empty()) slices.push_back(cut[i].rows);
      }
      if (!slices.empty())
        blocks.push_back(
            {{wanted.dataset, std::move(contents), peer}, pack_slices(state.gpu, slices)});
    }
  }
  return blocks;
}

}  // namespace yoke::detail
