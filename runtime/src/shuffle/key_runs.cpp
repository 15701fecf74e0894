#include "shuffle/key_runs.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <memory>
#include <utility>

#include <hwy/contrib/sort/vqsort.h>

#include <yoke/api/error.hpp>

#include "base/sum_overflow.hpp"
#include "shuffle/cells.hpp"
#include "shuffle/key_hash.hpp"
#include "shuffle/key_text.hpp"

namespace yoke::detail {
namespace {

using KeySize = std::uint32_t;

template <class Visit>
void for_each_record(Span<std::byte> records, std::size_t state_bytes, Visit visit) {
  for (std::size_t at = 0; at < records.size();) {
    const KeyBytes key{records.data() + at + sizeof(KeySize),
                       load_bytes<KeySize>(records.data() + at)};
    visit(key, key.end());
    at += sizeof(KeySize) + key.size() + state_bytes;
  }
}

/// Of a run's rows `begin` to `end`, which lie side by side.
Span<std::byte> records_in(const HostBatch& run, ItemRange rows) {
  if (rows.empty()) return {};
  const std::byte* const first = run.columns[1].cell(rows.begin).begin();
  return {first, static_cast<std::size_t>(run.columns[1].cell(rows.end - 1).end() - first)};
}

std::size_t bucket_at(const HostBatch& run, std::uint64_t row) {
  return __builtin_bswap16(load_bytes<std::uint16_t>(run.columns[0].cell(row).data()));
}

void unpack_key(KeyBytes key, const Schema& schema, BatchWriter out) {
  const std::byte* next = key.begin();
  for (std::size_t column = 0; column < schema.size(); ++column) {
    std::size_t bytes = schema[column].element_bytes;
    if (column + 1 == schema.size()) {
      bytes = static_cast<std::size_t>(key.end() - next);
    } else if (schema[column].is_span) {
      bytes = load_bytes<KeySize>(std::exchange(next, next + sizeof(KeySize)));
    }
    copy_cell(out.column(column).extend(1, bytes), std::exchange(next, next + bytes), bytes);
  }
}

/// Calls `visit(key, state)` by bucket, hash and key: an order that no schedule has a say in.
template <class Visit>
void for_each_in_order(const KeyTable& table, Visit visit) {
  struct Entry {
    KeyBytes key;
    const void* state;
  };
  const auto entries = std::make_unique_for_overwrite<Entry[]>(table.size());
  // Each has its entry's index in its low half.
  std::vector<std::uint64_t> words(table.size());
  std::uint64_t count = 0;
  table.for_each([&](KeyBytes key, const void* state) {
    words[count] = order_of_hash(hash_of(key)) | count;
    entries[count++] = {key, state};
  });
  hwy::Sorter()(words.data(), words.size(), hwy::SortAscending());

  const auto entry_of = [&](std::uint64_t word) -> const Entry& {
    return entries[static_cast<std::uint32_t>(word)];
  };
  for (auto next = words.begin(); next != words.end();) {
    auto ties_end = next + 1;
    while (ties_end != words.end() && *ties_end >> 32 == *next >> 32) ++ties_end;
    if (ties_end - next > 1) {
      std::sort(next, ties_end, [&](std::uint64_t left, std::uint64_t right) {
        return std::ranges::lexicographical_compare(entry_of(left).key, entry_of(right).key);
      });
    }
    for (; next != ties_end; ++next) visit(entry_of(*next).key, entry_of(*next).state);
  }
}

/// Adds a row to `rows` for each key in the records of `pieces`.
void reduce_pieces(std::span<const Span<std::byte>> pieces, const JobType& type, HostBatch& rows) {
  const ReducerOps& reducer = type.reducer;
  std::size_t bytes = 0;
  for (const Span<std::byte> piece : pieces) bytes += piece.size();
  if (bytes == 0) return;
  // A guess, at eight bytes to a key and two records for each. A table grows if it must.
  constexpr std::size_t most_guessed_bytes = std::size_t{1} << 20;
  KeyTable table(reducer, std::min(bytes, most_guessed_bytes) /
                              (sizeof(KeySize) + 8 + reducer.state_bytes) / 2);

  std::array<const std::byte*, KeyTable::most_staged> staged_states{};
  const auto merge_staged = [&] {
    const std::size_t count = table.staged_count();
    void* const* states = table.resolve();
    for (std::size_t i = 0; i < count; ++i) reducer.merge(states[i], staged_states[i], 1);
  };
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    const Span<std::byte> next = pieces[std::min(i + 1, pieces.size() - 1)];
    for (std::size_t at = 0; at < std::min<std::size_t>(next.size(), 2048); at += 64)
      __builtin_prefetch(next.data() + at);
    for_each_record(pieces[i], reducer.state_bytes, [&](KeyBytes key, const std::byte* state) {
      staged_states[table.staged_count()] = state;
      table.stage(key, true);
      if (table.must_resolve()) merge_staged();
    });
  }
  merge_staged();

  for_each_in_order(
      table, [&](KeyBytes key, const void* state) { add_reduced_row(key, state, type, rows); });
}

}  // namespace

void add_reduced_row(KeyBytes key, const void* state, const JobType& type, HostBatch& rows) {
  const BatchWriter out(rows);
  unpack_key(key, type.key, out);
  try {
    type.reducer.finish(state, 1, out.skip_columns(type.key.size()));
  } catch (const SumOverflow& overflow) {
    throw overflow.of("key " + last_key_text(rows, type.key));
  }
}

void KeyRunWriter::add(KeyBytes key, const void* state) {
  const auto size = static_cast<KeySize>(key.size());
  const std::size_t bytes = sizeof size + key.size() + state_bytes_;
  const Added added{static_cast<std::uint32_t>(hash_of(key) % bucket_count),
                    static_cast<std::uint32_t>(bytes)};
  added_.append(&added, sizeof added);
  std::byte* record = records_.extend(bytes);
  std::memcpy(record, &size, sizeof size);
  copy_cell(record + sizeof size, key.data(), key.size());
  copy_cell(record + sizeof size + key.size(), static_cast<const std::byte*>(state), state_bytes_);
}

HostBatch KeyRunWriter::take_run() {
  if (bytes() > std::numeric_limits<std::uint32_t>::max()) throw Error("a key has nearly 4 GiB");
  const std::span added(added_.as<Added>(), added_.size() / sizeof(Added));
  // Each bucket's size, and then where its next record goes.
  std::vector<std::uint32_t> places(bucket_count);
  for (const Added record : added) places[record.bucket] += record.bytes;
  const std::uint64_t usual_record_bytes = bytes() / (added.size() + 1);
  has_seen_hot_bucket_ |=
      std::ranges::max(places) > 2 * bytes() / bucket_count + 48 * usual_record_bytes;

  HostBatch run;
  run.reset(2);
  Column& records = run.columns[1];
  records.data.reserve(bytes());
  for (std::size_t bucket = 0; bucket < bucket_count; ++bucket) {
    if (places[bucket] == 0) continue;
    const std::uint16_t key = __builtin_bswap16(static_cast<std::uint16_t>(bucket));
    run.columns[0].push(&key, sizeof key);
    places[bucket] =
        static_cast<std::uint32_t>(records.extend(1, places[bucket]) - records.data.data());
  }
  std::byte* const first = records.data.data();
  const std::byte* next = records_.data();
  for (std::size_t i = 0; i < added.size(); ++i) {
    const Added ahead = added[std::min(i + 24, added.size() - 1)];
    __builtin_prefetch(first + places[ahead.bucket] + ahead.bytes - 1, 1);
    const auto [bucket, size] = added[i];
    copy_exactly(first + std::exchange(places[bucket], places[bucket] + size), next, size);
    next += size;
  }
  records_.clear();
  added_.clear();
  return run;
}

HostBatch reduce_records(std::span<const Slice> slices, const JobType& type) {
  HostBatch rows;
  rows.reset(type.key.size() + type.output.size());
  ItemRange buckets{bucket_count, 0};
  std::uint64_t bytes = 0;
  std::vector<ItemRange> unread;
  for (const Slice& slice : slices) {
    buckets.begin = std::min(buckets.begin, bucket_at(*slice.block, slice.rows.begin));
    buckets.end = std::max(buckets.end, bucket_at(*slice.block, slice.rows.end - 1) + 1);
    bytes += records_in(*slice.block, unread.emplace_back(slice.rows)).size();
  }

  // A few buckets at a time, so that their table stays in a core's cache.
  const std::uint64_t groups = bytes / std::max(std::size_t{128} << 10, slices.size() << 10) + 1;
  std::vector<Span<std::byte>> pieces(slices.size());
  for (std::uint64_t group = 1; group <= groups && !slices.empty(); ++group) {
    const std::uint64_t end_bucket = buckets.begin + buckets.size() * group / groups;
    for (std::size_t i = 0; i < slices.size(); ++i) {
      const HostBatch& run = *slices[i].block;
      const std::uint64_t begin = unread[i].begin;
      while (!unread[i].empty() && bucket_at(run, unread[i].begin) < end_bucket) ++unread[i].begin;
      pieces[i] = records_in(run, {begin, unread[i].begin});
    }
    reduce_pieces(pieces, type, rows);
  }
  return rows;
}

HostBatch widen_key_run(const Block& run, const ReducerOps& reducer) {
  KeyRunWriter writer(reducer.state_bytes);
  Buffer state;
  state.resize(reducer.state_bytes);
  for_each_record(records_in(*run, {0, run->rows()}), reducer.narrow_state_bytes,
                  [&](KeyBytes key, const std::byte* narrow_state) {
                    reducer.widen(state.data(), narrow_state, 1);
                    writer.add(key, state.data());
                  });
  return writer.take_run();
}

}  // namespace yoke::detail
