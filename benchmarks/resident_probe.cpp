// resident_probe CASE COUNT: runs one of the pipelines on one stand-in GPU, for benchmarks/feeding.
// After a warm-up, it prints what a run sent over the link and cost the host, as NAME=VALUE.

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <ctime>
#include <functional>
#include <iostream>
#include <string>
#include <vector>

#include <cuda_on_host/control.hpp>

#include "gpu/timed_runs.hpp"
#include "pipelines.hpp"

namespace {

double cpu_seconds(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

std::atomic<double> reading_seconds = 0;

/// Each starts with random bytes. It keeps the time of its reads, which is no cost of yoke's.
template <class T>
struct RandomItems {
  using Item = T;

  std::uint64_t count;

  std::uint64_t size() const { return count; }
  void read(std::uint64_t begin, std::uint64_t end, yoke::ItemWriter<T>& out) const {
    T* const items = out.extend(end - begin);
    const double start = cpu_seconds(CLOCK_THREAD_CPUTIME_ID);
    for (std::uint64_t index = begin; index < end; ++index) {
      yoke::Random random(1, index);
      const std::array words{random.bits(), random.bits()};
      T& item = items[index - begin] = {};
      std::memcpy(&item, words.data(), std::min(sizeof item, sizeof words));
    }
    reading_seconds += cpu_seconds(CLOCK_THREAD_CPUTIME_ID) - start;
  }
};

struct Costs {
  std::uint64_t link_bytes;
  std::uint64_t calls;
  double host_seconds;

  static Costs so_far() {
    const cuda_on_host::Counters counters = cuda_on_host::counters();
    return {counters.bytes_uploaded + counters.bytes_downloaded,
            counters.launches + counters.uploads + counters.downloads,
            cpu_seconds(CLOCK_PROCESS_CPUTIME_ID) - counters.cpu_seconds - reading_seconds};
  }
};

/// `prepare` is not measured.
void measure(const std::function<void()>& work, const std::function<void()>& prepare = [] {}) {
  prepare();
  work();
  prepare();
  const Costs before = Costs::so_far();
  work();
  const Costs after = Costs::so_far();
  std::cout << "link_bytes=" << after.link_bytes - before.link_bytes
            << " calls=" << after.calls - before.calls
            << " host_seconds=" << after.host_seconds - before.host_seconds << '\n';
}

void run_case(const yoke::Cluster& cluster) {
  using namespace pipelines;
  const std::vector<std::string>& args = cluster.args();
  const std::string name = args.size() == 2 ? args[0] : "";
  const auto count = name.empty() ? 0 : timed::parse_count<std::uint64_t>(args[1]).value_or(0);
  if (name == "chain" || name == "steps") {
    const auto numbers = yoke::dataset(RandomItems<std::uint64_t>{count});
    measure([&] { (name == "chain" ? sum_in_chain : sum_in_steps)(cluster, numbers); });
  } else if (name == "pagerank") {
    PageRank pagerank(cluster, count);
    measure([&] { pagerank.run_pass(); });
  } else if (name == "join") {
    const KeyedRows left = make_left_side(cluster, count);
    KeyedRows right = left;
    measure([&] { cluster.join(left, right); }, [&] { right = make_right_side(cluster, count); });
  } else if (name == "sort") {
    measure([&] { sort_records(cluster, yoke::dataset(RandomItems<Record>{count})); });
  } else {
    throw yoke::InputError("usage: resident_probe chain|steps|pagerank|join|sort COUNT");
  }
}

}  // namespace

int main(int argc, char** argv) {
  cuda_on_host::reset({.memory_bytes = std::size_t{8} << 30, .counts_cpu_time = true});
  return yoke::main(argc, argv, run_case);
}
