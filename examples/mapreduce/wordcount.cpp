// wordcount PATH...: prints "word<TAB>count", by falling count and then by bytes.

#include <cstdint>
#include <iostream>
#include <string>
#include <vector>

#include <yoke/yoke.hpp>

struct WordCount {
  using Key = yoke::Text;
  using Value = std::uint64_t;
  using Reduce = yoke::Sum;

  YOKE_HD void map(yoke::Text word, auto& emit) const { emit(word, 1); }
};

struct ByFallingCount {
  auto operator()(const yoke::Tuple<yoke::Text, std::uint64_t>& entry) const {
    const auto& [word, count] = entry;
    return yoke::Tuple{yoke::Descending{count}, word};
  }
};

int main(int argc, char** argv) {
  return yoke::main(argc, argv, [](yoke::Cluster& cluster) {
    constexpr const char* usage = "usage: wordcount PATH...";
    std::vector<std::string> paths = cluster.args();
    if (paths.size() == 1 && (paths[0] == "--help" || paths[0] == "-h")) {
      std::cout << usage << '\n';
      return;
    }
    if (!paths.empty() && paths[0] == "--") paths.erase(paths.begin());
    if (paths.empty()) throw yoke::InputError(usage);

    const auto sorted =
        cluster.sort(cluster.run(WordCount{}, yoke::words(paths)), ByFallingCount{});
    cluster.write(sorted, "-", yoke::TextFormat{});
  });
}
