#pragma once

// Jobs of every form, with a hook by which a test strikes while one runs. Those of
// fixture_test.cpp's checkpoints are among them, and must keep their names and members.

#include <cstdint>
#include <functional>
#include <string>

#include <yoke/yoke.hpp>

namespace yoke::test {

using Pair = Tuple<std::uint64_t, std::uint64_t>;

enum class Step : std::uint8_t { spread, add_by_key, group, add_up };

/// While it lives, the jobs below call it for each item, or key, on the thread that maps.
class Hook {
 public:
  explicit Hook(std::function<void(Step, std::uint64_t item)> call);
  Hook(const Hook&) = delete;
  Hook& operator=(const Hook&) = delete;
  ~Hook();
};

/// Of each number below `items`: its remainder by `keys`, and itself.
Dataset<Pair> spread(const Cluster& cluster, std::uint64_t items, std::uint64_t keys);
Dataset<Pair> add_by_key(const Cluster& cluster, const Dataset<Pair>& pairs);
/// By reduce_group.
Dataset<Pair> last_by_key(const Cluster& cluster, const Dataset<Pair>& pairs);
Dataset<Pair> sort_pairs(const Cluster& cluster, const Dataset<Pair>& pairs);
/// Adds `weights[key % size]` to each value.
Dataset<Pair> shift(const Cluster& cluster, const Dataset<Pair>& pairs,
                    const Dataset<std::uint64_t>& weights);
/// Of `factor` times the values. It fails the items whose value is `unlucky`, and counts the
/// others.
JobHandle<std::uint64_t> add_up(const Cluster& cluster, const Dataset<Pair>& pairs,
                                std::uint8_t factor = 1, std::uint64_t unlucky = ~std::uint64_t{0});
std::uint64_t count_bytes(const Cluster& cluster, const Dataset<Text>& texts);

template <class T>
std::vector<T> collected(const Dataset<T>& data) {
  std::vector<T> items;
  for (const T& item : data.collect()) items.push_back(item);
  return items;
}

/// Chains all of those with a join, a zip, a cache and a file in `folder`, and expects what plain
/// loops give. A join is shuffled under shuffle.memory=256KiB.
void check_workflow(const Cluster& cluster, const std::string& folder);
/// How often it calls the hook if nothing is done twice.
inline constexpr std::uint64_t workflow_calls = 3 * 12'000 + 4 * 3'000;

/// Blocks until both checkpoints in `folder` were begun after the call.
void await_checkpoint(const std::string& folder);

}  // namespace yoke::test
