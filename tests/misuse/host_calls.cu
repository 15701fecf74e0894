// Code that a kernel would call, and that lacks YOKE_HD. nvcc must name each such function, and
// test_host_calls.py lists them. With -DMENDED they all have it, and the file compiles.

#include <cstdint>

#include <yoke/yoke.hpp>

#ifdef MENDED
#define FORGOTTEN YOKE_HD
#else
#define FORGOTTEN
#endif

using Number = std::uint64_t;

struct PlainMap {
  using Value = Number;
  using Reduce = yoke::Sum;

  FORGOTTEN void map(Number item, auto& emit) const { emit(item); }
};

struct GroupMap {
  using Key = Number;
  using Value = Number;
  using Output = Number;

  FORGOTTEN void map(Number item, auto& emit) const { emit(item, item); }
  void reduce_group(Key key, yoke::Values<Value>, auto& emit) const { emit(key); }
};

struct FirstLink {
  using Value = Number;

  FORGOTTEN void map(Number item, auto& emit) const { emit(item); }
};

struct LastLink {
  using Value = Number;

  FORGOTTEN void map(Number item, auto& emit) const { emit(item); }
};

struct Mean {
  struct State {
    Number sum;
    Number count;
  };

  FORGOTTEN static State identity() { return {0, 0}; }
  FORGOTTEN static State add(State state, Number value) {
    return {state.sum + value, state.count + 1};
  }
  FORGOTTEN static void merge(State& into, const State& from) {
    into = {into.sum + from.sum, into.count + from.count};
  }
};

struct Added {
  Number number;

  FORGOTTEN void operator+=(const Added& other) { number += other.number; }
};

struct Ranked {
  Number number;

  FORGOTTEN bool operator<(const Ranked& other) const { return number < other.number; }
};

struct Best : yoke::TopK<Ranked, 2> {};

struct Fields {
  using Value = yoke::Tuple<Number, yoke::Tuple<Number, Added>, Ranked>;
  using Reduce = yoke::Tuple<Mean, yoke::Sum, Best>;

  YOKE_HD void map(Number item, auto& emit) const { emit({item, {item, {item}}, {item}}); }
};

struct Converted {
  Number number;

  FORGOTTEN operator Number() const { return number; }
};

struct Compared {
  Number number;

  FORGOTTEN bool operator==(const Compared& other) const { return number == other.number; }
};

FORGOTTEN Number on_one_branch(Number item) { return item + 1; }

struct DeepCalls {
  using Value = Number;
  using Reduce = yoke::Sum;

  int key_count() const { return 1; }
  int row_width() const { return 1; }
  YOKE_HD void map(Number item, auto& emit) const {
    const Converted converted{item == 77 ? on_one_branch(item) : item};
    const yoke::Tuple<Compared, yoke::Text> pair({item}, "a");
    if (pair == decltype(pair)({1}, "a")) emit.row(0).add(yoke::Span<Converted>(&converted, 1));
  }
};

FORGOTTEN Number in_a_layer(Number element) { return element + 1; }
YOKE_HD Number tile_element(Number element) { return in_a_layer(element); }
__global__ void fill_tile(yoke::TileRows<Number> out) { out.data[0] = tile_element(threadIdx.x); }

struct Filling {
  using Value = Number;

  void map_tile(yoke::GpuTile<Value>& tile) const {
    yoke::launch(fill_tile, {1, 1, 0, tile.stream()}, tile.output());
  }
};

void run_all(const yoke::Cluster& cluster) {
  const auto items = yoke::range(1);
  cluster.run(PlainMap{}, items);
  cluster.run(GroupMap{}, items);
  cluster.run(yoke::chain(FirstLink{}, LastLink{}), items);
  cluster.run(Fields{}, items);
  cluster.run(DeepCalls{}, items);
  yoke::layer(Filling{}, {.inputs = {yoke::placeholder<Number>({1, 1, 1})}});
}
