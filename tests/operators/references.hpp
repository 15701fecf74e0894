#pragma once

// What the operators should give, worked out in sequence. Results in no order come sorted.

#include <algorithm>
#include <map>

#include "operators/rows.hpp"

namespace yoke::test {

template <class T>
std::vector<T> sorted(std::vector<T> items) {
  std::ranges::sort(items);
  return items;
}

inline Rows sorted_by_text(Rows rows) {
  std::ranges::stable_sort(rows, {}, &Row::first);
  return rows;
}

inline Rows sums_of(const Rows& rows) {
  std::map<std::string, std::int64_t> sums;
  for (const auto& [key, value] : rows) sums[key] += value;
  return {sums.begin(), sums.end()};
}

inline Rows folds_of(const Rows& rows) {
  std::map<std::string, std::pair<std::int64_t, std::int64_t>> groups;
  for (const auto& [key, value] : rows) {
    auto& [folded, count] = groups[key];
    folded = fold_in(folded, value);
    ++count;
  }
  groups.erase("");
  Rows folds;
  for (const auto& [key, group] : groups)
    folds.insert(folds.end(), {{key, group.first}, {key, group.second}});
  return sorted(folds);
}

using Match = std::tuple<std::string, std::int64_t, std::int64_t, bool>;

inline std::vector<Match> matches_of(const Rows& left, const Rows& right, bool keeps_unmatched) {
  const std::multimap<std::string, std::int64_t> index(right.begin(), right.end());
  std::vector<Match> matches;
  for (const auto& [key, value] : left) {
    auto [match, end] = index.equal_range(key);
    if (match == end && keeps_unmatched) matches.emplace_back(key, value, 0, false);
    for (; match != end; ++match) matches.emplace_back(key, value, match->second, true);
  }
  return sorted(matches);
}

/// What yoke gives, in the same form.
inline std::vector<Match> join_on(const Cluster& cluster, const Dataset<RowItem>& left,
                                  const Dataset<RowItem>& right, bool keeps_unmatched) {
  std::vector<Match> matches;
  if (keeps_unmatched) {
    for (const auto& [key, a, b, matched] : cluster.left_join(left, right).collect()) {
      matches.emplace_back(key, a, b, matched);
    }
  } else {
    for (const auto& [key, a, b] : cluster.join(left, right).collect()) {
      matches.emplace_back(key, a, b, true);
    }
  }
  return sorted(matches);
}

inline std::vector<Match> join_on(const Cluster& cluster, const Rows& left, const Rows& right,
                                  bool keeps_unmatched) {
  return join_on(cluster, dataset_of(left), dataset_of(right), keeps_unmatched);
}

}  // namespace yoke::test
