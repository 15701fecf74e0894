// kmeans FILE --k K --iterations N [--columns A,B] [--exact]: Lloyd's algorithm in double
// precision, from the first K rows of a .npy or CSV file.

#include <cstdint>
#include <cstdio>
#include <vector>

#include <yoke/yoke.hpp>

#include "lloyd.hpp"

namespace {

template <class Real>
void cluster_points(const yoke::Cluster& cluster, const KmeansOptions& options,
                    const yoke::Dataset<yoke::Span<Real>>& points, std::size_t columns) {
  Centres<Real> centres(options, points, columns, options.k);
  for (std::uint32_t pass = 0; pass < options.iterations; ++pass) {
    centres.update(options.exact ? centres.template submit_pass<yoke::ExactSum>(cluster).wait()
                                 : centres.submit_pass(cluster).wait());
  }
  const std::vector<double>& values = centres.values();
  for (std::size_t i = 0; i < values.size(); ++i) {
    std::printf("%.9g%c", values[i], (i + 1) % columns == 0 ? '\n' : ',');
  }
}

}  // namespace

int main(int argc, char** argv) {
  return yoke::main(argc, argv, [](yoke::Cluster& cluster) {
    auto options = parse_kmeans_options(cluster.args());
    if (!options) return;
    with_points(cluster, *options, options->k, [&](const auto& points, std::size_t columns) {
      cluster_points(cluster, *options, points, columns);
    });
  });
}
