#include "data/blocks.hpp"

#include <utility>

namespace yoke::detail {
namespace {

class BlockSource final : public SourceCore {
 public:
  explicit BlockSource(Block block)
      : SourceCore({.positions = block->rows(),
                    .columns = static_cast<std::uint32_t>(block->columns.size()),
                    .in_memory = true}),
        block_(std::move(block)) {}

  void read(std::uint64_t begin, std::uint64_t end, BatchWriter out) const override {
    if (begin < end) out.append(*block_, begin, end);
  }

 private:
  Block block_;
};

class Chain final : public SourceCore {
 public:
  Chain(SourceShape shape, std::vector<SourcePtr> pieces, std::vector<std::uint64_t> ends)
      : SourceCore(shape), pieces_(std::move(pieces)), ends_(std::move(ends)) {}

  void read(std::uint64_t begin, std::uint64_t end, BatchWriter out) const override {
    for_each_overlap(ends_, {begin, end}, [&](std::size_t piece, ItemRange rows) {
      pieces_[piece]->read(rows.begin, rows.end, out);
    });
  }

 private:
  std::vector<SourcePtr> pieces_;
  std::vector<std::uint64_t> ends_;
};

}  // namespace

SourcePtr make_block_source(Block block) { return std::make_shared<BlockSource>(std::move(block)); }

SourcePtr make_chain(std::vector<SourcePtr> pieces) {
  SourceShape shape{.columns = pieces.front()->shape().columns};
  std::vector<std::uint64_t> ends;
  ends.reserve(pieces.size());
  for (const SourcePtr& piece : pieces) ends.push_back(shape.positions += piece->shape().positions);
  return std::make_shared<Chain>(shape, std::move(pieces), std::move(ends));
}

SourcePtr make_blocks_source(const std::vector<Block>& blocks, std::uint32_t columns) {
  if (blocks.empty())
    return std::make_shared<Chain>(SourceShape{.columns = columns}, std::vector<SourcePtr>{},
                                   std::vector<std::uint64_t>{});
  std::vector<SourcePtr> pieces(blocks.size());
  std::ranges::transform(blocks, pieces.begin(), make_block_source);
  return make_chain(std::move(pieces));
}

}  // namespace yoke::detail
