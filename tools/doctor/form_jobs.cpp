// The jobs of `yoke doctor`. nvcc builds them, and they use only the public API. Forms share a type
// of job where they can, since each type has kernels of its own.

#include "form_jobs.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <string>
#include <system_error>

#include <sys/mman.h>

#include <yoke/yoke.hpp>

namespace yoke::tools {
namespace {

using Numbers = std::vector<std::uint64_t>;

/// No multiple of a block's threads, so that the last block has idle ones.
constexpr std::uint64_t item_count = 5'003;

YOKE_HD constexpr std::uint64_t scramble(std::uint64_t number) {
  number = (number + 1) * 0x9e3779b97f4a7c15;
  return number ^ number >> 29;
}

Numbers numbers_of(const Dataset<std::uint64_t>& result) {
  Numbers numbers;
  for (const std::uint64_t number : result.collect()) numbers.push_back(number);
  return numbers;
}

struct AddNumbers {
  using Value = std::uint64_t;
  using Reduce = Sum;

  YOKE_HD void map(std::uint64_t item, auto& emit) const { emit(scramble(item)); }
};

Numbers run_value(const Cluster& cluster) { return {cluster.run(AddNumbers{}, range(item_count))}; }

template <class Reducer>
struct ReduceByKey {
  using Value = std::uint64_t;
  using Reduce = Reducer;

  std::uint64_t keys;

  std::uint64_t key_count() const { return keys; }
  YOKE_HD void map(std::uint64_t item, auto& emit) const {
    emit(scramble(item) % keys, scramble(~item));
  }
};

/// Pairs of items emit huge terms that nearly cancel, so that partial sums need the second word.
struct AddLargeTerms {
  using Value = std::int64_t;
  using Reduce = Sum;

  std::uint64_t keys;

  std::uint64_t key_count() const { return keys; }
  YOKE_HD void map(std::uint64_t item, auto& emit) const {
    const auto term = static_cast<Value>(scramble(item / 2) >> 1);
    emit(item / 2 % keys, item % 2 == 0 ? term : 1 - term);
  }
};

/// A block keeps few keys in shared memory, and many are in global memory.
Numbers run_dense(const Cluster& cluster) {
  Numbers numbers;
  for (const std::uint64_t keys : {7U, 10'000U}) {
    const Numbers sums = numbers_of(cluster.run(ReduceByKey<Sum>{keys}, range(item_count)));
    numbers.insert(numbers.end(), sums.begin(), sums.end());
    const auto signed_sums = cluster.run(AddLargeTerms{keys}, range(item_count - 1));
    for (const std::int64_t sum : signed_sums.collect())
      numbers.push_back(static_cast<std::uint64_t>(sum));
  }
  return numbers;
}

struct ExclusiveOr {
  YOKE_HD static std::uint64_t identity() { return 0; }
  YOKE_HD static void merge(std::uint64_t& into, std::uint64_t from) { into ^= from; }
};

Numbers run_own_reducer(const Cluster& cluster) {
  return numbers_of(cluster.run(ReduceByKey<ExclusiveOr>{101}, range(item_count)));
}

/// The points hold small whole numbers, which add up exactly in any order.
struct AddPoints {
  using Value = double;
  using Reduce = Sum;
  static constexpr unsigned keys = 5;
  static constexpr unsigned width = 12;

  static unsigned key_count() { return keys; }
  static unsigned row_width() { return width; }
  YOKE_HD void map(Span<float> point, auto& emit) const {
    emit.row(static_cast<unsigned>(point[0]) % keys).add(point);
  }
};

struct Points {
  using Item = Span<float>;

  std::uint64_t size() const { return item_count; }
  void read(std::uint64_t begin, std::uint64_t end, ItemWriter<Item>& out) const {
    float* next = out.extend(end - begin, AddPoints::width);
    for (std::uint64_t i = begin * AddPoints::width; i < end * AddPoints::width; ++i)
      *next++ = static_cast<float>(scramble(i) % 1000);
  }
};

Numbers run_dense_rows(const Cluster& cluster) {
  const auto rows = cluster.run(AddPoints{}, dataset(Points{}));
  Numbers numbers;
  for (const Span<double> row : rows.collect()) {
    for (const double sum : row) numbers.push_back(std::bit_cast<std::uint64_t>(sum));
  }
  return numbers;
}

struct CountTexts {
  using Key = Text;
  using Value = std::uint64_t;
  using Reduce = Sum;

  YOKE_HD void map(Text text, auto& emit) const { emit(text, 1); }
};

/// A hash of each text and its count, in rising order.
Numbers count_texts(const Cluster& cluster, const Dataset<Text>& texts) {
  const auto counts = cluster.run(CountTexts{}, texts);
  Numbers hashes;
  for (const auto& [text, count] : counts.collect()) {
    std::uint64_t hash = scramble(count);
    for (const char letter : text) hash = scramble(hash + static_cast<unsigned char>(letter));
    hashes.push_back(hash);
  }
  std::ranges::sort(hashes);
  return hashes;
}

/// One of 300, with 1 to 22 letters.
std::string word_of(std::uint64_t item) {
  const std::uint64_t kind = scramble(item) % 300;
  return std::string(kind % 20, 'w').append(std::to_string(kind));
}

Numbers run_keyed(const Cluster& cluster) {
  std::vector<std::string> texts(item_count);
  for (std::uint64_t item = 0; item < item_count; ++item) texts[item] = word_of(item);
  return count_texts(cluster, dataset(std::move(texts)));
}

/// GPUs split only the text of files. This one lies in memory, so that no folder is needed.
Numbers run_text_splitting(const Cluster& cluster) {
  std::string text;
  for (std::uint64_t item = 0; item < item_count; ++item)
    text.append(word_of(item)).push_back(scramble(~item) % 4 == 0 ? '\n' : ' ');
  const int descriptor = ::memfd_create("yoke doctor", MFD_CLOEXEC);
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(::fdopen(descriptor, "w"),
                                                             std::fclose);
  if (!file || std::fputs(text.c_str(), file.get()) < 0 || std::fflush(file.get()) != 0)
    throw Error("cannot make a file in memory: " + std::generic_category().message(errno));

  const std::string path = "/proc/self/fd/" + std::to_string(descriptor);
  Numbers hashes = count_texts(cluster, words(path));
  const Numbers of_lines = count_texts(cluster, lines(path));
  hashes.insert(hashes.end(), of_lines.begin(), of_lines.end());
  return hashes;
}

struct RepeatItems {
  using Value = std::uint64_t;

  YOKE_HD void map(std::uint64_t item, auto& emit) const {
    for (std::uint64_t copy = 0; copy < scramble(item) % 3; ++copy) emit(scramble(item) + copy);
  }
};

Numbers run_transform(const Cluster& cluster) {
  return numbers_of(cluster.run(RepeatItems{}, range(item_count)));
}

struct HashGroups {
  using Key = std::uint64_t;
  using Value = std::uint64_t;
  using Output = std::uint64_t;

  YOKE_HD void map(std::uint64_t item, auto& emit) const { emit(scramble(item) % 101, item); }
  void reduce_group(Key key, Values<Value> values, auto& emit) const {
    std::uint64_t hash = key;
    for (const Value value : values) hash = scramble(hash + value);
    emit(hash);
  }
};

Numbers run_group(const Cluster& cluster) {
  Numbers hashes = numbers_of(cluster.run(HashGroups{}, range(item_count)));
  std::ranges::sort(hashes);
  return hashes;
}

struct Scrambled {
  static constexpr bool on_gpu = true;

  YOKE_HD std::uint64_t operator()(std::uint64_t item) const { return scramble(item); }
};

Numbers run_sort(const Cluster& cluster) {
  return numbers_of(cluster.sort(range(item_count), Scrambled{}));
}

Numbers run_join(const Cluster& cluster) {
  Numbers keys(item_count);
  for (std::uint64_t item = 0; item < item_count; ++item) keys[item] = scramble(item) % 3000;
  const auto side = zip(dataset(std::move(keys)), range(item_count));
  Numbers pairs;
  for (const auto [key, left, right] : cluster.join(side, side).collect())
    pairs.push_back(scramble(key) + left * item_count + right);
  return pairs;
}

/// A layer in which each element depends on those above and below it.
struct MixRows {
  using Value = std::uint64_t;

  struct Operands {
    TileRows<const Value> in;
    TileRows<Value> out;
  };

  /// `index` counts the elements of the tile, which has one image.
  YOKE_HD static void mix(const Operands& tile, std::int64_t index) {
    const std::int64_t row = tile.out.begin + index / tile.out.row_elements;
    Value hash = 0;
    for (std::int64_t near = row - 1; near <= row + 1; ++near) {
      if (tile.in.has(near))
        hash = scramble(hash + tile.in.at(0, near)[index % tile.out.row_elements]);
    }
    tile.out.data[index] = hash;
  }

  void map_tile(CpuTile<Value>& tile) const {
    const Operands operands{tile.input<Value>(0), tile.output()};
    for (std::int64_t index = 0; index < operands.out.size(); ++index) mix(operands, index);
  }
#if YOKE_BUILDS_KERNELS
  void map_tile(GpuTile<Value>& tile) const;
#endif
};

#if YOKE_BUILDS_KERNELS
constexpr unsigned mixing_threads = 128;

__global__ void mix_rows(MixRows::Operands tile) {
  const std::int64_t index = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (index < tile.out.size()) MixRows::mix(tile, index);
}

void MixRows::map_tile(GpuTile<Value>& tile) const {
  const Operands operands{tile.input<Value>(0), tile.output()};
  const auto blocks = static_cast<unsigned>(operands.out.size() / mixing_threads + 1);
  launch(mix_rows, {blocks, mixing_threads, 0, tile.stream()}, operands);
}
#endif

Numbers run_tiles(const Cluster& cluster) {
  constexpr ArrayShape shape{.rows = 61, .row_elements = 17};
  Numbers elements(shape.elements());
  for (std::uint64_t i = 0; i < elements.size(); ++i) elements[i] = scramble(i);
  const auto mixed = [](const Array<std::uint64_t>& input) {
    return layer(MixRows{}, {.inputs = {{input, {.halo = 1}}}});
  };
  return cluster.compute(mixed(mixed(tiles(std::move(elements), shape)))).collect();
}

}  // namespace

std::span<const FormJob> form_jobs() {
  static constexpr std::array<FormJob, 11> jobs{{{"value", run_value},
                                                 {"dense", run_dense},
                                                 {"dense rows", run_dense_rows},
                                                 {"keyed", run_keyed},
                                                 {"text splitting", run_text_splitting},
                                                 {"user's reducer", run_own_reducer},
                                                 {"transform", run_transform},
                                                 {"group", run_group},
                                                 {"sort", run_sort},
                                                 {"join", run_join},
                                                 {"tiles", run_tiles}}};
  return jobs;
}

}  // namespace yoke::tools
