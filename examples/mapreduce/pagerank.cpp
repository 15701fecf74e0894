// pagerank EDGES... [--source COLUMN] [--target COLUMN] [--weight COLUMN]: prints CSV "node,rank",
// by falling rank. The graph stays on the devices, and the ranks go from one pass to the next
// without passing through the driver.

#include <cmath>
#include <cstdint>
#include <iostream>
#include <vector>

#include <yoke/yoke.hpp>

#include "failed_items.hpp"
#include "graph.hpp"
#include "options.hpp"
#include "read_table.hpp"

namespace {

using Ranks = yoke::Dataset<double>;

struct Fill {
  using Value = double;

  double rank;

  YOKE_HD void map(std::uint64_t, auto& emit) const { emit(rank); }
};

struct KeepLinks {
  using Value = yoke::Span<Link>;

  YOKE_HD void map(NamedLinks node, auto& emit) const { emit(get<1>(node)); }
};

struct CountLinks {
  using Value = float;

  YOKE_HD void map(yoke::Span<Link> links, auto& emit) const {
    emit(static_cast<float>(links.size()));
  }
};

/// Whether no edge leaves a node.
struct IsDeadEnd {
  using Value = bool;

  YOKE_HD void map(Node node, auto& emit) const { emit(!(get<1>(node) > 0)); }
};

/// A node's next rank.
struct Pull {
  using Value = double;

  double damping;
  /// What every node gets from random jumps, and from the nodes that no edge leaves.
  double base;

  YOKE_HD void map(yoke::Span<Link> links, auto& emit, yoke::Span<double> ranks) const {
    double pulled = 0;
    for (const Link link : links) pulled = std::fma(link.share, ranks[link.source], pulled);
    emit(std::fma(damping, pulled, base));
  }
};

/// How far the ranks moved, and how much now lies in nodes that no edge leaves.
struct Measure {
  using Value = yoke::Tuple<double, double>;
  using Reduce = yoke::Sum;

  YOKE_HD void map(yoke::Tuple<bool, yoke::Tuple<double, double>> item, auto& emit) const {
    const auto [before, now] = get<1>(item);
    emit(Value(std::fabs(now - before), get<0>(item) ? now : 0));
  }
};

struct NameRanks {
  using Value = yoke::Tuple<yoke::Text, double>;

  YOKE_HD void map(yoke::Tuple<Node, double> item, auto& emit) const {
    emit(Value(get<0>(get<0>(item)), get<1>(item)));
  }
};

struct ByRank {
  static constexpr bool on_gpu = true;

  YOKE_HD double operator()(const NameRanks::Value& node) const { return get<1>(node); }
};

yoke::Dataset<Edge> read_edges(const yoke::Cluster& cluster, const PagerankOptions& options) {
  using yoke::Text;
  if (!options.weight) {
    return cluster.run(
        CheckEdges{},
        read_table<Text, Text>(options.paths, {options.source, options.target}, options.csv));
  }
  return cluster.run(
      CheckEdges{},
      read_table<Text, Text, double>(
          options.paths, {options.source, options.target, *options.weight}, options.csv));
}

Ranks rank_nodes(const yoke::Cluster& cluster, const Graph& graph, const PagerankOptions& options) {
  const auto links = cluster.cache(cluster.run(KeepLinks{}, graph.links));
  const auto counts = cluster.run(CountLinks{}, links).collect();
  const std::vector<float> link_counts(counts.begin(), counts.end());
  const yoke::Cluster hinted =
      cluster.with({.item_cost = [&](std::uint64_t node) { return 1.0 + link_counts[node]; }});

  const auto dead_ends = cluster.run(IsDeadEnd{}, graph.nodes);
  const double even_share = 1 / std::fmax(1, static_cast<double>(links.size()));
  Ranks ranks = cluster.run(Fill{even_share}, yoke::range(links.size()));
  Ranks before = ranks;
  for (std::uint32_t pass = 0;; ++pass) {
    const auto [change, stranded] =
        cluster.run(Measure{}, yoke::zip(dead_ends, yoke::zip(before, ranks)));
    if (pass > 0 && change <= options.tolerance) break;
    if (pass == options.iterations) {
      std::cerr << "pagerank: the ranks have not settled after " << pass << " passes\n";
      break;
    }
    const Pull pull{options.damping, (1 - options.damping * (1 - stranded)) * even_share};
    before = ranks;
    ranks = hinted.run(pull, links, before);
  }
  return ranks;
}

}  // namespace

int main(int argc, char** argv) {
  return yoke::main(argc, argv, [](yoke::Cluster& cluster) {
    const auto options = parse_pagerank_options(cluster.args());
    if (!options) return;
    const Graph graph = build_graph(cluster, read_edges(cluster, *options));
    const Ranks ranks = rank_nodes(cluster, graph, *options);
    const auto named = cluster.run(NameRanks{}, yoke::zip(graph.nodes, ranks));
    cluster.write(cluster.top(named, options->top, ByRank{}), options->output,
                  yoke::CsvFormat{.header = {"node", "rank"}});
    print_failed_items(cluster);
  });
}
