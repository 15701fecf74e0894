#include "faults/workflow.hpp"

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <thread>

#include <gtest/gtest.h>

namespace yoke::test {
namespace {

std::mutex hook_mutex;
std::shared_ptr<const std::function<void(Step, std::uint64_t)>> hook;

void call_hook(Step step, std::uint64_t item) {
  std::unique_lock lock(hook_mutex);
  const auto call = hook;
  lock.unlock();
  if (call) (*call)(step, item);
}

struct Spread {
  using Value = Pair;

  std::uint64_t keys;

  void map(std::uint64_t item, auto& emit) const {
    call_hook(Step::spread, item);
    emit(Pair(item % keys, item));
  }
};

struct AddByKey {
  using Key = std::uint64_t;
  using Value = std::uint64_t;
  using Reduce = Sum;

  void map(Pair pair, auto& emit) const {
    call_hook(Step::add_by_key, get<1>(pair));
    emit(get<0>(pair), get<1>(pair));
  }
};

struct LastByKey {
  using Key = std::uint64_t;
  using Value = std::uint64_t;
  using Output = Pair;

  void map(Pair pair, auto& emit) const { emit(get<0>(pair), get<1>(pair)); }
  void reduce_group(std::uint64_t key, Values<std::uint64_t> values, auto& emit) const {
    call_hook(Step::group, key);
    std::uint64_t last = 0;
    for (const std::uint64_t value : values) last = value;
    emit(Pair(key, last));
  }
};

struct Shift {
  using Value = Pair;

  void map(Pair pair, auto& emit, Span<std::uint64_t> weights) const {
    emit(Pair(get<0>(pair), get<1>(pair) + weights[get<0>(pair) % weights.size()]));
  }
};

/// It has padding.
struct AddUpValues {
  using Value = std::uint64_t;
  using Reduce = Sum;

  std::uint8_t factor;
  std::uint64_t unlucky;

  void map(Pair pair, auto& emit) const {
    call_hook(Step::add_up, get<1>(pair));
    if (get<1>(pair) == unlucky) return emit.fail(13);
    emit.count(0);
    emit(factor * get<1>(pair));
  }
};

struct CountBytes {
  using Value = std::uint64_t;
  using Reduce = Sum;

  void map(Text text, auto& emit) const {
    call_hook(Step::add_up, text.size());
    emit(text.size());
  }
};

using Triple = Tuple<std::uint64_t, std::uint64_t, std::uint64_t>;

/// Of a row of a join, its left value and the sum of both.
struct AddSides {
  using Value = Pair;

  void map(Triple row, auto& emit) const { emit(Pair(get<1>(row), get<1>(row) + get<2>(row))); }
};

/// Gives the left value where the rows belong together.
struct Align {
  using Value = std::uint64_t;

  void map(Tuple<Triple, Pair> rows, auto& emit) const {
    const auto& [joined, added] = rows;
    if (get<1>(joined) == get<0>(added)) emit(get<0>(added));
  }
};

}  // namespace

Hook::Hook(std::function<void(Step, std::uint64_t)> call) {
  const std::lock_guard lock(hook_mutex);
  hook = std::make_shared<const decltype(call)>(std::move(call));
}

Hook::~Hook() {
  const std::lock_guard lock(hook_mutex);
  hook.reset();
}

Dataset<Pair> spread(const Cluster& cluster, std::uint64_t items, std::uint64_t keys) {
  return cluster.run(Spread{keys}, range(items));
}
Dataset<Pair> add_by_key(const Cluster& cluster, const Dataset<Pair>& pairs) {
  return cluster.run(AddByKey{}, pairs);
}
Dataset<Pair> last_by_key(const Cluster& cluster, const Dataset<Pair>& pairs) {
  return cluster.run(LastByKey{}, pairs);
}
Dataset<Pair> sort_pairs(const Cluster& cluster, const Dataset<Pair>& pairs) {
  return cluster.sort(pairs);
}
Dataset<Pair> shift(const Cluster& cluster, const Dataset<Pair>& pairs,
                    const Dataset<std::uint64_t>& weights) {
  return cluster.run(Shift{}, pairs, weights);
}
JobHandle<std::uint64_t> add_up(const Cluster& cluster, const Dataset<Pair>& pairs,
                                std::uint8_t factor, std::uint64_t unlucky) {
  return cluster.submit(AddUpValues{factor, unlucky}, pairs);
}
std::uint64_t count_bytes(const Cluster& cluster, const Dataset<Text>& texts) {
  return cluster.run(CountBytes{}, texts);
}

void check_workflow(const Cluster& cluster, const std::string& folder) {
  constexpr std::uint64_t items = 12'000;
  constexpr std::uint64_t keys = 3'000;
  std::vector<Pair> sums;
  std::vector<Pair> lasts;
  for (std::uint64_t key = 0; key < keys; ++key) {
    sums.emplace_back(key, 4 * key + 6 * keys);
    lasts.emplace_back(key, key + 3 * keys);
  }
  const auto by_key = [](const Pair& pair) { return get<0>(pair); };

  const Dataset<Pair> pairs = spread(cluster, items, keys);
  const Dataset<Pair> added = add_by_key(cluster, pairs);
  std::vector<Pair> unordered = collected(added);
  std::ranges::sort(unordered, {}, by_key);
  EXPECT_TRUE(unordered == sums);
  EXPECT_TRUE(collected(sort_pairs(cluster, last_by_key(cluster, pairs))) == lasts);

  const Dataset<Pair> cached = cluster.cache(added);
  for (std::uint8_t factor = 1; factor <= 3; ++factor) {
    const auto job = add_up(cluster, cached, factor);
    EXPECT_EQ(job.wait(), factor * items * (items - 1) / 2);
    EXPECT_EQ(job.counter(0), keys);
  }

  const Dataset<Pair> shifted = shift(cluster, pairs, cluster.sort(range(keys)));
  EXPECT_EQ(add_up(cluster, shifted).wait(), items * (items - 1) / 2 + 4 * keys * (keys - 1) / 2);

  const auto [sides, aligned] = [&] {
    const auto joined = cluster.join(pairs, added);
    const Dataset<Pair> made = cluster.run(AddSides{}, joined);
    return std::pair(sort_pairs(cluster, made), cluster.run(Align{}, zip(joined, made)));
  }();
  EXPECT_EQ(aligned.size(), items);
  const std::string path = folder + "/sides";
  cluster.write(sides, path, BinaryFormat{});
  std::vector<Pair> written(items + 1);
  std::ifstream file(path, std::ios::binary);
  file.read(reinterpret_cast<char*>(written.data()),
            static_cast<std::streamsize>(written.size() * sizeof(Pair)));
  EXPECT_EQ(static_cast<std::uint64_t>(file.gcount()), items * sizeof(Pair));
  for (std::uint64_t item = 0; item < items; ++item) {
    ASSERT_TRUE(written[item] == Pair(item, item + get<1>(sums[item % keys]))) << item;
  }
}

void await_checkpoint(const std::string& folder) {
  const auto newest = [&] {
    std::filesystem::path found;
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
      if (entry.path().extension() == ".manifest") found = std::max(found, entry.path());
    }
    return found;
  };
  for (int saved = 0; saved < 3; ++saved) {
    for (const auto before = newest(); newest() == before;)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace yoke::test
