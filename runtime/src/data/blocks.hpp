#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <yoke/detail/data/source_core.hpp>
#include <yoke/scheduler/types.hpp>

#include "base/ids.hpp"

namespace yoke::detail {

/// Rows that no longer change. The pointer also holds the memory or the file that they lie in.
using Block = std::shared_ptr<const HostBatch>;

/// For pieces laid end to end, where piece `i` ends at `ends[i]`: the first that `range` overlaps,
/// and the overlap counted from that piece's start.
std::pair<std::size_t, ItemRange> first_overlap(const std::vector<std::uint64_t>& ends,
                                                ItemRange range);

/// Calls `visit(piece, overlap)` for each of them that `range` overlaps.
template <class Visit>
void for_each_overlap(const std::vector<std::uint64_t>& ends, ItemRange range, Visit visit) {
  while (range.begin < range.end) {
    const auto [piece, overlap] = first_overlap(ends, range);
    visit(piece, overlap);
    range.begin += overlap.size();
  }
}

/// The rows of sources in this process, one after another. There is at least one.
SourcePtr make_chain(std::vector<SourcePtr> pieces);
/// The rows of any number of blocks, which have `columns`.
SourcePtr make_blocks_source(const std::vector<Block>& blocks, std::uint32_t columns);

/// Some items of a source.
struct SourcePiece {
  SourcePtr source;
  ItemRange range;
};

/// A source that consists of others, laid end to end.
class PiecedSource {
 public:
  virtual ~PiecedSource() = default;
  /// As first_piece().
  virtual SourcePiece first_piece(ItemRange range) const = 0;
  /// Under which the ranks keep it, if it is a whole dataset.
  virtual DatasetId dataset() const { return {}; }
};

/// The first items of `range`, as many as lie in one piece, in the innermost source that has them.
SourcePiece first_piece(const SourceCore& source, ItemRange range);

struct BlockRows {
  Block block;
  ItemRange rows;
};

/// Where the items of `range` lie, in order, if `source` is a block or a chain of blocks.
std::optional<std::vector<BlockRows>> blocks_of(const SourceCore& source, ItemRange range);

/// A batch that reads the rows where they lie, and co-owns their block. It copies only a column
/// that has gaps between its rows, and extents that must count from another byte.
HostBatch borrow_rows(const BlockRows& from);

}  // namespace yoke::detail
