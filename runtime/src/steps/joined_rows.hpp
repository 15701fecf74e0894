#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "job/host_step.hpp"

namespace yoke::detail {

/// The rows that a join's pairs refer to on one side. `RowRef::slice` indexes `batches`.
struct JoinSide {
  std::vector<const HostBatch*> batches;
  /// Where the join's key begins. Runs have their own key before it.
  std::size_t first_column = 0;

  std::vector<const Column*> column(std::size_t index) const;
  /// As a right row, stands for no match.
  RowRef none() const { return {static_cast<std::uint32_t>(batches.size()), 0}; }
};

/// Pairs of rows, one from each side of a join.
struct RowPairs {
  /// So many are worth writing, and still fit a core's cache.
  static constexpr std::size_t usual_count = std::size_t{1} << 15;

  std::vector<RowRef> left;
  std::vector<RowRef> right;

  std::size_t size() const { return left.size(); }
  void add(RowRef left_row, RowRef right_row) {
    left.push_back(left_row);
    right.push_back(right_row);
  }
  void resize(std::size_t count) {
    left.resize(count);
    right.resize(count);
  }
};

/// Writes the output of one call of a join, a column at a time.
class JoinedRows {
 public:
  JoinedRows(const JoinRows& step, const StepCall& call);

  /// Adds a row for each of `pairs`.
  void add(const JoinSide& left, const JoinSide& right, const RowPairs& pairs);
  /// Call at the end.
  void flush();

 private:
  struct PickedColumn;

  void add_blocks(const std::vector<PickedColumn>& columns, ItemRange pairs);

  const JoinRows& step_;
  const StepCall& call_;
  /// Rows that came too few at a time to make blocks of their own.
  HostBatch pending_;
};

}  // namespace yoke::detail
