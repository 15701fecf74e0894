#include "data/blocks.hpp"

#include <span>
#include <utility>

#include "data/buffer_pool.hpp"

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
  const Block& block() const { return block_; }

 private:
  Block block_;
};

class Chain final : public SourceCore, public PiecedSource {
 public:
  Chain(SourceShape shape, std::vector<SourcePtr> pieces, std::vector<std::uint64_t> ends)
      : SourceCore(shape), pieces_(std::move(pieces)), ends_(std::move(ends)) {}

  void read(std::uint64_t begin, std::uint64_t end, BatchWriter out) const override {
    for_each_overlap(ends_, {begin, end}, [&](std::size_t piece, ItemRange rows) {
      pieces_[piece]->read(rows.begin, rows.end, out);
    });
  }

  SourcePiece first_piece(ItemRange range) const override {
    const auto [piece, rows] = first_overlap(ends_, range);
    return detail::first_piece(*pieces_[piece], rows);
  }

  std::optional<std::vector<BlockRows>> blocks(ItemRange range) const {
    std::optional<std::vector<BlockRows>> all(std::in_place);
    for_each_overlap(ends_, range, [&](std::size_t piece, ItemRange rows) {
      const std::optional<std::vector<BlockRows>> some = blocks_of(*pieces_[piece], rows);
      if (!some) all.reset();
      if (all) all->insert(all->end(), some->begin(), some->end());
    });
    return all;
  }

 private:
  std::vector<SourcePtr> pieces_;
  std::vector<std::uint64_t> ends_;
};

bool have_no_gaps(std::span<const Extent> extents) {
  const auto differ = [](Extent left, Extent right) { return left.end != right.begin; };
  return std::ranges::adjacent_find(extents, differ) == extents.end();
}

Buffer counted_from_first(std::span<const Extent> extents, const Block& owner) {
  const std::uint32_t first_byte = extents.front().begin;
  if (first_byte == 0)
    return Buffer::borrow(std::as_bytes(extents).data(), extents.size_bytes(), owner);
  Buffer shifted(message_memory());
  shifted.resize(extents.size_bytes());
  std::ranges::transform(extents, shifted.as<Extent>(), [&](Extent extent) {
    return Extent{extent.begin - first_byte, extent.end - first_byte};
  });
  return shifted;
}

/// `to` is empty, and `rows` is not.
void borrow_column(const Column& from, ItemRange rows, const Block& owner, Column& to) {
  if (from.layout == Layout::even) {
    to.data = Buffer::borrow(from.data.data() + rows.begin * from.row_bytes,
                             rows.size() * from.row_bytes, owner);
    to.row_bytes = from.row_bytes;
  } else if (from.layout == Layout::ragged &&
             have_no_gaps({from.extents.as<Extent>() + rows.begin, rows.size()})) {
    const std::span extents(from.extents.as<Extent>() + rows.begin, rows.size());
    to.data = Buffer::borrow(from.data.data() + extents.front().begin,
                             extents.back().end - extents.front().begin, owner);
    to.extents = counted_from_first(extents, owner);
  } else {
    return to.append(from, rows.begin, rows.end);
  }
  to.layout = from.layout;
  to.rows = rows.size();
}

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

SourcePiece first_piece(const SourceCore& source, ItemRange range) {
  const auto* const pieced = dynamic_cast<const PiecedSource*>(&source);
  return pieced != nullptr ? pieced->first_piece(range)
                           : SourcePiece{source.shared_from_this(), range};
}

std::pair<std::size_t, ItemRange> first_overlap(const std::vector<std::uint64_t>& ends,
                                                ItemRange range) {
  const auto end = std::ranges::upper_bound(ends, range.begin);
  const std::uint64_t start = end == ends.begin() ? 0 : end[-1];
  return {static_cast<std::size_t>(end - ends.begin()),
          {range.begin - start, std::min(*end, range.end) - start}};
}

std::optional<std::vector<BlockRows>> blocks_of(const SourceCore& source, ItemRange range) {
  if (const auto* chain = dynamic_cast<const Chain*>(&source)) return chain->blocks(range);
  if (const auto* one = dynamic_cast<const BlockSource*>(&source))
    return std::vector<BlockRows>{{one->block(), range}};
  return std::nullopt;
}

HostBatch borrow_rows(const BlockRows& from) {
  HostBatch batch;
  batch.reset(from.block->columns.size());
  if (from.rows.empty()) return batch;
  for (std::size_t i = 0; i < batch.columns.size(); ++i)
    borrow_column(from.block->columns[i], from.rows, from.block, batch.columns[i]);
  return batch;
}

}  // namespace yoke::detail
