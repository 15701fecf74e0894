// wordcount PATH...: prints "word<TAB>count", by falling count and then by bytes.

#include <cstdint>
#include <string>

#include <yoke/yoke.hpp>

#include "plain_args.hpp"

struct WordCount {
  using Key = yoke::Text;
  using Value = std::uint64_t;
  using Reduce = yoke::Sum;

  YOKE_HD void map(yoke::Text word, auto& emit) const { emit(word, 1); }
};

struct ByFallingCount {
  static constexpr bool on_gpu = true;

  YOKE_HD auto operator()(const yoke::Tuple<yoke::Text, std::uint64_t>& entry) const {
    const auto& [word, count] = entry;
    return yoke::Tuple{yoke::Descending{count}, word};
  }
};

int main(int argc, char** argv) {
  return yoke::main(argc, argv, [](yoke::Cluster& cluster) {
    const std::string usage = "usage: wordcount PATH... [--output FILE]";
    const auto args = parse_plain_args(cluster.args(), usage);
    if (!args) return;
    if (args->operands.empty()) throw yoke::InputError(usage);

    const auto sorted =
        cluster.sort(cluster.run(WordCount{}, yoke::words(args->operands)), ByFallingCount{});
    cluster.write(sorted, args->output.value_or("-"), yoke::TextFormat{});
  });
}
