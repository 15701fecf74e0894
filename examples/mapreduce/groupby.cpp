// groupby FILE... --key COLUMN --value COLUMN: prints CSV "key,count,sum,min,max", sorted by the
// keys' bytes.

#include <cstdint>

#include <yoke/yoke.hpp>

#include "failed_items.hpp"
#include "options.hpp"

namespace {

struct GroupBy {
  using Key = yoke::Text;
  using Value = yoke::Tuple<std::uint64_t, double, double, double>;
  using Reduce = yoke::Tuple<yoke::Sum, yoke::Sum, yoke::Min, yoke::Max>;

  YOKE_HD void map(yoke::Tuple<yoke::Text, yoke::Maybe<double>> row, auto& emit) const {
    const auto& [key, value] = row;
    if (value) emit(key, Value(1, *value, *value, *value));
  }
};

struct ByKey {
  yoke::Text operator()(const yoke::Tuple<yoke::Text, GroupBy::Value>& group) const {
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
    cluster.write(cluster.sort(cluster.run(GroupBy{}, rows), ByKey{}), options->output,
                  yoke::CsvFormat{.header = {"key", "count", "sum", "min", "max"}});
    print_failed_items(cluster);
  });
}
