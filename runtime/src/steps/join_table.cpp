#include "steps/join_table.hpp"

#include <cstring>
#include <ranges>
#include <utility>

#include "shuffle/cells.hpp"
#include "shuffle/key_hash.hpp"

namespace yoke::detail {

/// A cache line. Its slots fill in order, and a full bucket overflows into the next.
struct JoinTable::Bucket {
  static constexpr std::size_t slots = 8;

  std::uint32_t tags[slots];
  Link links[slots];

  /// With no branch, so that compilers use vectors. No two rows of a bucket have one tag.
  Link find(std::uint32_t tag) const {
    Link found = 0;
#pragma GCC unroll 1
    for (std::size_t i = 0; i < slots; ++i) found |= links[i] & -Link{tags[i] == tag};
    return found;
  }
  std::size_t size() const {
    std::uint32_t count = 0;
#pragma GCC unroll 1
    for (const Link link : links) count += link != 0 ? 1 : 0;
    return count;
  }
  bool is_full() const { return links[slots - 1] != 0; }
};

struct JoinTable::Entry {
  std::uint32_t tag;
  Link link;
};

namespace {

constexpr std::uint32_t rows_per_bucket = 4;
constexpr std::uint32_t partition_rows = 1 << 15;
/// A scatter to more would miss the cache with every row.
constexpr std::uint32_t most_partitions = 1 << 11;

/// The high half of a hash picks the partition. The low half is the tag, and picks the bucket.
void hash_rows(const HostBatch& batch, std::size_t key_columns, ItemRange rows,
               std::uint64_t* hashes) {
  const Cells first(batch.columns.front());
  for (std::uint64_t i = 0; i < rows.size(); ++i) hashes[i] = hash_of(first[rows.begin + i]);
  for (std::size_t column = 1; column < key_columns; ++column) {
    const Cells cells(batch.columns[column]);
    for (std::uint64_t i = 0; i < rows.size(); ++i)
      hashes[i] = hash_short(hashes[i], hash_of(cells[rows.begin + i]));
  }
}

std::uint32_t home_of(std::uint32_t tag, std::uint32_t buckets) {
  return static_cast<std::uint32_t>(std::uint64_t{tag} * buckets >> 32);
}

}  // namespace

JoinTable::JoinTable(SideBatches batches, std::size_t key_columns, ThreadTeam& team)
    : batches_(std::move(batches)), key_columns_(key_columns) {
  for (const HostBatch& batch : *batches_) {
    if (batch.rows() == 0) continue;
    first_numbers_.push_back(first_numbers_.back() + static_cast<std::uint32_t>(batch.rows()));
    directory_.resize(((first_numbers_.back() - 1) >> directory_shift) + 1, side_.none().slice);
    side_.batches.push_back(&batch);
  }
  const std::uint32_t rows = first_numbers_.back();
  partitions_.resize(std::min(rows / partition_rows + 1, most_partitions));
  next_links_.resize(rows * sizeof(Link));

  const std::vector<std::uint32_t> counts = scatter(team);
  team.run(std::ssize(partitions_), [&](std::int64_t begin, std::int64_t end) {
    std::vector<Entry> entries;
    for (auto i = static_cast<std::size_t>(begin); std::cmp_less(i, end); ++i) {
      const auto* const first =
          reinterpret_cast<Entry*>(buckets_.as<Bucket>() + partitions_[i].first_bucket);
      entries.assign(first, first + counts[i]);
      build(partitions_[i], entries);
    }
  });
}

/// Leaves each partition's entries, in input order, in the memory that will be its buckets.
std::vector<std::uint32_t> JoinTable::scatter(ThreadTeam& team) {
  struct Stretch {
    std::uint32_t batch;
    ItemRange rows;
    /// By partition: first a count, and then where the stretch's next entry goes.
    std::vector<std::uint64_t> places;
  };
  constexpr std::uint64_t stretch_rows = 1 << 17;
  std::vector<Stretch> stretches;
  for (std::uint32_t batch = 0; batch < side_.batches.size(); ++batch) {
    const std::uint64_t rows = side_.batches[batch]->rows();
    for (std::uint64_t row = 0; row < rows; row += stretch_rows) {
      stretches.push_back({batch,
                           {row, std::min(rows, row + stretch_rows)},
                           std::vector<std::uint64_t>(partitions_.size())});
    }
  }
  const auto for_each_row = [&](auto visit) {
    team.run(std::ssize(stretches), [&](std::int64_t begin, std::int64_t end) {
      std::uint64_t hashes[most_searched];
      for (Stretch& stretch : std::span(stretches.begin() + begin, stretches.begin() + end)) {
        for (std::uint64_t row = stretch.rows.begin; row < stretch.rows.end; row += most_searched) {
          const ItemRange rows{row, std::min(stretch.rows.end, row + most_searched)};
          hash_rows(*side_.batches[stretch.batch], key_columns_, rows, hashes);
          auto link = static_cast<Link>(first_numbers_[stretch.batch] + row);
          for (const std::uint64_t hash : std::span(hashes, rows.size()))
            visit(stretch.places[partition_of(hash)],
                  Entry{static_cast<std::uint32_t>(hash), ++link});
        }
      }
    });
  };

  for_each_row([](std::uint64_t& count, Entry) { ++count; });
  std::vector<std::uint32_t> counts(partitions_.size());
  std::uint32_t buckets = 0;
  for (std::size_t i = 0; i < partitions_.size(); ++i) {
    const std::uint64_t first_place = buckets * (sizeof(Bucket) / sizeof(Entry));
    for (Stretch& stretch : stretches)
      counts[i] +=
          static_cast<std::uint32_t>(std::exchange(stretch.places[i], first_place + counts[i]));
    partitions_[i] = {buckets, counts[i] / rows_per_bucket + 1};
    buckets += partitions_[i].buckets;
  }
  buckets_.resize(buckets * sizeof(Bucket));
  for_each_row([entries = buckets_.as<Entry>()](std::uint64_t& place, Entry entry) {
    entries[place++] = entry;
  });
  return counts;
}

void JoinTable::build(Partition partition, std::span<const Entry> entries) {
  Bucket* const buckets = buckets_.as<Bucket>() + partition.first_bucket;
  std::memset(buckets, 0, partition.buckets * sizeof(Bucket));
  // Each row goes to the front of its list, so the last comes first.
  for (const auto [tag, link] : std::views::reverse(entries)) {
    std::uint32_t at = home_of(tag, partition.buckets);
    while (buckets[at].is_full() && buckets[at].find(tag) == 0) at = (at + 1) % partition.buckets;
    Bucket& bucket = buckets[at];
    if (const Link later = bucket.find(tag); later != 0) {
      next_links_.as<Link>()[number_of(link)] = later;
      *std::ranges::find(bucket.links, later) = link | has_next;
    } else {
      const std::size_t slot = bucket.size();
      bucket.tags[slot] = tag;
      bucket.links[slot] = link;
    }
  }
}

std::size_t JoinTable::search(const HostBatch& batch, ItemRange rows, Hit* hits) const {
  constexpr std::size_t ahead = 32;
  const std::size_t count = std::min(rows.size(), most_searched);
  std::uint64_t hashes[most_searched];
  hash_rows(batch, key_columns_, {rows.begin, rows.begin + count}, hashes);
  const auto* const buckets = buckets_.as<Bucket>();
  const Bucket* homes[most_searched];
  for (std::size_t i = 0; i < count; ++i) {
    const Partition partition = partitions_[partition_of(hashes[i])];
    homes[i] = buckets + partition.first_bucket +
               home_of(static_cast<std::uint32_t>(hashes[i]), partition.buckets);
    if (i < ahead) __builtin_prefetch(homes[i]);
  }

  // Few rows have to look past a full bucket. They wait, with no branch to mispredict, until the
  // next bucket has come from memory too.
  Link links[most_searched];
  std::uint32_t waiting[most_searched];
  std::size_t waiting_count = 0;
  for (std::uint32_t i = 0; i < count; ++i) {
    __builtin_prefetch(homes[std::min(i + ahead, count - 1)]);
    links[i] = homes[i]->find(static_cast<std::uint32_t>(hashes[i]));
    waiting[waiting_count] = i;
    waiting_count +=
        static_cast<std::size_t>(links[i] == 0) & static_cast<std::size_t>(homes[i]->is_full());
  }
  for (const std::uint32_t i : std::span(waiting, waiting_count)) __builtin_prefetch(homes[i] + 1);
  for (const std::uint32_t i : std::span(waiting, waiting_count)) {
    const Partition partition = partitions_[partition_of(hashes[i])];
    const Bucket* const first = buckets + partition.first_bucket;
    for (const Bucket* bucket = homes[i]; links[i] == 0 && bucket->is_full();) {
      if (++bucket == first + partition.buckets) bucket = first;
      links[i] = bucket->find(static_cast<std::uint32_t>(hashes[i]));
    }
  }

  std::size_t found = 0;
  for (std::size_t i = 0; i < count; ++i) {
    hits[found] = {static_cast<std::uint32_t>(rows.begin + i), links[i]};
    found += links[i] != 0 ? 1 : 0;
  }
  return found;
}

}  // namespace yoke::detail
