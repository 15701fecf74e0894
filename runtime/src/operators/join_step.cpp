// Hash joins. A side that was broadcast is indexed once on each rank. After a shuffle, each
// partition of the left side is indexed, and the right side's rows for its keys are streamed past
// it, so that no key has to fit in memory on either side.

#include <algorithm>
#include <cstring>
#include <mutex>
#include <optional>

#include "operators/host_step.hpp"
#include "operators/row_index.hpp"
#include "shuffle/row_keys.hpp"

namespace yoke::detail {
namespace {

struct Row {
  const HostBatch* batch = nullptr;
  std::uint64_t index = 0;
};

class JoinedRows {
 public:
  JoinedRows(const JoinRows& step, const StepCall& call)
      : step_(step), call_(call), first_column_(step.way == JoinRows::Way::shuffled ? 1 : 0) {
    rows_.reset(step.key.size() + step.left.size() + step.right.size() +
                (step.keeps_unmatched ? 1 : 0));
  }

  void add(Row left, std::optional<Row> right) {
    Column* to = rows_.columns.data();
    const auto copy = [&](Row from, std::size_t column) {
      const Span<std::byte> cell = from.batch->columns[first_column_ + column].cell(from.index);
      (to++)->push(cell.data(), cell.size());
    };
    for (std::size_t i = 0; i < step_.key.size() + step_.left.size(); ++i) copy(left, i);
    for (std::size_t i = 0; i < step_.right.size(); ++i) {
      if (right) {
        copy(*right, step_.key.size() + i);
      } else {
        const std::size_t bytes = step_.right[i].is_span ? 0 : step_.right[i].element_bytes;
        std::memset((to++)->extend(1, bytes), 0, bytes);
      }
    }
    const bool matched = right.has_value();
    if (step_.keeps_unmatched) to->push(&matched, sizeof matched);
    call_.keep_if_large(rows_);
  }

  void finish() { call_.keeper.keep_rows(call_.batch.first_index, std::move(rows_)); }

 private:
  const JoinRows& step_;
  const StepCall& call_;
  /// Runs have their own key first.
  std::size_t first_column_;
  HostBatch rows_;
};

void add_entries(const Column& keys, const HostBatch& batch, ItemRange rows,
                 std::vector<RowIndex::Entry>& entries) {
  for (std::uint64_t row = rows.begin; row < rows.end; ++row) {
    entries.push_back({key_at(keys, row), &batch, static_cast<std::uint32_t>(row)});
  }
}

Row row_of(const RowIndex::Entry& entry) { return {entry.batch, entry.row}; }

class BroadcastJoin final : public HostStep {
 public:
  explicit BroadcastJoin(const JoinRows& step) : step_(step) {}

  std::uint64_t run(const StepCall& call) const override {
    const RowIndex& small = index(call.stage);
    const Column keys = hashed_keys(call.batch, step_.key);
    JoinedRows joined(step_, call);
    for (std::uint64_t index = 0; index < keys.rows; ++index) {
      const Row row{&call.batch, index};
      const bool matched = small.for_each_match(key_at(keys, index), [&](std::uint32_t entry) {
        const Row other = row_of(small.entries()[entry]);
        step_.way == JoinRows::Way::left_broadcast ? joined.add(other, row)
                                                   : joined.add(row, other);
      });
      if (!matched && step_.keeps_unmatched) joined.add(row, std::nullopt);
    }
    joined.finish();
    return 0;
  }

 private:
  const RowIndex& index(const Stage& stage) const {
    const std::lock_guard lock(mutex_);
    if (index_) return *index_;
    const HostBatch& small = stage.sides()->front();
    std::vector<RowIndex::Entry> entries;
    add_entries(keys_.emplace(hashed_keys(small, step_.key)), small, {0, small.rows()}, entries);
    return index_.emplace(std::move(entries));
  }

  const JoinRows& step_;
  mutable std::mutex mutex_;
  mutable std::optional<Column> keys_;
  mutable std::optional<RowIndex> index_;
};

/// Calls `visit(key, row)` for the rows of `runs` in `range`, holding one partition at a time.
template <class Visit>
void stream_rows(const StepCall& call, const RunLayout& runs, const CutRange& range, Visit visit) {
  auto cut = std::ranges::upper_bound(runs.cuts, range.begin, std::less{}) - 1;
  for (; *cut < range.end; ++cut) {
    for (const Slice& slice :
         call.read(runs, {std::max(*cut, range.begin), std::min(cut[1], range.end)})) {
      for (std::uint64_t row = slice.rows.begin; row < slice.rows.end; ++row) {
        visit(key_at(slice.keys(), row), Row{slice.block.get(), row});
      }
    }
  }
}

void join_partition(const JoinRows& step, const StepCall& call) {
  const std::vector<Slice> slices = call.read(call.partition());
  if (slices.empty()) return;
  std::vector<RowIndex::Entry> entries;
  for (const Slice& slice : slices) add_entries(slice.keys(), *slice.block, slice.rows, entries);
  const auto [least, greatest] = std::ranges::minmax(entries, {}, &RowIndex::Entry::key);
  const RowIndex left(std::move(entries));

  JoinedRows joined(step, call);
  std::vector<bool> matched(left.entries().size());
  stream_rows(call, step.right_runs, {{std::string(least.key)}, Cut::after_key(greatest.key)},
              [&](std::string_view key, Row right) {
                left.for_each_match(key, [&](std::uint32_t entry) {
                  matched[entry] = true;
                  joined.add(row_of(left.entries()[entry]), right);
                });
              });
  for (std::size_t entry = 0; step.keeps_unmatched && entry < matched.size(); ++entry) {
    if (!matched[entry]) joined.add(row_of(left.entries()[entry]), std::nullopt);
  }
  joined.finish();
}

}  // namespace

std::unique_ptr<const HostStep> make_step(const JoinRows& step) {
  if (step.way != JoinRows::Way::shuffled) return std::make_unique<BroadcastJoin>(step);
  return step_from([&step](const StepCall& call) {
    join_partition(step, call);
    return std::uint64_t{0};
  });
}

}  // namespace yoke::detail
