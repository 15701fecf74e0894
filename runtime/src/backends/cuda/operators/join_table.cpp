#include "backends/cuda/operators/join_table.hpp"

#include <algorithm>
#include <bit>

#include "backends/cuda/key_list.hpp"
#include "backends/cuda/operators/runs.hpp"

namespace yoke::detail {
namespace {

/// Enough for every row to bring a key of its own.
Word arena_words_for(const BatchShape& rows, const Schema& key) {
  Word words = rows.rows();
  for (std::size_t i = 0; i < key.size(); ++i) {
    words += key[i].is_span ? 2 * rows.rows() + rows.columns[i].data_bytes / sizeof(Word)
                            : rows.rows() * ((key[i].element_bytes - 1) / sizeof(Word) + 1);
  }
  return words;
}

}  // namespace

GpuJoinTable::GpuJoinTable(Gpu& gpu, const Stream& stream, std::span<const DeviceSlice> slices,
                           std::size_t first_column, const Schema& key) {
  constexpr std::uint32_t most_rows = std::uint32_t{1} << 29;
  const std::uint32_t rows = count_rows(slices);
  if (rows > most_rows) throw OutOfDeviceMemory("a join's table would have over 2^29 rows");
  if (rows > 0) {
    Workbench bench(gpu, stream);
    rows_.push_back(DeviceSlice::whole(
        Gather(bench, pick_columns(slices, nullptr, first_column), rows).make()));
    bench.wait();
  }
  Workbench bench(gpu, stream);
  make_table(bench, key);
  bench.wait();
}

void GpuJoinTable::make_table(Workbench& bench, const Schema& key) {
  MemoryPool& memory = bench.gpu().memory;
  const std::uint32_t rows = count_rows(rows_);
  const Word slot_count = std::bit_ceil(2 * std::max<Word>(rows, 1));
  const Word arena_words = rows > 0 ? arena_words_for(rows_.front().batch->shape(), key) : 0;
  index_.table = table_view(slots_.reserve<Word>(memory, slot_count), slot_count,
                            arena_.reserve<Word>(memory, arena_words), arena_words,
                            bench.make<TableCounters>(1));
  enqueue_clear(index_.table, bench.stream());
  if (rows == 0) return;

  RowsByWord by_slot{bench.make<Word>(rows), bench.make<Word>(rows),
                     sorted_rows_.reserve<std::uint32_t>(memory, rows),
                     bench.make<std::uint32_t>(rows)};
  Word* const is_full = bench.make_zeros<Word>(1);
  insert_keys(upload_key_columns(bench, rows_.front(), key), rows, index_.table, by_slot, is_full,
              bench.grid(rows));
  if (bench.read(is_full) != 0) throw DeviceUnfit("too many keys of a join met in its hash table");

  bench.run(radix_sort, by_slot, rows, std::countr_zero(slot_count));
  if (by_slot.rows != sorted_rows_.as<std::uint32_t>()) {
    bench.stream().copy(sorted_rows_.as(), by_slot.rows, rows * sizeof(std::uint32_t),
                        cudaMemcpyDeviceToDevice);
  }
  index_.rows = sorted_rows_.as<std::uint32_t>();
  index_.rows_by_slot = rows_by_slot_.reserve<Extent>(memory, slot_count);
  note_rows_by_slot(by_slot.words, rows, index_.rows_by_slot, bench.grid(rows));
}

std::vector<PickedColumn> GpuJoinTable::pick(const JoinRows& step, const DeviceSlice& probing,
                                             const RowPairArrays& pairs) const {
  std::vector<PickedColumn> columns;
  const auto add_probing = [&](std::size_t begin, std::size_t count) {
    for (std::size_t i = begin; i < begin + count; ++i)
      columns.emplace_back(probing.column(i), pairs.probing);
  };
  const auto add_own = [&](const Schema& types) {
    for (std::size_t i = 0; i < types.size(); ++i) {
      PickedColumn& column = columns.emplace_back(rows_, step.key.size() + i, pairs.indexed);
      if (!types[i].is_span) column.row_bytes = types[i].element_bytes;
      if (types[i].is_span && step.keeps_unmatched) column.row_bytes.reset();
    }
  };

  add_probing(0, step.key.size());
  if (step.way == JoinRows::Way::left_broadcast) {
    add_own(step.left);
    add_probing(step.key.size(), step.right.size());
  } else {
    add_probing(step.key.size(), step.left.size());
    add_own(step.right);
  }
  if (step.keeps_unmatched)
    columns.emplace_back(
        ColumnView{reinterpret_cast<std::byte*>(pairs.matched), nullptr, sizeof(bool)});
  return columns;
}

void GpuJoinTable::join(Workbench& bench, const JoinRows& step, const DeviceSlice& probing,
                        std::uint64_t most_bytes, const Take& take) const {
  const std::uint32_t rows = count_rows({&probing, 1});
  const Probes probes{rows, bench.make<std::uint32_t>(rows),
                      bench.make_zeros<Word>(std::size_t{rows} + 1)};
  look_up(index_, upload_key_columns(bench, probing, step.key), step.keeps_unmatched, probes,
          bench.grid(rows));
  bench.run(exclusive_sum, probes.pairs, rows + 1);
  const Word all_pairs = bench.read(probes.pairs + rows);

  constexpr std::uint64_t work_bytes_per_pair = 32;
  std::uint64_t pair_bytes = work_bytes_per_pair + probing.bytes() / rows;
  for (const DeviceSlice& own : rows_) pair_bytes += own.bytes() / own.rows.size();
  Word most_pairs = std::max<Word>(most_bytes / pair_bytes, 1);

  for (Word first = 0; first < all_pairs;) {
    const auto count = static_cast<std::uint32_t>(std::min(most_pairs, all_pairs - first));
    Workbench piece(bench.gpu(), bench.stream());
    const RowPairArrays pairs{piece.make<std::uint32_t>(count), piece.make<std::uint32_t>(count),
                              piece.make<bool>(count)};
    list_pairs(index_, probes, first, count, pairs, piece.grid(count));
    const Gather gather(piece, pick(step, probing, pairs), count);
    if (gather.awaits_sizes()) piece.wait();
    // The rows that match may be far wider than most.
    if (count > 1 && gather.shape().bytes() > 2 * most_bytes) {
      most_pairs = count / 2;
      continue;
    }
    const std::shared_ptr<DeviceBatch> joined = piece.make_batch(gather.shape());
    gather.enqueue_copy(*joined);
    piece.wait();
    take(joined);
    first += count;
  }
}

}  // namespace yoke::detail
