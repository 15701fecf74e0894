#include "pipelines.hpp"

#include <cmath>

namespace pipelines {
namespace {

constexpr std::uint64_t odd_bits = 0x9e3779b97f4a7c15;

YOKE_HD std::uint64_t scatter(std::uint64_t number) {
  const std::uint64_t bits = (number + 1) * odd_bits;
  return (bits ^ bits >> 32) * odd_bits >> 32;
}

struct Scale {
  using Value = std::uint64_t;

  YOKE_HD void map(std::uint64_t number, auto& emit) const { emit(3 * number + 1); }
};

struct Fold {
  using Value = std::uint64_t;

  YOKE_HD void map(std::uint64_t number, auto& emit) const { emit(number ^ number >> 7); }
};

struct AddUp {
  using Value = std::uint64_t;
  using Reduce = yoke::Sum;

  YOKE_HD void map(std::uint64_t number, auto& emit) const { emit(number); }
};

struct ByKey {
  static constexpr bool on_gpu = true;

  YOKE_HD yoke::Text operator()(const Record& record) const {
    return {record.key, sizeof record.key};
  }
};

struct DigestRecords {
  using Value = std::uint64_t;
  using Reduce = yoke::Sum;

  YOKE_HD void map(const Record& record, auto& emit) const {
    std::uint64_t number = 0;
    for (int at = 1; at <= 16; ++at)
      number = 10 * number + static_cast<std::uint64_t>(record.rest[at] - '0');
    emit((emit.position().index + 1) * number);
  }
};

struct MakeSide {
  using Value = yoke::Tuple<std::uint64_t, std::uint64_t>;

  /// Zero for the right side itself.
  std::uint64_t right_rows;

  YOKE_HD void map(std::uint64_t row, auto& emit) const {
    emit(Value((right_rows == 0 ? row : scatter(row) % right_rows) * odd_bits, row));
  }
};

struct DigestJoined {
  using Value = std::uint64_t;
  using Reduce = yoke::Sum;

  YOKE_HD void map(yoke::Tuple<std::uint64_t, std::uint64_t, std::uint64_t> row, auto& emit) const {
    emit(get<1>(row) * get<2>(row));
  }
};

struct MakeLinks {
  using Value = yoke::Span<Link>;

  std::uint64_t nodes;

  YOKE_HD void map(std::uint64_t node, auto& emit) const {
    Link links[15];
    const std::uint64_t count = 1 + scatter(16 * node + 15) % 15;
    for (std::uint64_t i = 0; i < count; ++i)
      links[i] = {static_cast<std::uint32_t>(scatter(16 * node + i) % nodes), 0.125F};
    emit(Value(links, count));
  }
};

struct Fill {
  using Value = double;

  YOKE_HD void map(std::uint64_t, auto& emit) const { emit(1); }
};

struct Pull {
  using Value = double;

  YOKE_HD void map(yoke::Span<Link> links, auto& emit, yoke::Span<double> ranks) const {
    double pulled = 0;
    for (const Link link : links) pulled = std::fma(double{link.share}, ranks[link.source], pulled);
    emit(std::fma(0.85, pulled, 0.15));
  }
};

struct AddChanges {
  using Value = double;
  using Reduce = yoke::Sum;

  YOKE_HD void map(yoke::Tuple<double, double> ranks, auto& emit) const {
    emit(std::fabs(get<1>(ranks) - get<0>(ranks)));
  }
};

}  // namespace

std::uint64_t sum_in_chain(const yoke::Cluster& cluster,
                           const yoke::Dataset<std::uint64_t>& numbers) {
  return cluster.run(yoke::chain(Scale{}, Fold{}, AddUp{}), numbers);
}

std::uint64_t sum_in_steps(const yoke::Cluster& cluster,
                           const yoke::Dataset<std::uint64_t>& numbers) {
  return cluster.run(AddUp{}, cluster.run(Fold{}, cluster.run(Scale{}, numbers)));
}

yoke::Dataset<Record> sort_records(const yoke::Cluster& cluster,
                                   const yoke::Dataset<Record>& records) {
  return cluster.sort(records, ByKey{});
}

std::uint64_t digest_of(const yoke::Cluster& cluster, const yoke::Dataset<Record>& records) {
  return cluster.run(DigestRecords{}, records);
}

KeyedRows make_left_side(const yoke::Cluster& cluster, std::uint64_t rows) {
  return cluster.run(MakeSide{rows}, yoke::range(rows));
}

KeyedRows make_right_side(const yoke::Cluster& cluster, std::uint64_t rows) {
  return cluster.run(MakeSide{0}, yoke::range(rows));
}

std::uint64_t digest_of(const yoke::Cluster& cluster, const JoinedRows& rows) {
  return cluster.run(DigestJoined{}, rows);
}

PageRank::PageRank(const yoke::Cluster& cluster, std::uint64_t nodes)
    : cluster_(cluster),
      links_(cluster.cache(cluster.run(MakeLinks{nodes}, yoke::range(nodes)))),
      even_ranks_(cluster.run(Fill{}, yoke::range(nodes))),
      ranks_(even_ranks_) {}

double PageRank::run_pass() {
  const yoke::Dataset<double> before = ranks_;
  ranks_ = cluster_.run(Pull{}, links_, before);
  return cluster_.run(AddChanges{}, yoke::zip(before, ranks_));
}

void PageRank::start_over() { ranks_ = even_ranks_; }

}  // namespace pipelines
