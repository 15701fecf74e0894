// Every operator on GPUs alone, against a sequential reference. The report must show that GPUs did
// the work.
#include <algorithm>
#include <array>
#include <tuple>

#include "resident/support.hpp"
#include "support/property.hpp"

namespace yoke::test {
namespace {

template <class T>
T any_in(T least, T most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<T>(least, most + 1));
}

enum class Hardship : std::uint8_t { none, little_memory, lost_gpu };

constexpr std::uint64_t little_memory_bytes = std::uint64_t{2} << 20;

/// One random case.
class Trial {
 public:
  explicit Trial(Hardship hardship)
      : hardship_(hardship),
        gpus_(any_in(hardship == Hardship::lost_gpu ? 2 : 1, 4)),
        spec_(on_gpus(gpus_, {}, any_in(0, 1) == 0 ? 1 : any_in(1U, static_cast<unsigned>(gpus_)))),
        is_resident_(hardship == Hardship::lost_gpu || any_in(0, 1) == 1),
        random_(*rc::gen::arbitrary<std::uint32_t>()) {
    spec_.eager_streams = any_in(0, 1) == 1;
    if (any_in(0, 1) == 1) spec_.settings.emplace_back("nccl.min_bytes=1");
    if (hardship == Hardship::none && any_in(0, 1) == 1)
      spec_.settings.emplace_back("balance.policy=adaptive");
    // Joins are then shuffled.
    if (hardship != Hardship::little_memory && any_in(0, 1) == 1)
      spec_.settings.emplace_back("shuffle.memory=100KiB");
    if (hardship == Hardship::little_memory) {
      spec_.settings.push_back("devices.memory=" + std::to_string(little_memory_bytes));
      // More would make the batches smaller still, and the stand-in takes long over each.
      spec_.settings.emplace_back("devices.streams=1");
    }
  }

  /// Half of them may share one key. The others have long beginnings in common, and the bytes that
  /// sort keys escape. With little memory, they are ten times what a GPU has.
  Rows any_rows(bool may_have_hot_key = true) {
    const bool is_large = hardship_ == Hardship::little_memory;
    const std::size_t padding = is_large ? 500 : *rc::gen::element<std::size_t>(0, 0, 7, 40);
    const std::size_t least = hardship_ == Hardship::lost_gpu ? 100 : 0;
    Rows rows(is_large                          ? 10 * little_memory_bytes / padding
              : least == 0 && any_in(0, 3) == 0 ? any_in<std::size_t>(0, 2)
                                                : any_in<std::size_t>(least, 6000));
    const bool has_hot_key = may_have_hot_key && any_in(0, 1) == 1;
    for (auto& [key, value] : rows) {
      const std::string letters("\0\1\2a\xff", 5);
      const bool is_hot = has_hot_key && random_() % 2 == 0;
      const std::uint64_t number = is_hot ? 1 : random_() % (rows.size() + 1);
      key = number == 0
                ? ""
                : std::string(padding, 'k') + letters[number % 5] + std::to_string(number / 5);
      value = static_cast<std::int64_t>(random_() % 2001) - 1000;
    }

    return rows;
  }

  /// What `operate(cluster, datasets...)` returns.
  template <class Operate, class... Inputs>
  auto run(Operate operate, const Inputs&... inputs) const {
    const auto place = [&](Cluster& cluster, const Rows& rows) {
      return is_resident_ ? cluster.run(CopyRows{}, dataset_of(rows)) : dataset_of(rows);
    };
    const int lost = any_in(0, gpus_ - 1);
    std::invoke_result_t<Operate, Cluster&, decltype(dataset_of(inputs))...> value;
    const RunResult result = run_locally(spec_, [&](Cluster& cluster) {
      const std::tuple datasets{place(cluster, inputs)...};
      if (hardship_ == Hardship::lost_gpu) cuda_on_host::lose_device(lost);
      value = std::apply([&](const auto&... data) { return operate(cluster, data...); }, datasets);
    });
    std::uint64_t on_gpus = 0;
    for (const ReportedJob& job : result.jobs) {
      RC_ASSERT(job.gpu_fallbacks == std::vector<std::string>());
      RC_ASSERT(batches_on("host", job) == 0U);
      on_gpus += batches_on("gpu", job);
    }
    RC_ASSERT(on_gpus > 0 || (inputs.empty() || ...));
    RC_ASSERT(rebuilt_jobs(result).empty() == (hardship_ != Hardship::lost_gpu));
    return value;
  }

 private:
  Hardship hardship_;
  int gpus_;
  ClusterSpec spec_;
  bool is_resident_;
  std::mt19937 random_;
};

class OnGpus : public testing::TestWithParam<Hardship> {
 protected:
  static void hold(const std::function<bool(Trial&)>& property) {
    expect_property(GetParam() == Hardship::little_memory ? 2 : 12, [&] {
      Trial trial(GetParam());
      // RC_ASSERT would print thousands of rows.
      const bool holds = property(trial);
      RC_ASSERT(holds);
    });
  }
};

struct ByFallingTextAndHundreds {
  static constexpr bool on_gpu = true;

  YOKE_HD auto operator()(const RowItem& row) const {
    return Tuple{Descending{get<0>(row)}, get<1>(row) / 100};
  }
};

struct ByValue {
  static constexpr bool on_gpu = true;

  YOKE_HD double operator()(const RowItem& row) const {
    return static_cast<double>(get<1>(row)) / 4;
  }
};

TEST_P(OnGpus, SortIsStable) {
  hold([](Trial& trial) {
    const Rows rows = trial.any_rows();
    Rows expected = rows;
    std::ranges::stable_sort(expected, [](const Row& left, const Row& right) {
      return std::tuple(std::string_view(right.first), left.second / 100) <
             std::tuple(std::string_view(left.first), right.second / 100);
    });
    const auto sort = [](Cluster& cluster, const auto& data) {
      return rows_of(cluster.sort(data, ByFallingTextAndHundreds{}));
    };
    return trial.run(sort, rows) == expected;
  });
}

TEST_P(OnGpus, TopGivesTheGreatestAndOfEqualsTheEarlier) {
  hold([](Trial& trial) {
    const Rows rows = trial.any_rows();
    const auto count = any_in<std::size_t>(1, rows.size() + 2);
    Rows expected = rows;
    std::ranges::stable_sort(expected, std::greater{}, &Row::second);
    expected.resize(std::min(count, rows.size()));
    const auto top = [&](Cluster& cluster, const auto& data) {
      return rows_of(cluster.top(data, count, ByValue{}));
    };
    return trial.run(top, rows) == expected;
  });
}

TEST_P(OnGpus, ReduceGivesEachKeyOnce) {
  hold([](Trial& trial) {
    const Rows rows = trial.any_rows();
    const auto reduce = [](Cluster& cluster, const auto& data) {
      return sorted(rows_of(cluster.run(SumByKey{}, data)));
    };
    return trial.run(reduce, rows) == sums_of(rows);
  });
}

TEST_P(OnGpus, JoinPairsEqualKeys) {
  hold([](Trial& trial) {
    // A key that is hot on both sides would give millions of pairs.
    const bool is_left_hot = any_in(0, 1) == 1;
    const Rows left = trial.any_rows(is_left_hot);
    const Rows right = trial.any_rows(!is_left_hot);
    const bool keeps_unmatched = any_in(0, 1) == 1;
    const auto join = [&](Cluster& cluster, const auto& first, const auto& second) {
      return join_on(cluster, first, second, keeps_unmatched);
    };
    return trial.run(join, left, right) == matches_of(left, right, keeps_unmatched);
  });
}

std::string name_of(const testing::TestParamInfo<Hardship>& hardship) {
  return std::array{"Room", "LittleMemory", "LostGpu"}.at(hardship.index);
}

INSTANTIATE_TEST_SUITE_P(With, OnGpus,
                         testing::Values(Hardship::none, Hardship::little_memory,
                                         Hardship::lost_gpu),
                         name_of);

}  // namespace
}  // namespace yoke::test
