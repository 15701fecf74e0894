// collatz LIMIT: the most Collatz steps that a number from 1 to LIMIT needs to reach 1.

#include <cstdint>
#include <iostream>
#include <string>

#include <yoke/yoke.hpp>

struct MostSteps {
  using Value = std::uint32_t;
  using Reduce = yoke::Max;

  YOKE_HD void map(std::uint64_t number, auto& emit) const {
    std::uint32_t steps = 0;
    for (; number > 1; ++steps) number = number % 2 == 0 ? number / 2 : 3 * number + 1;
    emit(steps);
  }
};

int main(int argc, char** argv) {
  return yoke::main(argc, argv, [](yoke::Cluster& cluster) {
    const auto& args = cluster.args();
    // Ten digits keep every step within 64 bits.
    if (args.size() != 1 || args[0].empty() || args[0].size() > 10 ||
        args[0].find_first_not_of("0123456789") != std::string::npos)
      throw yoke::InputError("usage: collatz LIMIT, a number of up to ten digits");
    const auto numbers = yoke::range(1, std::stoull(args[0]) + 1);
    std::cout << cluster.run(MostSteps{}, numbers) << '\n';
  });
}
