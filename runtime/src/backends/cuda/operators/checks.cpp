#include "backends/cuda/operators/checks.hpp"

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "backends/cuda/key_list.hpp"
#include "backends/cuda/operators/join_table.hpp"
#include "backends/cuda/operators/runs.hpp"
#include "backends/cuda/store/resident_rows.hpp"
#include "shuffle/gather.hpp"
#include "shuffle/key_hash.hpp"
#include "shuffle/key_runs.hpp"
#include "shuffle/row_keys.hpp"

namespace yoke::detail {
namespace {

using CheckRow = Tuple<Text, std::uint32_t>;

/// Keys repeat, and many agree in their first eight bytes. None is the start of another.
HostBatch make_check_rows(std::uint32_t count, std::uint32_t different_keys) {
  HostBatch rows;
  rows.reset(2);
  for (std::uint32_t row = 0; row < count; ++row) {
    const auto number = static_cast<std::uint32_t>(hash_short(row, count) % different_keys);
    const std::string key = std::string(number % 11, '\x80') + std::to_string(number) + '.';
    BatchWriter(rows).push(CheckRow({key.data(), key.size()}, row));
  }
  return rows;
}

bool gives(Workbench& bench, const DeviceBatch& found, const HostBatch& expected) {
  bench.wait();
  return std::ranges::equal(found.to_host().columns, expected.columns, have_equal_cells);
}

bool copies_rows(Gpu& gpu) {
  const HostBatch rows = make_check_rows(300, 100);
  HostBatch expected;
  expected.reset(2);
  Workbench bench(gpu, gpu.control);
  const DeviceSlice all = upload_rows(rows, bench);
  DeviceSlices slices;
  for (const ItemRange range : {ItemRange{201, 300}, ItemRange{3, 200}}) {
    slices.push_back({all.batch, range});
    BatchWriter(expected).append(rows, range.begin, range.end);
  }
  return gives(bench, *concatenate(bench, slices), expected);
}

/// By the text, which takes the merge sort, or by the number, which takes the radix sort. There are
/// more rows than either takes in one tile.
bool sorts_by(Gpu& gpu, std::size_t column) {
  constexpr std::uint32_t count = 5000;
  const HostBatch rows = make_check_rows(count, 2000);
  RowSorter sorter;
  const auto expected =
      std::make_shared<const HostBatch>(sort_into_run(rows.columns[column], rows, sorter, count));

  Workbench bench(gpu, gpu.control);
  const DeviceSlice all = upload_rows(rows, bench);
  const auto run = make_run(bench, all.column(column), pick_columns({&all, 1}, nullptr), count);
  if (!gives(bench, *run, *expected)) return false;

  const auto key = [&](std::uint64_t row) {
    return std::string(key_at(expected->columns[0], row));
  };
  const CutRange range{{key(count / 4)}, {key(count / 2), Cut::inside_key, 7, count / 2}};
  RunSlice slice{DeviceSlice::whole(run), 7};
  cut_runs(bench, {&slice, 1}, range);
  return slice.rows.rows == Slice{expected, {0, count}, 7}.within(range).rows;
}

/// At the sizes around which XXH3 changes its ways.
bool hashes_keys(Gpu& gpu) {
  HostBatch rows;
  rows.reset(1);
  std::string text;
  while (text.size() < 2100) text += static_cast<char>(hash_short(text.size(), 1));
  for (const std::size_t edge : {2, 6, 12, 28, 60, 92, 124, 140, 236, 316, 1020, 2044}) {
    for (std::size_t bytes = edge - 2; bytes <= edge + 2; ++bytes)
      rows.columns[0].push(text.data(), bytes);
  }
  const Schema key = schema_of<Text>();
  HostBatch expected;
  expected.columns.push_back(hashed_keys(rows, key));

  Workbench bench(gpu, gpu.control);
  const PickedColumn found(hash_keys(bench, upload_rows(rows, bench), key));
  return gives(bench, *Gather(bench, {found}, static_cast<std::uint32_t>(rows.rows())).make(),
               expected);
}

bool packs_keys(Gpu& gpu) {
  constexpr std::uint32_t count = 200;
  const HostBatch rows = make_check_rows(count, count);
  std::vector<Word> slots;
  std::vector<Word> arena;
  std::vector<std::uint32_t> states;
  KeyRunWriter expected(sizeof(std::uint32_t));
  for (std::uint32_t row = 0; row < count; ++row) {
    const Span<std::byte> text = rows.columns[0].cell(row);
    slots.push_back(arena.size());
    arena.push_back(text.size());
    arena.resize(arena.size() + (text.size() - 1) / sizeof(Word) + 1);
    std::ranges::copy(text, reinterpret_cast<std::byte*>(&arena[slots.back() + 1]));
    arena.push_back(row);
    states.push_back(row);

    Buffer key;
    append_key_column(key, text.data(), text.size(), true);
    append_key_column(key, &row, sizeof row, false);
    expected.add({key.data(), key.size()}, rows.columns[1].cell(row).data());
  }

  Workbench bench(gpu, gpu.control);
  const DeviceKeys keys{bench.upload(slots),
                        bench.upload(arena),
                        reinterpret_cast<std::byte*>(bench.upload(states)),
                        count,
                        arena.size(),
                        sizeof(std::uint32_t)};
  const auto run = make_key_run(bench, keys, schema_of<CheckRow>());
  bench.wait();
  // The host's run has fewer rows, with the same records in the same order.
  const auto records = [](const HostBatch& of) {
    const Buffer& data = of.columns[1].data;
    return std::vector(data.data(), data.data() + data.size());
  };
  return records(run->to_host()) == records(expected.take_run());
}

bool joins_rows(Gpu& gpu) {
  const HostBatch left = make_check_rows(500, 400);
  const HostBatch right = make_check_rows(600, 300);
  std::multimap<std::string_view, std::uint32_t> right_rows;
  for (std::uint32_t row = 0; row < right.rows(); ++row)
    right_rows.emplace(key_at(right.columns[0], row), row);
  HostBatch expected;
  expected.reset(4);
  for (std::uint32_t row = 0; row < left.rows(); ++row) {
    const std::string_view key = key_at(left.columns[0], row);
    const Text text(key.data(), key.size());
    const auto [first, last] = right_rows.equal_range(key);
    for (auto match = first; match != last; ++match)
      BatchWriter(expected).push(Tuple(text, row, match->second, true));
    if (first == last) BatchWriter(expected).push(Tuple(text, row, std::uint32_t{0}, false));
  }

  const Schema numbers = schema_of<std::uint32_t>();
  const JoinRows step{schema_of<Text>(), numbers, numbers, true, JoinRows::Way::right_broadcast};
  Workbench bench(gpu, gpu.control);
  const GpuJoinTable table(gpu, gpu.control, DeviceSlices{upload_rows(right, bench)}, 0, step.key);
  DeviceSlices pieces;
  table.join(bench, step, upload_rows(left, bench), std::uint64_t{32} << 10,
             [&](const auto& joined) { pieces.push_back(DeviceSlice::whole(joined)); });
  return !pieces.empty() && gives(bench, *concatenate(bench, pieces), expected);
}

}  // namespace

const PathCheck copying_check{"copying rows", copies_rows};
const PathCheck sorting_check{"sorting",
                              [](Gpu& gpu) { return sorts_by(gpu, 0) && sorts_by(gpu, 1); }};
const PathCheck hashing_check{"hashing keys", hashes_keys};
const PathCheck packing_check{"packing a hash table", packs_keys};
const PathCheck joining_check{"joining", joins_rows};

bool have_equal_cells(const Column& left, const Column& right) {
  if (left.rows != right.rows) return false;
  for (std::uint64_t row = 0; row < left.rows; ++row) {
    if (!std::ranges::equal(left.cell(row), right.cell(row))) return false;
  }
  return true;
}

}  // namespace yoke::detail
