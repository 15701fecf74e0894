// Joins each batch with a side that every rank has whole. The rows come in the batch's order, and
// then in the other side's.

#include <mutex>

#include "shuffle/cells.hpp"
#include "steps/host_step.hpp"
#include "steps/join_table.hpp"

namespace yoke::detail {
namespace {

const JoinTable& table_for(const JoinRows& step, const Stage& stage) {
  KeptTable& kept = *stage.kept_table;
  const std::lock_guard lock(kept.mutex);
  if (!kept.table) {
    ThreadTeam team(stage.resources.threads);
    kept.table = std::make_shared<JoinTable>(stage.sides(), step.key.size(), team);
  }
  return *kept.table;
}

/// In its pairs, the batch's rows are on the left and the table's on the right.
class BatchJoin {
 public:
  BatchJoin(const JoinRows& step, const StepCall& call)
      : step_(step), call_(call), table_(table_for(step, call.stage)) {}

  void run() {
    const auto rows = static_cast<std::uint32_t>(call_.batch.rows());
    pairs_.left.reserve(std::min<std::size_t>(rows, RowPairs::usual_count));
    pairs_.right.reserve(pairs_.left.capacity());
    table_.for_each_candidate(call_.batch, {0, rows}, [&](std::uint32_t row, RowRef candidate) {
      pairs_.add({0, row}, candidate);
      if (pairs_.size() == RowPairs::usual_count) write(row);
    });
    write(rows);
    joined_.flush();
  }

 private:
  /// The batch's rows before `end_row` have no more candidates.
  void write(std::uint32_t end_row) {
    for (std::size_t column = 0; column < step_.key.size(); ++column) keep_equal_keys(column);
    if (step_.keeps_unmatched) add_unmatched(end_row);
    const JoinSide batch{{&call_.batch}};
    if (step_.way == JoinRows::Way::left_broadcast) {
      pairs_.left.swap(pairs_.right);
      joined_.add(table_.side(), batch, pairs_);
    } else {
      joined_.add(batch, table_.side(), pairs_);
    }
    pairs_.resize(0);
  }

  /// Each step of a pair's way from memory to its comparison is some pairs ahead of the next.
  void keep_equal_keys(std::size_t column) {
    constexpr std::size_t ahead = 24;
    const Cells own(call_.batch.columns[column]);
    std::vector<Cells> others;
    others.reserve(table_.side().batches.size());
    for (const HostBatch* batch : table_.side().batches)
      others.emplace_back(batch->columns[column]);
    const std::span left(pairs_.left);
    const std::span right(pairs_.right);
    std::size_t kept = 0;
    for (std::size_t i = 0; i < left.size(); ++i) {
      const RowRef far = right[std::min(i + 2 * ahead, left.size() - 1)];
      const RowRef near = right[std::min(i + ahead, left.size() - 1)];
      others[far.slice].prefetch_place(far.row);
      __builtin_prefetch(others[near.slice][near.row].data());
      if (!are_equal_cells(own[left[i].row], others[right[i].slice][right[i].row])) continue;
      left[kept] = left[i];
      right[kept++] = right[i];
    }
    pairs_.resize(kept);
  }

  void add_unmatched(std::uint32_t end_row) {
    RowPairs all;
    const auto add_before = [&](std::uint32_t row) {
      for (; first_unseen_row_ < row; ++first_unseen_row_)
        all.add({0, first_unseen_row_}, table_.side().none());
    };
    for (std::size_t i = 0; i < pairs_.size(); ++i) {
      add_before(pairs_.left[i].row);
      all.add(pairs_.left[i], pairs_.right[i]);
      first_unseen_row_ = pairs_.left[i].row + 1;
    }
    add_before(end_row);
    pairs_ = std::move(all);
  }

  const JoinRows& step_;
  const StepCall& call_;
  const JoinTable& table_;
  JoinedRows joined_{step_, call_};
  RowPairs pairs_;
  /// Of a left join: the first row that is not in the output yet.
  std::uint32_t first_unseen_row_ = 0;
};

}  // namespace

void join_batch(const JoinRows& step, const StepCall& call) { BatchJoin(step, call).run(); }

}  // namespace yoke::detail
