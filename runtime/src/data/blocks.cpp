#include "data/blocks.hpp"

#include <utility>

namespace yoke::detail {
namespace {

class BlockSource final : public SourceCore {
 public:
  BlockSource(SourceShape shape, std::vector<Block> blocks, std::vector<std::uint64_t> ends)
      : SourceCore(shape), blocks_(std::move(blocks)), ends_(std::move(ends)) {}

  void read(std::uint64_t begin, std::uint64_t end, BatchWriter out) const override {
    for_each_overlap(ends_, {begin, end}, [&](std::size_t block, ItemRange rows) {
      out.append(*blocks_[block], rows.begin, rows.end);
    });
  }

 private:
  std::vector<Block> blocks_;
  std::vector<std::uint64_t> ends_;
};

}  // namespace

SourcePtr make_block_source(std::vector<Block> blocks) {
  SourceShape shape{.columns = static_cast<std::uint32_t>(blocks.front()->columns.size())};
  std::vector<std::uint64_t> ends;
  ends.reserve(blocks.size());
  for (const Block& block : blocks) ends.push_back(shape.positions += block->rows());
  return std::make_shared<BlockSource>(shape, std::move(blocks), std::move(ends));
}

}  // namespace yoke::detail
