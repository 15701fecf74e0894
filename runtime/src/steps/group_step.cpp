// Calls `reduce_group`. A key belongs to the partition that holds its first row, and the call for
// it streams the rest from the partitions that follow.

#include <yoke/api/values.hpp>

#include "shuffle/cells.hpp"
#include "shuffle/gather.hpp"
#include "steps/host_step.hpp"

namespace yoke::detail {
namespace {

/// Rows in order: the run's key, then the job's key and value.
struct SortedRows {
  HostBatch rows;
  std::vector<ColumnView> views;

  SortedRows() = default;
  SortedRows(const StepCall& call, const CutRange& range) {
    const std::vector<Slice> slices = call.read(range);
    if (slices.empty()) return;
    rows = gather(slices, call.sorter.sort(slices), 0);
    views = rows.views();
  }

  std::uint64_t size() const { return views.empty() ? 0 : rows.rows(); }
  std::string_view key(std::uint64_t row) const { return key_at(rows.columns.front(), row); }
};

class PartitionGroups final : public GroupCall {
 public:
  explicit PartitionGroups(const StepCall& call)
      : call_(call), type_(call.stage.type), runs_(*partitions_of(call.stage.plan.step)) {
    output.reset(type_.group_output.size());
  }

  void reduce_all() {
    CutRange range = call_.partition();
    if (range.begin.kind == Cut::inside_key) range.begin = Cut::after_key(range.begin.key);
    if (!(range.begin < range.end)) return;

    const SortedRows own(call_, range);
    if (own.size() == 0) return;
    const Cells keys(own.rows.columns.front());
    for (std::uint64_t begin = 0, end = 1; begin < own.size(); begin = end++) {
      key_ = own.key(begin);
      while (end < own.size() && are_equal_cells(keys[end], keys[begin])) ++end;
      key_columns = own.views.data() + 1;
      key_row = begin;
      point_at(own, {begin, end});
      next_partition_ = call_.batch.first_index + 1;
      type_.reduce_group(call_.stage.plan.job.bytes.data(), *this);
    }
    call_.writer.keep_rows(call_.batch.first_index, std::move(output));
  }

  void fetch_more() override {
    while (row == end_row && continues_in(next_partition_)) {
      CutRange range = runs_.partition(next_partition_++);
      range.end = std::min(range.end, Cut::after_key(key_));
      more_ = SortedRows(call_, range);
      if (more_.size() > 0) point_at(more_, {0, more_.size()});
    }
  }

  void check_output() override { call_.keep_if_large(output); }

 private:
  bool continues_in(std::uint64_t partition) const {
    const Cut& cut = runs_.cuts[partition];
    return cut.kind == Cut::inside_key && cut.key == key_;
  }

  void point_at(const SortedRows& sorted, ItemRange rows) {
    value_columns = sorted.views.data() + 1 + type_.key.size();
    row = rows.begin;
    end_row = rows.end;
  }

  const StepCall& call_;
  const JobType& type_;
  const RunLayout& runs_;
  std::string_view key_;
  std::uint64_t next_partition_ = 0;
  SortedRows more_;
};

}  // namespace

std::unique_ptr<const HostStep> make_step(const ReduceGroups&) {
  return step_from([](const StepCall& call) {
    PartitionGroups(call).reduce_all();
    return std::uint64_t{0};
  });
}

}  // namespace yoke::detail
