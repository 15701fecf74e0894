#pragma once

// The rows and jobs that the operators' tests share.

#include <cstdint>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <yoke/yoke.hpp>

namespace yoke::test {

using Row = std::pair<std::string, std::int64_t>;
using Rows = std::vector<Row>;
using RowItem = Tuple<Text, std::int64_t>;

inline Dataset<RowItem> dataset_of(const Rows& rows) {
  std::vector<std::string> keys;
  std::vector<std::int64_t> values;
  for (const auto& [key, value] : rows) {
    keys.push_back(key);
    values.push_back(value);
  }
  return zip(dataset(std::move(keys)), dataset(std::move(values)));
}

inline Rows rows_of(const Dataset<RowItem>& data) {
  Rows rows;
  for (const auto& [key, value] : data.collect()) rows.emplace_back(key, value);
  return rows;
}

struct ByText {
  static constexpr bool on_gpu = true;

  YOKE_HD Text operator()(const RowItem& row) const { return get<0>(row); }
};

struct SumByKey {
  using Key = Text;
  using Value = std::int64_t;
  using Reduce = Sum;

  YOKE_HD void map(RowItem row, auto& emit) const { emit(get<0>(row), get<1>(row)); }
};

/// Depends on the order of the values.
inline std::int64_t fold_in(std::int64_t folded, std::int64_t value) {
  return (folded * 31 + value) % 1'000'003;
}

/// Gives nothing for the empty key, and for any other its folded values and then their count.
struct FoldGroups {
  using Key = Text;
  using Value = std::int64_t;
  using Output = RowItem;

  YOKE_HD void map(RowItem row, auto& emit) const { emit(get<0>(row), get<1>(row)); }

  void reduce_group(Text key, Values<std::int64_t> values, auto& emit) const {
    if (key.empty()) return;
    std::int64_t folded = 0;
    std::int64_t count = 0;
    for (const std::int64_t value : values) {
      folded = fold_in(folded, value);
      ++count;
    }
    emit(Output(key, folded));
    emit(Output(key, count));
  }
};

}  // namespace yoke::test
