#include "data/sharded_source.hpp"

#include "data/blocks.hpp"

namespace yoke::detail {
namespace {

SourceShape with_positions(SourceShape shape, const std::vector<std::uint64_t>& ends) {
  shape.positions = ends.empty() ? 0 : ends.back();
  return shape;
}

}  // namespace

ShardedSource::ShardedSource(SourceShape shape, ShardLayout layout)
    : SourceCore(with_positions(shape, layout.ends)),
      layout_(std::make_shared<const ShardLayout>(std::move(layout))),
      cache_(layout_->ends, {[this](std::size_t shard) { return decode(shard); },
                             [this](std::size_t shard) { return follows_on(shard); }}) {}

const ShardedSource* ShardedSource::in(const SourceCore& source) {
  if (const auto* sharded = dynamic_cast<const ShardedSource*>(&source)) return sharded;
  const std::vector<SourcePtr> inputs = source.inputs();
  const bool is_wrapper = inputs.size() == 1 && !source.shape().item_per_position &&
                          inputs.front()->shape().positions == source.shape().positions;
  return is_wrapper ? in(*inputs.front()) : nullptr;
}

void ShardedSource::read(std::uint64_t begin, std::uint64_t end, BatchWriter out) const {
  for_each_overlap(layout_->ends, {begin, end}, [&](std::size_t shard, ItemRange positions) {
    cache_.get(shard, positions.size())->read(positions, out);
  });
}

}  // namespace yoke::detail
