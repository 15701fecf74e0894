// simple_kmeans POINTS.npy K PASSES OUTPUT: k-means with a plain `map`, from the first K rows.

#include <yoke/yoke.hpp>

struct AddToNearest {
  using Value = double;
  using Reduce = yoke::Sum;
  std::size_t k, columns;

  std::size_t key_count() const { return k; }
  std::size_t row_width() const { return columns + 1; }
  YOKE_HD void map(yoke::Span<float> point, auto& emit, yoke::IndexedRows centres) const {
    const auto sums = emit.row(yoke::nearest(point, centres));
    sums.add(point);
    sums.add(columns, 1);
  }
};

int main(int argc, char** argv) {
  return yoke::main(argc, argv, [](yoke::Cluster& cluster) {
    const auto& args = cluster.args();
    if (args.size() != 4) throw yoke::InputError("usage: simple_kmeans POINTS.npy K PASSES OUTPUT");
    const auto points = cluster.cache(yoke::npy<float>(args[0]));
    const std::size_t k = std::stoul(args[1]), n = yoke::npy_info(args[0]).columns;
    if (k == 0 || k > points.size()) throw yoke::InputError("K is from 1 to the number of rows");
    std::vector<double> centres;
    for (const auto point : points.collect()) {
      if (centres.size() == k * n) break;
      centres.insert(centres.end(), point.begin(), point.end());
    }
    for (int passes = std::stoi(args[2]); passes > 0; --passes) {
      const auto sums = cluster.run(AddToNearest{k, n}, points, yoke::index_rows(centres, n));
      for (std::size_t first = 0; const auto sum : sums.collect()) {
        for (std::size_t i = 0; i < n && sum[n] > 0; ++i) centres[first + i] = sum[i] / sum[n];
        first += n;
      }
    }
    cluster.write(centres, args[3], yoke::TextFormat{});
  });
}
