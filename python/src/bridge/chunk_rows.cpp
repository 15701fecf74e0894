#include "bridge/chunk_rows.hpp"

#include "bridge/cell_shard.hpp"
#include "bridge/interpreter.hpp"
#include "tooling/processes.hpp"

namespace yoke::python {
namespace {

using namespace detail;

class ChunkRows final : public DerivedSource {
 public:
  ChunkRows(const SourcePtr& chunks, const ChunkIndex& index)
      : DerivedSource({index.ends.empty() ? 0 : index.ends.back(), index.layout.columns()}, chunks,
                      kind, to_state(index)),
        index_(index),
        cache_(index_.ends, {[this](std::size_t chunk) { return decode(chunk); },
                             [](std::size_t) { return false; }}) {}

  void read(std::uint64_t begin, std::uint64_t end, BatchWriter out) const override {
    for_each_overlap(index_.ends, {begin, end}, [&](std::size_t chunk, ItemRange rows) {
      cache_.get(chunk, rows.size())->read(rows, out);
    });
  }

 private:
  static const std::string kind;

  std::shared_ptr<const Shard> decode(std::size_t number) const {
    HostBatch stored;
    read_batch(inner(), {index_.chunks[number], index_.chunks[number] + 1}, stored);
    const Chunk chunk = Chunk::at(stored, 0);
    const ArrowOwner<ArrowArray> batch = with_gil([&] {
      return take_array(function_in("yoke._chunks", "decode_for_cells")(
          bytes_of(chunk.schema), bytes_of(chunk.content), bytes_of(index_.schema)));
    });
    const auto shard = std::make_shared<CellShard>(shape().columns);
    add_arrow_rows(index_.layout, batch, {0, chunk.rows}, BatchWriter(shard->rows));
    return shard;
  }

  ChunkIndex index_;
  mutable ShardCache cache_;
};

const std::string ChunkRows::kind =
    register_kind("rows of chunks", [](const SourcePtr& chunks, std::string_view state) {
      return chunk_rows(chunks, from_state<ChunkIndex>(state));
    });

}  // namespace

SourcePtr chunk_rows(const SourcePtr& chunks, const ChunkIndex& index) {
  return std::make_shared<ChunkRows>(chunks, index);
}

}  // namespace yoke::python
