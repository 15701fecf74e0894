#pragma once

// Jobs that pass their results to each other, for the GPU bundle's timings and benchmarks/feeding.
// benchmarks/gpu/timed_input.cpp has their right answers.

#include <cstdint>

#include <yoke/yoke.hpp>

namespace pipelines {

/// Two transforms and a sum, as one job and as three.
std::uint64_t sum_in_chain(const yoke::Cluster& cluster,
                           const yoke::Dataset<std::uint64_t>& numbers);
std::uint64_t sum_in_steps(const yoke::Cluster& cluster,
                           const yoke::Dataset<std::uint64_t>& numbers);

/// As in the terasort example.
struct Record {
  char key[10];
  char rest[90];
};

yoke::Dataset<Record> sort_records(const yoke::Cluster& cluster,
                                   const yoke::Dataset<Record>& records);
/// The sum of each record's place, from 1, times the number that make_input gave it.
std::uint64_t digest_of(const yoke::Cluster& cluster, const yoke::Dataset<Record>& records);

using KeyedRows = yoke::Dataset<yoke::Tuple<std::uint64_t, std::uint64_t>>;
using JoinedRows = yoke::Dataset<yoke::Tuple<std::uint64_t, std::uint64_t, std::uint64_t>>;

/// Rows with their numbers as values. On the right, each has its own key. On the left, each has
/// that of a random row on the right.
KeyedRows make_left_side(const yoke::Cluster& cluster, std::uint64_t rows);
KeyedRows make_right_side(const yoke::Cluster& cluster, std::uint64_t rows);
/// The sum of the products of each row's two values.
std::uint64_t digest_of(const yoke::Cluster& cluster, const JoinedRows& rows);

struct Link {
  std::uint32_t source;
  float share;
};

/// The passes of the pagerank example, on a random graph with 1 to 15 links into each node.
class PageRank {
 public:
  PageRank(const yoke::Cluster& cluster, std::uint64_t nodes);

  /// Returns how far the ranks moved.
  double run_pass();
  /// Gives every node the same rank.
  void start_over();

 private:
  const yoke::Cluster& cluster_;
  yoke::Dataset<yoke::Span<Link>> links_;
  yoke::Dataset<double> even_ranks_;
  yoke::Dataset<double> ranks_;
};

}  // namespace pipelines
