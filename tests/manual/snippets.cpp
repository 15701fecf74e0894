// The manual's fragments of C++, each in a context that lets it compile. test_snippets.py checks
// that the pages still quote them, and that they compile. Nothing here is linked or run.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <span>
#include <string>
#include <vector>

#include <cuda_on_host/control.hpp>

#include <yoke/yoke.hpp>

// api.md

struct RootMeanSquare {
  struct State {  // optional: the Value by default
    double sum;
    std::uint64_t count;
  };

  YOKE_HD static State identity() { return {0, 0}; }
  YOKE_HD static State add(State state, float value) { return merge(state, {value * value, 1}); }
  YOKE_HD static State merge(State a, State b) { return {a.sum + b.sum, a.count + b.count}; }
  static double finish(State state) { return std::sqrt(state.sum / state.count); }  // optional
};

struct Squares {
  using Item = std::uint64_t;
  static constexpr bool copy_to_ranks = true;  // optional: each rank reads from its own copy
  std::uint64_t count;

  std::uint64_t size() const { return count; }
  void read(std::uint64_t begin, std::uint64_t end, yoke::ItemWriter<Item>& out) const {
    for (auto i = begin; i < end; ++i) out.push(i * i);
  }
};

template <class Item, class... Side>
struct AnyJob {
  YOKE_HD void map(Item item, auto& emit, Side... side) const;
};

struct SumRow {
  using Value = float;
  using Reduce = RootMeanSquare;

  YOKE_HD void map(std::uint64_t, auto& emit) const { emit(1.0F); }
};

double api(yoke::Cluster& cluster) { return cluster.run(SumRow{}, yoke::dataset(Squares{9})); }

// balancing.md

void balancing(yoke::Cluster& cluster, std::uint64_t rows) {
  // Row i of a triangular matrix has i + 1 entries.
  auto hinted = cluster.with({.item_cost = [](std::uint64_t row) { return row + 1.0; }});
  auto sum = hinted.run(SumRow{}, yoke::range(rows));

  const auto halves = [](const yoke::StageStatus& stage, const yoke::DeviceStatus& device) {
    const std::uint64_t half_a_share = stage.pending_items() / (2 * stage.device_count());
    return std::max(half_a_share, device.least_items);
  };
  yoke::register_policy("halves", halves);
}

// csv.md

void csv() {
  auto sales = yoke::csv<yoke::Text, yoke::Maybe<double>>("sales.csv", {"city", "price"});

  std::vector<std::string> rest = {"name", "state"};
  auto rows = yoke::csv<yoke::Text, yoke::Text>("airports.csv", {"iata", rest});
}

// cuda-on-host.md

void run_the_job();
#define EXPECT_EQ(left, right) static_cast<void>((left) == (right))

void stand_in() {
  cuda_on_host::reset({.devices = 2, .mode = cuda_on_host::StreamMode::eager, .seed = 7});
  cuda_on_host::fail_allocation(3);
  run_the_job();
  EXPECT_EQ(cuda_on_host::counters().pageable_copies, 0U);
}

// memory.md

struct Assign {
  using Value = float;
  using Reduce = yoke::Sum;

  YOKE_HD void map(yoke::Span<float> point, auto& emit, yoke::Span<float>) const { emit(point[0]); }
};
std::vector<float> update(float);

void cache(yoke::Cluster& cluster, const std::string& path, std::vector<float> centres) {
  const auto points = cluster.cache(yoke::npy<float>(path));
  for (int pass = 0; pass < 20; ++pass) centres = update(cluster.run(Assign{}, points, centres));
}

// kernels.md

double cblas_dsdot(int count, const float* x, int x_step, const float* y, int y_step);

#if YOKE_BUILDS_KERNELS
template <class Emit>
__global__ void add_squares(yoke::Span<float> items, Emit emit) {
  double sum = 0;
  const auto step = gridDim.x * blockDim.x;
  for (auto i = blockIdx.x * blockDim.x + threadIdx.x; i < items.size(); i += step)
    sum += items[i] * items[i];
  emit(sum);
}
#endif

struct SumOfSquares {
  using Value = double;
  using Reduce = yoke::Sum;

  void map_batch(yoke::CpuBatch<float>& batch, auto& emit) const {
    emit(cblas_dsdot(batch.size(), batch.items().data(), 1, batch.items().data(), 1));
  }
#if YOKE_BUILDS_KERNELS
  void map_batch(yoke::GpuBatch<float>& batch, auto& emit) const {
    auto out = emit.for_kernel();
    yoke::launch(add_squares<decltype(out)>, {64, 256, 0, batch.stream()}, batch.items(), out);
  }
#endif
};

struct Handles {};

template <class Item, class... Side>
struct WithSetup {
  using Value = double;
  using Reduce = yoke::Sum;

  Handles setup(const yoke::GpuDevice& device, Side... side) const;
  void map_batch(yoke::GpuBatch<Item>& batch, auto& emit, Handles& state, Side... side) const;

  static yoke::Needs needs() { return {.blocking = true, .reserve_bytes = 1 << 30}; }
};

void kernels(yoke::Cluster& cluster, const std::vector<float>& numbers) {
  cluster.run(SumOfSquares{}, numbers);
  cluster.run(WithSetup<float, yoke::Span<float>>{}, numbers, numbers);
}

// operators.md

struct WordCount {
  using Key = yoke::Text;
  using Value = std::uint64_t;
  using Reduce = yoke::Sum;

  YOKE_HD void map(yoke::Text word, auto& emit) const { emit(word, 1); }
};

struct ByPrice {
  static constexpr bool on_gpu = true;

  YOKE_HD double operator()(yoke::Tuple<yoke::Text, double> sale) const { return get<1>(sale); }
};

struct LastPrice {
  using Key = yoke::Text;
  using Value = double;
  using Output = yoke::Tuple<yoke::Text, double>;

  YOKE_HD void map(yoke::Tuple<yoke::Text, double> sale, auto& emit) const {
    emit(get<0>(sale), get<1>(sale));
  }

  void reduce_group(yoke::Text product, yoke::Values<double> prices, auto& emit) const {
    double last = 0;
    for (double price : prices) last = price;
    emit(Output(product, last));
  }
};

enum class Counter { too_short };

struct Clean {
  using Value = yoke::Text;

  YOKE_HD void map(yoke::Text, auto& emit) const { emit.count(Counter::too_short); }
};

void operators(yoke::Cluster& cluster, const yoke::Dataset<yoke::Text>& rows) {
  auto counts = cluster.run(WordCount{}, yoke::words("books/"));
  auto common = cluster.top(counts, 100, [](auto entry) { return get<1>(entry); });
  cluster.write(common, "common.csv", yoke::CsvFormat{.header = {"word", "count"}});

  cluster.run(LastPrice{}, yoke::csv<yoke::Text, double>("sales.csv", {"product", "price"}));

  const auto clean_counts = cluster.run(yoke::chain(Clean{}, WordCount{}), rows);

  auto job = cluster.submit(Clean{}, rows);
  std::cerr << job.counter(Counter::too_short) << " rows were too short\n";
}

// tables.md

void tables(yoke::Cluster& cluster) {
  auto sales = yoke::parquet<yoke::Text, yoke::Maybe<double>>("sales/", {"city", "price"});
  auto posts = yoke::jsonl<std::int64_t, yoke::Span<float>>("posts/*.zst", {"user.id", "vector"});
  cluster.write(sales, "copy/", yoke::ParquetFormat{.header = {"city", "price"}});
}

// prepare.md

double pixels_in(yoke::Text file);
void decode_into(yoke::Text file, std::span<std::uint8_t> pixels);

struct Thumbnails {
  using Prepared = yoke::Span<std::uint8_t>;
  using Value = std::uint32_t;

  static std::array<double, 1> features(yoke::Text file) { return {pixels_in(file)}; }

  void prepare(yoke::Text file, auto& emit) const {
    if (pixels_in(file) == 0) return emit.reject("no image");
    decode_into(file, emit.values(224 * 224 * 3));
  }

  YOKE_HD void map(Prepared pixels, auto& emit) const { emit(pixels[0]); }
};

void prepare(yoke::Cluster& cluster) { cluster.run(Thumbnails{}, yoke::files("photos/")); }

// sharing.md

void sharing(yoke::Cluster& cluster) {
  auto slow = cluster.with({.name = "all", .weight = 3}).submit(SumRow{}, yoke::range(1 << 30));
  auto quick = cluster.with({.priority = 1, .max_devices = 2}).submit(SumRow{}, yoke::range(1000));
  std::cout << quick.wait() << '\n';
  if (slow.seconds_left() > 3600) slow.cancel();
}
