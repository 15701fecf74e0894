// Code that only CPUs run, and so needs no YOKE_HD. nvcc must compile it with no warning.

#include <algorithm>
#include <cstdint>
#include <string>

#include <yoke/yoke.hpp>

using Number = std::uint64_t;

Number digits(Number number) { return std::to_string(number).size(); }

struct Compared {
  Number number;

  bool operator==(const Compared& other) const { return digits(number) == digits(other.number); }
  operator Number() const { return digits(number); }
};

struct Longest {
  static Number identity() { return digits(0); }
  static Number merge(Number left, Number right) { return std::max(digits(left), digits(right)); }
};

struct HostOnly {
  using Value = Number;
  using Reduce = Longest;

  static constexpr yoke::Needs needs() { return {.host_only = true}; }
  int key_count() const { return 1; }
  int row_width() const { return 1; }
  void map(Number item, auto& emit) const {
    const Compared element{item};
    emit.row(0).add(yoke::Span<Compared>(&element, 1));
  }
};

struct CpuBatches {
  using Value = Number;
  using Reduce = Longest;

  void map_batch(yoke::CpuBatch<Number>& batch, auto& emit) const { emit(digits(batch.size())); }
};

struct Finished : yoke::Max {
  static Number finish(Number state) { return digits(state); }
};

struct Preparing {
  using Prepared = Number;
  using Value = Number;
  using Reduce = Finished;

  void prepare(Number item, auto& emit) const { emit(digits(item)); }
  YOKE_HD void map(Number item, auto& emit) const { emit(item); }
};

struct Grouped {
  using Key = Number;
  using Value = Number;
  using Output = Number;

  YOKE_HD void map(Number item, auto& emit) const { emit(item, item); }
  void reduce_group(Key key, yoke::Values<Value>, auto& emit) const {
    using Pair = yoke::Tuple<Compared, int>;
    if (Pair({key}, 1) == Pair({1}, 1)) emit(digits(key));
  }
};

struct HostOnlyGrouped : Grouped {
  static constexpr yoke::Needs needs() { return {.host_only = true}; }
  void map(Number item, auto& emit) const { emit(digits(item), item); }
};

struct Decoding {
  using Prepared = Number;
  using Value = Number;

  void prepare(Number item, auto& emit) const { emit(digits(item)); }
  YOKE_HD void map(Number item, auto& emit) const { emit(item); }
};

struct HostOnlyLink {
  using Value = Number;

  static constexpr yoke::Needs needs() { return {.host_only = true}; }
  void map(Number item, auto& emit) const { emit(digits(item)); }
};

void run_all(const yoke::Cluster& cluster) {
  const auto items = yoke::range(1);
  cluster.run(HostOnly{}, items);
  cluster.run(CpuBatches{}, items);
  cluster.run(Preparing{}, items);
  cluster.run(Grouped{}, items);
  cluster.run(HostOnlyGrouped{}, items);
  cluster.run(yoke::chain(Decoding{}, HostOnly{}), items);
  cluster.run(yoke::chain(HostOnlyLink{}, Grouped{}), items);
  cluster.sort(items, [](Number item) { return digits(item); });
}
