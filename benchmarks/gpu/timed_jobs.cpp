// timed_jobs: times one of the GPU bundle's jobs inside the process, after a warm-up. It prints a
// line for each run, as timed::print_runs describes.

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "../../examples/mapreduce/lloyd.hpp"
#include "../common_jobs.hpp"
#include "../pipelines.hpp"
#include "timed_runs.hpp"

namespace timed {
namespace {

constexpr const char* usage =
    "usage: timed_jobs RUNS, and then sum FILE, cached-sum FILE, wordcount FILE, groupby FILE, "
    "kmeans FILE K PASSES, montecarlo MILLISECONDS, chain FILE, steps FILE, sort FILE, join ROWS "
    "or pagerank NODES PASSES";

/// Adds a file up as 64-bit integers, modulo 2^64.
struct AddUp {
  using Value = std::uint64_t;
  using Reduce = yoke::Sum;

  YOKE_HD void map(std::uint64_t number, auto& emit) const { emit(number); }
};

/// The job of the montecarlo example, with samples that repeat.
struct CountHits {
  using Value = std::uint64_t;
  using Reduce = yoke::Sum;

  /// A member and not a constant, or compilers would use narrower arithmetic than the example's.
  std::uint64_t period_mask = sample_period - 1;

  YOKE_HD void map(std::uint64_t sample, auto& emit) const {
    std::uint64_t bits = ((sample & period_mask) + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    bits ^= bits >> 31;
    const std::uint64_t x = bits >> 33;
    const std::uint64_t y = bits & 0x7fffffff;
    emit(x * x + y * y < std::uint64_t{1} << 62 ? 1 : 0);
  }
};

void time_sum(const yoke::Cluster& cluster, unsigned runs,
              const yoke::Dataset<std::uint64_t>& numbers) {
  print_runs(
      runs, numbers.size() * sizeof(std::uint64_t), [&] { return cluster.run(AddUp{}, numbers); },
      [](std::uint64_t sum) { return std::to_string(sum); });
}

void time_wordcount(const yoke::Cluster& cluster, unsigned runs, const std::string& path) {
  const auto words = yoke::words(path);
  print_runs(
      runs, words.size(), [&] { return cluster.run(WordCount{}, words); },
      [](const auto& counts) {
        WordDigest digest;
        for (const auto& [word, count] : counts.collect()) {
          digest.add({word.data(), word.size()}, count);
        }
        return digest.text();
      });
}

void time_groupby(const yoke::Cluster& cluster, unsigned runs, const std::string& path) {
  const auto rows = yoke::csv<yoke::Text, yoke::Maybe<double>>(path, {"customer", "price"});
  print_runs(
      runs, rows.size(), [&] { return cluster.run(GroupBy{}, rows); },
      [](const auto& groups) {
        std::multimap<std::string, std::array<double, 4>> sorted;
        for (const auto& [key, summary] : groups.collect()) {
          const auto& [count, sum, least, most] = summary;
          sorted.insert({{key.data(), key.size()}, {static_cast<double>(count), sum, least, most}});
        }
        std::string text;
        for (const auto& [key, numbers] : sorted) text += ' ' + key + list_numbers(numbers);
        return text;
      });
}

/// As in the baseline, each run reads the file in its first pass.
void time_kmeans(const yoke::Cluster& cluster, unsigned runs, const std::string& path,
                 std::uint32_t k, unsigned passes) {
  PointsOptions options;
  options.file = path;
  const yoke::NpyInfo info = yoke::npy_info(path);
  if (info.rows < k || info.columns == 0) too_few(options, info.rows, info.columns, k);
  print_runs(
      runs, info.rows * info.columns * sizeof(float),
      [&] {
        Centres<float> centres(options, cluster.cache(yoke::npy<float>(path)), info.columns, k);
        for (unsigned pass = 0; pass < passes; ++pass) {
          centres.update(centres.submit_pass(cluster).wait());
        }
        return centres.values();
      },
      list_numbers<std::vector<double>>);
}

/// Takes as many periods of samples as last about `seconds` on these devices. The answer is the
/// hits divided by the periods, and the remainder.
void time_montecarlo(const yoke::Cluster& cluster, unsigned runs, double seconds) {
  std::uint64_t periods = 1;
  const auto count_hits = [&] {
    return cluster.run(CountHits{}, yoke::range(periods * sample_period));
  };
  count_hits();  // Loads the kernel.
  // Twice in a row, so that one stall cannot pass for a slow device and leave the runs too short.
  for (int long_enough = 0; long_enough < 2;) {
    const Stopwatch stopwatch;
    count_hits();
    const double growth = std::clamp(seconds / stopwatch.seconds(), 1.0, 16.0);
    long_enough = growth < 2 ? long_enough + 1 : 0;
    periods = static_cast<std::uint64_t>(static_cast<double>(periods) * growth);
  }
  print_runs(runs, periods * sample_period, count_hits, [&](std::uint64_t hits) {
    return std::to_string(hits / periods) + ' ' + std::to_string(hits % periods);
  });
}

void time_transforms(const yoke::Cluster& cluster, unsigned runs, const std::string& path,
                     decltype(&pipelines::sum_in_chain) add_up) {
  const auto numbers = yoke::records<std::uint64_t>(path);
  print_runs(
      runs, numbers.size() * sizeof(std::uint64_t), [&] { return add_up(cluster, numbers); },
      [](std::uint64_t sum) { return std::to_string(sum); });
}

void time_sort(const yoke::Cluster& cluster, unsigned runs, const std::string& path) {
  const auto records = yoke::records<pipelines::Record>(path);
  print_runs(
      runs, records.size() * sizeof(pipelines::Record),
      [&] { return pipelines::sort_records(cluster, records); },
      [&](const auto& sorted) { return std::to_string(pipelines::digest_of(cluster, sorted)); });
}

void time_join(const yoke::Cluster& cluster, unsigned runs, std::uint64_t rows) {
  const pipelines::KeyedRows left = pipelines::make_left_side(cluster, rows);
  pipelines::KeyedRows right = pipelines::make_right_side(cluster, rows);
  print_runs(
      runs, rows, [&] { return cluster.join(left, right); },
      [&](const pipelines::JoinedRows& joined) {
        // The next run must not find this one's table.
        right = pipelines::make_right_side(cluster, rows);
        return std::to_string(joined.size()) + ' ' +
               std::to_string(pipelines::digest_of(cluster, joined));
      });
}

void time_pagerank(const yoke::Cluster& cluster, unsigned runs, std::uint64_t nodes,
                   unsigned passes) {
  pipelines::PageRank pagerank(cluster, nodes);
  print_runs(
      runs, nodes * passes,
      [&] {
        pagerank.start_over();
        std::array change{0.0};
        for (unsigned pass = 0; pass < passes; ++pass) change[0] = pagerank.run_pass();
        return change;
      },
      list_numbers<std::array<double, 1>>);
}

void time_job(const yoke::Cluster& cluster) {
  const std::vector<std::string>& args = cluster.args();
  const auto is_job = [&](std::string_view name, std::size_t arguments) {
    return args.size() == 2 + arguments && args[1] == name;
  };
  const auto count_at = [&](std::size_t index) {
    const unsigned count = parse_count<unsigned>(args[index]).value_or(0);
    if (count > 0) return count;
    throw yoke::InputError("'" + args[index] + "' is not a whole number above 0; " + usage);
  };
  if (is_job("sum", 1)) {
    time_sum(cluster, count_at(0), yoke::records<std::uint64_t>(args[2]));
  } else if (is_job("cached-sum", 1)) {
    time_sum(cluster, count_at(0), cluster.cache(yoke::records<std::uint64_t>(args[2])));
  } else if (is_job("wordcount", 1)) {
    time_wordcount(cluster, count_at(0), args[2]);
  } else if (is_job("groupby", 1)) {
    time_groupby(cluster, count_at(0), args[2]);
  } else if (is_job("kmeans", 3)) {
    time_kmeans(cluster, count_at(0), args[2], count_at(3), count_at(4));
  } else if (is_job("montecarlo", 1)) {
    time_montecarlo(cluster, count_at(0), count_at(2) / 1e3);
  } else if (is_job("chain", 1)) {
    time_transforms(cluster, count_at(0), args[2], pipelines::sum_in_chain);
  } else if (is_job("steps", 1)) {
    time_transforms(cluster, count_at(0), args[2], pipelines::sum_in_steps);
  } else if (is_job("sort", 1)) {
    time_sort(cluster, count_at(0), args[2]);
  } else if (is_job("join", 1)) {
    time_join(cluster, count_at(0), count_at(2));
  } else if (is_job("pagerank", 2)) {
    time_pagerank(cluster, count_at(0), count_at(2), count_at(3));
  } else {
    throw yoke::InputError(usage);
  }
}

}  // namespace
}  // namespace timed

int main(int argc, char** argv) { return yoke::main(argc, argv, timed::time_job); }
