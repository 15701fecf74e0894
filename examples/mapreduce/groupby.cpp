// groupby FILE... --key COLUMN --value COLUMN [--exact]: prints CSV "key,count,sum,min,max",
// sorted by the keys' bytes.

#include <yoke/yoke.hpp>

#include "failed_items.hpp"
#include "group_by.hpp"
#include "options.hpp"

namespace {

struct ByKey {
  static constexpr bool on_gpu = true;

  YOKE_HD yoke::Text operator()(const yoke::Tuple<yoke::Text, Summary>& group) const {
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
