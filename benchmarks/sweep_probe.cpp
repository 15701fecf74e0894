// sweep_probe plain|hinted|blocking SECONDS...: the program that benchmarks/sweeps.py measures.
// Each item sleeps for its seconds, so a few cores can stand for many threads.

#include <chrono>
#include <cstdint>
#include <string>
#include <thread>
#include <vector>

#include <yoke/yoke.hpp>

namespace {

struct Sleep {
  using Value = double;

  bool is_blocking = false;

  yoke::Needs needs() const { return {.blocking = is_blocking, .host_only = true}; }
  static void map(double seconds, auto& emit) {
    std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
    emit(seconds);
  }
};

void drive(const yoke::Cluster& cluster) {
  const std::vector<std::string>& args = cluster.args();
  if (args.empty()) throw yoke::InputError("usage: sweep_probe plain|hinted|blocking SECONDS...");
  std::vector<double> items;
  for (std::size_t i = 1; i < args.size(); ++i) items.push_back(std::stod(args[i]));
  yoke::JobOptions options;
  if (args[0] == "hinted") options.item_cost = [&](std::uint64_t item) { return items[item]; };
  std::vector<double> slept;
  for (const double seconds :
       cluster.with(options).run(Sleep{args[0] == "blocking"}, items).collect())
    slept.push_back(seconds);
  if (slept != items) throw yoke::Error("the result is wrong");
}

}  // namespace

int main(int argc, char** argv) { return yoke::main(argc, argv, drive); }
