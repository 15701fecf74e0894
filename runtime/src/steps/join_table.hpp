#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "base/thread_team.hpp"
#include "steps/joined_rows.hpp"

namespace yoke::detail {

/// The hash table of a broadcast join. It holds hashes and no keys, so it finds all the rows with a
/// key, and rarely some with another. It is cut into partitions that each fit a core's cache while
/// they are built. Any number of threads may search it.
class JoinTable {
 public:
  /// What it takes for each row, at most.
  static constexpr std::uint64_t bytes_per_row = 20;

  /// Indexes the rows of all of `batches`, of which there are fewer than 2^31.
  JoinTable(SideBatches batches, std::size_t key_columns, ThreadTeam& team);

  const JoinSide& side() const { return side_; }

  /// Calls `visit(row, candidate)` for each of `rows` of `batch` in turn, with its candidates in
  /// their input order.
  template <class Visit>
  void for_each_candidate(const HostBatch& batch, ItemRange rows, Visit visit) const {
    Hit hits[most_searched];
    for (; !rows.empty(); rows.begin = std::min(rows.end, rows.begin + most_searched)) {
      for (auto [row, link] : std::span(hits, search(batch, rows, hits))) {
        for (; (link & has_next) != 0; link = next_links_.as<Link>()[number_of(link)])
          visit(row, locate(number_of(link)));
        visit(row, locate(number_of(link)));
      }
    }
  }

 private:
  /// 1 + the number of a row among all the batches, and `has_next`. 0 for no row.
  using Link = std::uint32_t;
  static constexpr Link has_next = Link{1} << 31;
  static constexpr std::size_t most_searched = 1024;
  static constexpr int directory_shift = 10;

  struct Hit {
    std::uint32_t row;
    Link first;
  };
  struct Partition {
    std::uint32_t first_bucket = 0;
    std::uint32_t buckets = 0;
  };
  struct Bucket;
  struct Entry;

  static std::uint32_t number_of(Link link) { return (link & ~has_next) - 1; }
  RowRef locate(std::uint32_t number) const {
    std::uint32_t batch = directory_[number >> directory_shift];
    while (number >= first_numbers_[batch + 1]) ++batch;
    return {batch, number - first_numbers_[batch]};
  }

  /// Looks for up to `most_searched` of `rows`, and returns how many `hits` it has set.
  std::size_t search(const HostBatch& batch, ItemRange rows, Hit* hits) const;
  /// Returns how many entries each partition has got.
  std::vector<std::uint32_t> scatter(ThreadTeam& team);
  void build(Partition partition, std::span<const Entry> entries);
  std::size_t partition_of(std::uint64_t hash) const {
    return (hash >> 32) * partitions_.size() >> 32;
  }

  SideBatches batches_;
  std::size_t key_columns_;
  JoinSide side_;
  /// By batch, and then the count of all rows.
  std::vector<std::uint32_t> first_numbers_{0};
  /// The batch that holds each 1024th row.
  std::vector<std::uint32_t> directory_;
  std::vector<Partition> partitions_;
  Buffer buckets_;
  /// By row number. Only those of rows with `has_next` are set.
  Buffer next_links_;
};

}  // namespace yoke::detail
