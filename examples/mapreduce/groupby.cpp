// groupby FILE... --key COLUMN --value COLUMN [--exact]: prints CSV "key,count,sum,min,max",
// sorted by the keys' bytes.

#include <cstdint>
#include <type_traits>

#include <yoke/yoke.hpp>

#include "failed_items.hpp"
#include "options.hpp"

namespace {

using Summary = yoke::Tuple<std::uint64_t, double, double, double>;

template <class Adder>
struct GroupBy {
  using Key = yoke::Text;
  using Value = Summary;
  using Reduce = yoke::Tuple<yoke::Sum, Adder, yoke::Min, yoke::Max>;

  YOKE_HD void map(yoke::Tuple<yoke::Text, yoke::Maybe<double>> row, auto& emit) const {
    const auto& [key, value] = row;
    if (!value) return;
    // Adding 0 turns -0 into 0. Of the two, Min and Max would keep whichever came first.
    const double number = std::is_same_v<Adder, yoke::ExactSum> ? *value + 0.0 : *value;
    emit(key, Value(1, number, number, number));
  }
};

struct ByKey {
  yoke::Text operator()(const yoke::Tuple<yoke::Text, Summary>& group) const {
    return get<0>(group);
  }
};

}  // namespace

int main(int argc, char** argv) {
  return yoke::main(argc, argv, [](yoke::Cluster& cluster) {
    const auto options = parse_groupby_options(cluster.args());
    if (!options) return;
    const auto rows = yoke::csv<yoke::Text, yoke::Maybe<double>>(
        options->paths, {options->key, options->value}, options->csv);
    const auto group = [&] {
      return options->exact ? cluster.run(GroupBy<yoke::ExactSum>{}, rows)
                            : cluster.run(GroupBy<yoke::Sum>{}, rows);
    };
    cluster.write(cluster.sort(group(), ByKey{}), options->output,
                  yoke::CsvFormat{.header = {"key", "count", "sum", "min", "max"}});
    print_failed_items(cluster);
  });
}
