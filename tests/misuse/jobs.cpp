// A job that is right. Each macro breaks one rule, and the compiler must then say which.

#include <span>
#include <string>

#include <yoke/yoke.hpp>

namespace {

struct Inner {
#ifdef POINTER_IN_JOB
  const float* weights;
#elif defined(VIEW_IN_JOB)
  std::span<const float> weights;
#else
  float weights[64];
#endif
};

struct Padded {
  char tag;
  int number;
};

#ifdef NO_MERGE
struct NoMerge {
  static int identity() { return 0; }
};
#endif

#ifdef FINISH_IN_PLACE
struct Halved : yoke::Sum {
  static void finish(int& state) { state /= 2; }
};
#endif

struct Ones {
  using Item = int;

  std::uint64_t size() const { return 1; }
  void read(std::uint64_t, std::uint64_t, yoke::ItemWriter<int>& out) const { out.push(1); }
#ifdef MUTABLE_SPLIT_POINT
  std::uint64_t split_point(std::uint64_t position) { return position; }
#endif
#ifdef DESCRIBE_ALONE
  std::string describe() const { return ""; }
#endif
};

#ifdef HOST_CALL
int host_function(int number) { return number + 1; }
#endif

struct Job {
#ifdef PADDED_KEY
  using Key = Padded;
#else
  using Key = yoke::Tuple<char, int>;
#endif
#if defined(STRING_VALUE)
  using Value = std::string;
#elif !defined(NO_VALUE)
  using Value = int;
#endif
#if defined(NO_MERGE)
  using Reduce = NoMerge;
#elif defined(FINISH_IN_PLACE)
  using Reduce = Halved;
#elif !defined(NO_REDUCE)
  using Reduce = yoke::Sum;
#endif

  int scale;
  Inner inner;

#if defined(WRONG_SIDE_DATA)
  YOKE_HD void map(int, auto&, yoke::Span<int>) const {}
#elif defined(WRONG_ITEM)
  YOKE_HD void map(yoke::Text, auto&) const {}
#elif defined(HOST_CALL_BEHIND_CONSTEXPR)
  YOKE_HD void map(int item, auto& emit) const {
    const char letter = static_cast<char>(item);
    if (std::string_view(&letter, 1).find('x') == 0) emit({'a', item}, 1);
  }
#elif defined(HOST_CALL)
  YOKE_HD void map(int item, auto& emit) const { emit({'a', item}, host_function(item)); }
#else
  YOKE_HD void map(int item, auto& emit) const { emit({'a', item}, scale); }
#endif
};

struct Decoding {
  using Prepared = int;
  using Value = int;

#ifdef WRONG_PREPARE
  void prepare(yoke::Text, auto&) const {}
#else
  void prepare(std::uint64_t, auto& emit) const { emit(1); }
#endif
  YOKE_HD void map(int item, auto& emit) const { emit(item); }
};

struct Halve {
#ifdef REDUCER_IN_CHAIN
  using Reduce = yoke::Sum;
#endif
#ifdef WRONG_LINK
  using Value = yoke::Text;
#else
  using Value = int;
#endif

  YOKE_HD void map(int, auto& emit) const { emit(Value{}); }
};

#ifdef TEXT_IN_TOP_K
struct Longest {
  using Value = yoke::Tuple<int, yoke::Text>;
  using Reduce = yoke::TopK<Value, 3>;

  YOKE_HD void map(yoke::Text word, auto& emit) const { emit({1, word}); }
};
#endif

struct Smoothing {
  using Value = float;

#ifdef WRONG_TILE
  void map_tile(yoke::CpuTile<double>&) const {}
#else
  void map_tile(yoke::CpuTile<float>&) const {}
#endif
};

}  // namespace

void prepare_and_tile(const yoke::Cluster& cluster) {
  cluster.run(Decoding{}, yoke::range(1));
  yoke::layer(Smoothing{}, {.inputs = {yoke::placeholder<float>({1, 1, 1})}});
}

void run_the_job(const yoke::Cluster& cluster) { cluster.run(Job{}, yoke::dataset(Ones{})); }

void run_a_chain(const yoke::Cluster& cluster) {
#if defined(TEXT_IN_TOP_K)
  cluster.run(Longest{}, yoke::words("-"));
#elif defined(REDUCER_IN_CHAIN) || defined(WRONG_LINK)
  cluster.run(yoke::chain(Halve{}, Job{}), yoke::dataset(Ones{}));
#elif !defined(WRONG_PREPARE)
  cluster.run(yoke::chain(Decoding{}, Halve{}), yoke::range(1));
#endif
}

void use_the_operators(const yoke::Cluster& cluster) {
  const auto rows =
      yoke::zip(yoke::dataset(std::vector<int>{}), yoke::dataset(std::vector<Padded>{}));
#if defined(CAPTURING_SORT_KEY)
  cluster.sort(rows, [&cluster](auto row) { return get<0>(row) + cluster.args().size(); });
#elif defined(STRUCT_SORT_KEY)
  cluster.sort(rows);
#elif defined(UNLIKE_JOIN_KEYS)
  cluster.join(rows, yoke::zip(yoke::range(1), yoke::range(1)));
#elif defined(STRUCT_AS_CSV)
  cluster.write(rows, "-", yoke::CsvFormat{});
#else
  cluster.write(cluster.join(rows, rows), "-", yoke::BinaryFormat{});
#endif
}
