// logistic INPUT OUTPUT: fits a logistic regression of the CSV column `label` on `x` and `y`,
// prints its weights, and writes the rows that it gets wrong.

#include <cmath>
#include <cstdint>
#include <iostream>
#include <vector>

#include <yoke/yoke.hpp>

using Row = yoke::Tuple<double, double, int>;  // x, y, and a label of 0 or 1

YOKE_HD double chance_of_one(double x, double y, yoke::Span<double> weights) {
  return 1 / (1 + exp(-(weights[0] + weights[1] * x + weights[2] * y)));
}

struct Gradient {
  using Value = yoke::Tuple<double, double, double, std::uint64_t>;  // three slopes, and a count
  using Reduce = yoke::Sum;

  YOKE_HD void map(Row row, auto& emit, yoke::Span<double> weights) const {
    const auto [x, y, label] = row;
    if (label != 0 && label != 1) return emit.fail(1);
    const double error = chance_of_one(x, y, weights) - label;
    emit(Value(error, error * x, error * y, 1));
  }
};

struct Mistakes {
  using Value = Row;

  YOKE_HD void map(Row row, auto& emit, yoke::Span<double> weights) const {
    const auto [x, y, label] = row;
    if ((chance_of_one(x, y, weights) > 0.5) != (label == 1)) emit(row);
  }
};

int main(int argc, char** argv) {
  return yoke::main(argc, argv, [](yoke::Cluster& cluster) {
    const auto& args = cluster.args();
    if (args.size() != 2) throw yoke::InputError("usage: logistic INPUT OUTPUT");

    const auto rows = cluster.cache(yoke::csv<double, double, int>(args[0], {"x", "y", "label"}));
    std::vector<double> weights(3);
    for (int pass = 0; pass < 100; ++pass) {
      const auto [by_one, by_x, by_y, count] = cluster.run(Gradient{}, rows, weights);
      if (count == 0) throw yoke::InputError("'" + args[0] + "' has no rows");
      const double step = 2 / static_cast<double>(count);
      weights = {weights[0] - step * by_one, weights[1] - step * by_x, weights[2] - step * by_y};
    }

    const auto mistakes = cluster.run(Mistakes{}, rows, weights);
    cluster.write(mistakes, args[1], yoke::CsvFormat{.header = {"x", "y", "label"}});
    std::cout << "weights " << weights[0] << ' ' << weights[1] << ' ' << weights[2] << '\n';
    std::cout << mistakes.size() << " mistakes\n";
  });
}
