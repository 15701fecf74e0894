// A job that prints in three ways for each of its 12 items.

#include <cstdint>
#include <cstdio>
#include <iostream>
#include <string>

#include <yoke/yoke.hpp>

namespace {

struct Talk {
  using Value = std::uint64_t;
  using Reduce = yoke::Sum;

  void map(std::uint64_t item, auto& emit) const {
    const std::string number = std::to_string(item);
    std::printf("printf %s\n", number.c_str());
    std::cout << "cout " << number << '\n';
    std::cerr << "cerr " << number << '\n';
    emit(item);
  }
};

}  // namespace

int main(int argc, char** argv) {
  return yoke::main(argc, argv, [](yoke::Cluster& cluster) {
    const std::uint64_t total = cluster.run(Talk{}, yoke::range(12));
    std::cout << "total " << total << '\n';
  });
}
