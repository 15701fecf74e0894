// sweep FILE --k 2-8,16 --iterations N [--columns A,B]: k-means for many values of k at once, over
// one cached copy of the points. Prints each k with its inertia.

#include <cstdint>
#include <iomanip>
#include <sstream>
#include <string>
#include <vector>

#include <yoke/yoke.hpp>

#include "lloyd.hpp"
#include "write_text.hpp"

namespace {

/// The sum of the squared distances from each point to its nearest centre.
template <class Real>
struct Inertia {
  using Value = double;
  using Reduce = yoke::Sum;

  YOKE_HD void map(yoke::Span<Real> point, auto& emit, yoke::IndexedRows centres) const {
    emit(yoke::squared_distance(point, centres[yoke::nearest(point, centres)]));
  }
};

template <class Real>
void sweep(const yoke::Cluster& whole, const SweepOptions& options,
           const yoke::Dataset<yoke::Span<Real>>& points, std::size_t columns) {
  std::vector<Centres<Real>> sweeps;
  sweeps.reserve(options.ks.size());
  for (const std::uint32_t k : options.ks) sweeps.emplace_back(options, points, columns, k);
  const auto cluster_for = [&](const Centres<Real>& centres) {
    // With a share of memory each, short passes run side by side.
    const std::uint64_t bytes = (std::uint64_t{256} << 20) + 64 * centres.values().size();
    return whole.with({.name = "k=" + std::to_string(centres.k()), .device_memory_bytes = bytes});
  };

  std::vector<yoke::JobHandle<yoke::Dataset<yoke::Span<double>>>> passes;
  for (std::uint32_t pass = 0; pass < options.iterations; ++pass) {
    for (std::size_t i = 0; i < sweeps.size(); ++i) {
      if (pass == 0) {
        passes.push_back(sweeps[i].submit_pass(cluster_for(sweeps[i])));
        // One pass by itself spreads the points over the devices, and the others find them there.
        if (i == 0) passes.front().wait();
        continue;
      }
      sweeps[i].update(passes[i].wait());
      passes[i] = sweeps[i].submit_pass(cluster_for(sweeps[i]));
    }
  }

  std::vector<yoke::JobHandle<double>> inertias;
  for (std::size_t i = 0; i < sweeps.size(); ++i) {
    if (!passes.empty()) sweeps[i].update(passes[i].wait());
    inertias.push_back(
        cluster_for(sweeps[i])
            .with({.name = "Inertia"})
            .submit(Inertia<Real>{}, points, yoke::index_rows(sweeps[i].values(), columns)));
  }
  std::ostringstream lines;
  lines << std::setprecision(9) << "k,inertia\n";
  for (std::size_t i = 0; i < sweeps.size(); ++i)
    lines << sweeps[i].k() << ',' << inertias[i].wait() << '\n';
  write_text(whole, lines.str(), options.output);
}

}  // namespace

int main(int argc, char** argv) {
  return yoke::main(argc, argv, [](yoke::Cluster& cluster) {
    auto options = parse_sweep_options(cluster.args());
    if (!options) return;
    with_points(cluster, *options, options->ks.back(),
                [&](const auto& points, std::size_t columns) {
                  sweep(cluster, *options, points, columns);
                });
  });
}
