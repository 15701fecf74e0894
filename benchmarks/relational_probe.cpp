// relational_probe WORK KEYS RUNS LEFT.npy [RIGHT.npy]: yoke's side of benchmarks/relational.
//
// WORK is join, group, reduce_group or sort, and KEYS is integer or text. Each file has rows of a
// key and a value. Prints the result's rows and checksum, and then the seconds of each run.

#include <chrono>
#include <cstdint>
#include <iostream>
#include <string>
#include <type_traits>
#include <vector>

#include <yoke/yoke.hpp>

namespace {

using Number = std::int64_t;
template <class Key>
using Row = yoke::Tuple<Key, Number>;

template <class Key>
struct MakeRow {
  using Value = Row<Key>;

  void map(yoke::Span<Number> row, auto& emit) const {
    if constexpr (std::is_same_v<Key, yoke::Text>) {
      emit({'k' + std::to_string(row[0]), row[1]});
    } else {
      emit({row[0], row[1]});
    }
  }
};

template <class K>
struct SumByKey {
  using Key = K;
  using Value = Number;
  using Reduce = yoke::Sum;

  void map(Row<Key> row, auto& emit) const { emit(get<0>(row), get<1>(row)); }
};

template <class K>
struct LastByKey {
  using Key = K;
  using Value = Number;
  using Output = Row<Key>;

  void map(Row<Key> row, auto& emit) const { emit(get<0>(row), get<1>(row)); }
  void reduce_group(Key key, yoke::Values<Number> values, auto& emit) const {
    Number last = 0;
    for (const Number value : values) last = value;
    emit({key, last});
  }
};

/// `start` makes a run's input and returns the work to time. `term(row, index)` is summed.
void time_runs(int runs, auto start, auto term) {
  for (int run = 0; run <= runs; ++run) {
    const auto work = start();
    const auto begin = std::chrono::steady_clock::now();
    const auto result = work();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - begin;
    if (run > 0) {
      std::cout << taken.count() << '\n';
      continue;
    }
    Number checksum = 0;
    for (Number index = 0; const auto row : result.collect()) checksum += term(row, index++);
    std::cout << result.size() << ' ' << checksum << '\n';
  }
}

template <class Key>
void time_work(const yoke::Cluster& cluster, const std::vector<std::string>& args) {
  const int runs = std::stoi(args.at(2));
  const auto load = [&](std::size_t arg) {
    return cluster.run(MakeRow<Key>{}, yoke::npy<Number>(args.at(arg)));
  };
  const auto left = load(3);
  const auto square = [](Row<Key> row, Number) { return get<1>(row) * get<1>(row); };
  if (args[0] == "join") {
    // A new dataset for each run, so that no table is there yet.
    time_runs(
        runs, [&] { return [&, right = load(4)] { return cluster.join(left, right); }; },
        [](auto row, Number) { return get<1>(row) * get<2>(row); });
  } else if (args[0] == "group") {
    time_runs(runs, [&] { return [&] { return cluster.run(SumByKey<Key>{}, left); }; }, square);
  } else if (args[0] == "reduce_group") {
    time_runs(runs, [&] { return [&] { return cluster.run(LastByKey<Key>{}, left); }; }, square);
  } else {
    const auto sort = [&] { return cluster.sort(left, [](Row<Key> row) { return get<0>(row); }); };
    time_runs(
        runs, [&] { return sort; },
        [](Row<Key> row, Number index) { return get<1>(row) * (index % 1000); });
  }
}

}  // namespace

int main(int argc, char** argv) {
  return yoke::main(argc, argv, [](yoke::Cluster& cluster) {
    cluster.args().at(1) == "text" ? time_work<yoke::Text>(cluster, cluster.args())
                                   : time_work<Number>(cluster, cluster.args());
  });
}
