// After a shuffle, each partition of the left side is merged with the right side's rows for its
// keys, and no key has to fit in memory on either side. The rows come by key, then by the left
// row's place in its input, then by the right row's, so neither the schedule nor the cuts change
// their order.

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "steps/host_step.hpp"
#include "steps/joined_rows.hpp"

namespace yoke::detail {
namespace {

/// The rows of some runs between two cuts, by key and then in input order.
struct MergedRows {
  MergedRows(std::vector<Slice> read, RowSorter& sorter) : slices(std::move(read)) {
    for (const Slice& slice : slices) side.batches.push_back(slice.block.get());
    if (slices.empty()) return;
    const std::span<const RowRef> sorted = sorter.sort(slices);
    order.assign(sorted.begin(), sorted.end());
  }

  std::string_view key(std::size_t index) const {
    return key_at(slices[order[index].slice].keys(), order[index].row);
  }
  /// An estimate of the memory that it holds.
  std::uint64_t bytes() const {
    std::uint64_t total = order.size() * sizeof(RowRef);
    for (const Slice& slice : slices) {
      if (slice.is_transient)
        total += slice.block->bytes() / slice.block->rows() * slice.rows.size();
    }
    return total;
  }

  std::vector<Slice> slices;
  JoinSide side{.batches = {}, .first_column = 1};
  std::vector<RowRef> order;
};

using SharedRows = std::shared_ptr<const MergedRows>;

/// The right side of a shuffled join, read a partition at a time as the keys rise.
class RightRows {
 public:
  /// No key that is asked for lies past `end`.
  RightRows(const StepCall& call, const RunLayout& runs, Cut end)
      : call_(call), runs_(runs), end_(std::move(end)) {}

  /// Calls `visit(rows, row)` for each row with `key`, in input order, and returns whether there
  /// was one. `key` is no less than in the call before, and stays valid until the next.
  template <class Visit>
  bool for_each_match(std::string_view key, Visit visit) {
    if (key != key_) seek(key);
    for (std::uint64_t i = matches_.begin; i < matches_.end; ++i)
      visit(current_, current_->order[i]);
    bool matched = !matches_.empty();
    for (std::size_t later = 0; starts_inside_key(partition_ + 1 + later); ++later) {
      const SharedRows rows = later_partition(later);
      for (const RowRef row : rows->order) visit(rows, row);
      matched |= !rows->order.empty();
    }
    return matched;
  }

  /// Those in which the last key was sought.
  const SharedRows& current() const { return current_; }

 private:
  bool starts_inside_key(std::size_t partition) const {
    const Cut& cut = runs_.cuts[partition];
    return cut.kind == Cut::inside_key && cut.key == key_;
  }

  bool lies_before_key(const Cut& cut) const {
    return cut.kind == Cut::before_key ? cut.key <= key_
                                       : cut.kind == Cut::inside_key && cut.key < key_;
  }

  SharedRows read(const Cut& begin, const Cut& end) const {
    return std::make_shared<MergedRows>(call_.read(runs_, {begin, end}), call_.sorter);
  }

  void seek(std::string_view key) {
    const bool is_first = !std::exchange(key_, key).has_value();
    held_.clear();
    held_bytes_ = 0;
    if (is_first || lies_before_key(runs_.cuts[partition_ + 1])) {
      const Cut begin{std::string(key)};
      const auto next = std::ranges::upper_bound(runs_.cuts, begin, std::less{});
      partition_ = static_cast<std::size_t>(next - runs_.cuts.begin()) - 1;
      current_.reset();
      current_ = read(begin, std::min(*next, end_));
      matches_ = {};
    }
    std::uint64_t row = matches_.end;
    while (row < current_->order.size() && current_->key(row) < key) ++row;
    matches_.begin = row;
    while (row < current_->order.size() && current_->key(row) == key) ++row;
    matches_.end = row;
  }

  /// The key's rows in a partition after the current one, counted from 0. What memory cannot hold
  /// is read again for each left row, which costs about as much as writing the pairs does.
  SharedRows later_partition(std::size_t later) {
    if (later < held_.size()) return held_[later];
    const CutRange range = runs_.partition(partition_ + 1 + later);
    SharedRows rows = read(range.begin, std::min(range.end, Cut::after_key(*key_)));
    const std::uint64_t bytes = held_bytes_ + rows->bytes();
    if (later == held_.size() && bytes <= call_.stage.resources.work_bytes / 4) {
      held_bytes_ = bytes;
      held_.push_back(rows);
    }
    return rows;
  }

  const StepCall& call_;
  const RunLayout& runs_;
  Cut end_;
  std::optional<std::string_view> key_;
  /// The partition in which the key's rows begin, its rows, and the key's among those.
  std::size_t partition_ = 0;
  SharedRows current_;
  ItemRange matches_;
  /// The first of the later partitions that the key reaches into.
  std::vector<SharedRows> held_;
  std::uint64_t held_bytes_ = 0;
};

}  // namespace

void join_partition(const JoinRows& step, const StepCall& call) {
  const MergedRows left(call.read(call.partition()), call.sorter);
  if (left.order.empty()) return;
  RightRows right(call, step.right_runs, Cut::after_key(left.key(left.order.size() - 1)));

  JoinedRows joined(step, call);
  RowPairs pairs;
  SharedRows paired_with;
  const auto write = [&] {
    if (paired_with) joined.add(left.side, paired_with->side, pairs);
    pairs.resize(0);
  };
  for (std::size_t i = 0; i < left.order.size(); ++i) {
    const auto add = [&](const SharedRows& rows, RowRef row) {
      if (rows != paired_with || pairs.size() == RowPairs::usual_count) {
        write();
        paired_with = rows;
      }
      pairs.add(left.order[i], row);
    };
    if (!right.for_each_match(left.key(i), add) && step.keeps_unmatched)
      add(right.current(), right.current()->side.none());
  }
  write();
  joined.flush();
}

}  // namespace yoke::detail
