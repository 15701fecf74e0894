#pragma once

// Turns a table of edges into the graph that pagerank keeps on the devices. Nodes are numbered in
// the order of their names.

#include <cstdint>
#include <vector>

#include <yoke/yoke.hpp>

/// Its source, its target and its weight.
using Edge = yoke::Tuple<yoke::Text, yoke::Text, double>;
/// Its name, and the weight of all the edges that leave it.
using Node = yoke::Tuple<yoke::Text, double>;

/// An edge as its target sees it.
struct Link {
  std::uint64_t source;
  /// Of the source's rank.
  double share;
};
using NamedLinks = yoke::Tuple<yoke::Text, yoke::Span<Link>>;

struct Graph {
  yoke::Dataset<Node> nodes;
  /// For each node, the edges that end there.
  yoke::Dataset<NamedLinks> links;
};

/// Passes edges on, each with a weight.
struct CheckEdges {
  using Value = Edge;

  YOKE_HD void map(yoke::Tuple<yoke::Text, yoke::Text> ends, auto& emit) const {
    emit(Edge(get<0>(ends), get<1>(ends), 1));
  }
  YOKE_HD void map(Edge edge, auto& emit) const {
    if (get<2>(edge) >= 0 && get<2>(edge) < yoke::highest<double>) return emit(edge);
    emit.fail("a weight must be finite, and 0 or more");
  }
};

struct FindNodes {
  using Key = yoke::Text;
  using Value = double;
  using Reduce = yoke::Sum;

  YOKE_HD void map(Edge edge, auto& emit) const {
    const auto& [source, target, weight] = edge;
    emit(source, weight);
    emit(target, 0.0);
  }
};

struct NumberNodes {
  using Value = yoke::Tuple<yoke::Text, std::uint64_t, double>;

  YOKE_HD void map(Node node, auto& emit) const {
    emit(Value(get<0>(node), emit.position().index, get<1>(node)));
  }
};

struct GatherLinks {
  using Key = yoke::Text;
  using Value = Link;
  using Output = NamedLinks;

  /// An edge, with the number of its source and the weight that leaves there.
  YOKE_HD void map(yoke::Tuple<yoke::Text, yoke::Text, double, std::uint64_t, double> edge,
                   auto& emit) const {
    const auto& [source, target, weight, number, leaving] = edge;
    emit(target, Link{number, weight > 0 ? weight / leaving : 0});
    emit(source, Link{});  // so that a node to which nothing leads is there too
  }

  void reduce_group(yoke::Text node, yoke::Values<Link> links, auto& emit) const {
    std::vector<Link> kept;
    for (const Link link : links) {
      if (link.share > 0) kept.push_back(link);
    }
    emit(Output(node, {kept.data(), kept.size()}));
  }
};

struct ByName {
  static constexpr bool on_gpu = true;

  YOKE_HD yoke::Text operator()(const auto& named) const { return get<0>(named); }
};

inline Graph build_graph(const yoke::Cluster& cluster, const yoke::Dataset<Edge>& edges) {
  const auto nodes = cluster.sort(cluster.run(FindNodes{}, edges), ByName{});
  const auto numbered = cluster.join(edges, cluster.run(NumberNodes{}, nodes));
  return {nodes, cluster.sort(cluster.run(GatherLinks{}, numbered), ByName{})};
}
