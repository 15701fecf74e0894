// groupby FILE... --key COLUMN --value COLUMN [--exact]: prints CSV "key,count,sum,min,max",
// sorted by the keys' bytes.

#include <cmath>
#include <iostream>
#include <optional>

#include <yoke/yoke.hpp>

#include "failed_items.hpp"
#include "group_by.hpp"
#include "group_integers.hpp"
#include "options.hpp"
#include "read_table.hpp"

namespace {

using Group = yoke::Tuple<yoke::Text, Summary>;

struct ByKey {
  static constexpr bool on_gpu = true;
  YOKE_HD yoke::Text operator()(const Group& group) const { return get<0>(group); }
};

struct CheckGroups {
  using Value = Group;
  /// The counter of groups whose values may be integers that were rounded, or whose sum was.
  static constexpr int maybe_rounded = 0;

  YOKE_HD void map(Group group, auto& emit) const {
    const auto [count, sum, least, most] = get<1>(group);
    // Min and Max pass over NaN, so they have seen nothing where all values are that.
    if (least > most) return emit(Group(get<0>(group), Summary(count, sum, sum, sum)));
    const double size = std::fmax(std::fabs(least), std::fabs(most));
    const bool are_whole = least == std::trunc(least) && most == std::trunc(most);
    if (are_whole && size <= 0x1p64 && size * static_cast<double>(count) >= 0x1p53)
      emit.count(maybe_rounded);
    emit(group);
  }
};

/// Nothing unless all values are integers.
std::optional<yoke::Dataset<SpellIntegers::Value>> group_integers(const yoke::Cluster& cluster,
                                                                  const GroupbyOptions& options) {
  const auto job =
      cluster.submit(GroupIntegers{},
                     read_table<yoke::Text, yoke::Maybe<double>, yoke::Text>(
                         options.paths, {options.key, options.value, options.value}, options.csv));
  if (job.counter(GroupIntegers::other_values) == 0)
    return cluster.sort(cluster.run(SpellIntegers{}, job.wait()),
                        [](const auto& row) { return get<0>(row); });
  std::cerr << "groupby: not all values are plain integers, so those past 2^53 are rounded\n";
  return std::nullopt;
}

}  // namespace

int main(int argc, char** argv) {
  return yoke::main(argc, argv, [](yoke::Cluster& cluster) {
    const auto options = parse_groupby_options(cluster.args());
    if (!options) return;
    const auto rows = read_table<yoke::Text, yoke::Maybe<double>>(
        options->paths, {options->key, options->value}, options->csv);
    const auto groups =
        cluster.submit(CheckGroups{}, options->exact ? cluster.run(GroupBy<yoke::ExactSum>{}, rows)
                                                     : cluster.run(GroupBy<yoke::Sum>{}, rows));
    print_failed_items(cluster);
    const yoke::CsvFormat format{.header = {"key", "count", "sum", "min", "max"}};
    if (groups.counter(CheckGroups::maybe_rounded) > 0) {
      if (const auto exact = group_integers(cluster, *options))
        return cluster.write(*exact, options->output, format);
    }
    cluster.write(cluster.sort(groups.wait(), ByKey{}), options->output, format);
  });
}
