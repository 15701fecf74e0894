// faulty WAY: a program that goes wrong in the way named.

#include <chrono>
#include <csignal>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <thread>

#include <yoke/yoke.hpp>

namespace {

enum class Way : std::uint8_t { throws, throws_beside_a_stuck_map };

/// With two items, `equal` gives the second to the last rank.
struct Faulty {
  using Value = int;
  using Reduce = yoke::Sum;

  Way way;

  void map(std::uint64_t item, auto&) const {
    if (item == 1) throw std::runtime_error("the job gave up");
    if (way == Way::throws_beside_a_stuck_map) std::this_thread::sleep_for(std::chrono::hours(1));
  }
};

}  // namespace

int main(int argc, char** argv) {
  return yoke::main(argc, argv, [](yoke::Cluster& cluster) {
    const std::string way = cluster.args().at(0);
    if (way == "driver") throw std::logic_error("the driver gave up");
    if (way == "returns") return 7;
    if (way == "crashes") std::raise(SIGKILL);
    return cluster.run(Faulty{way == "stuck" ? Way::throws_beside_a_stuck_map : Way::throws},
                       yoke::range(2));
  });
}
