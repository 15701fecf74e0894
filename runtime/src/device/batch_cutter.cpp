#include "device/batch_cutter.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "device/batch_rules.hpp"

namespace yoke::detail {

BatchCutter::BatchCutter(const Stage& stage, Engine& engine, const StageExecutor& run,
                         Tuning& tuning)
    : stage_(stage), engine_(engine), executor_(run), tuning_(tuning) {
  set_limits();
}

void BatchCutter::set_limits() {
  BatchLimits limits = batch_limits_of(stage_);
  limits.most_items = std::min(limits.most_items, most_items_);
  limits.most_bytes = executor_.most_batch_bytes();
  limits.target_seconds =
      std::max(limits.target_seconds, tuning_.streams.batch_seconds(stage_.is_shared));
  limits.may_be_wide = stage_.plan.maps();
  if (stage_.plan.maps()) limits.watchdog_seconds = engine_.watchdog_seconds();
  tuning_.sizer.set_limits(limits);
  tuning_.resident_sizer.set_limits(limits);
}

std::uint64_t BatchCutter::next_items(ItemRange uncut, std::uint64_t task_items) {
  if (tuning_.sizer.is_trial(tuning_.sizer.next(uncut.size()))) tuning_.readers.hurry();
  // Equal batches within the readers' limit leave no sliver at the end.
  const std::uint64_t batches =
      (uncut.size() - 1) / tuning_.readers.most_batch_items(task_items) + 1;
  return std::min(tuning_.sizer.next(uncut.size()), (uncut.size() - 1) / batches + 1);
}

void BatchCutter::cut(TaskWork& work, std::uint64_t items, InputQueue& queue) {
  const ItemRange uncut = work.unclaimed.front();
  CutBatch batch{&work,
                 engine_.store().next_batch(stage_.plan.input.cache, uncut, items, tuning_.sizer)};
  std::unique_ptr<BatchRead> read;
  if (const std::optional<InputRules> rules = executor_.input_rules()) {
    DeviceStore::Found found =
        engine_.store().find(stage_.plan.input.cache, batch.range, rules->spelled_out);
    if (!found.resident && !found.spilled) {
      ResidentBlock results = engine_.find_results(stage_.input, batch.range, *rules);
      batch.range = results.range;
      found.resident = std::move(results.block);
    }
    if (found.resident) batch.input.blocks.push_back({batch.range, found.resident});
    if (!found.resident || rules->on_host) {
      read =
          std::make_unique<BatchRead>(*stage_.input, batch.range, std::move(found.spilled), *rules);
    } else if (rules->may_join != nullptr) {
      join_blocks(batch, uncut.end, *rules);
    }
  }
  last_items_ = batch.range.size();
  work.unclaimed.claim_until(batch.range.end);
  queue.add(std::move(batch), std::move(read));
}

void BatchCutter::join_blocks(CutBatch& batch, std::uint64_t uncut_end, const InputRules& rules) {
  DeviceStore& store = engine_.store();
  const BatchShape& first = batch.input.blocks.front().block->shape();
  const std::uint64_t most_end =
      batch.range.begin + tuning_.resident_sizer.next(uncut_end - batch.range.begin);
  while (batch.range.end < most_end) {
    ResidentBlock next{
        store.next_batch(stage_.plan.input.cache, {batch.range.end, most_end}, 1, tuning_.sizer),
        nullptr};
    next.block = store.find(stage_.plan.input.cache, next.range, rules.spelled_out).resident;
    if (!next.block) next = engine_.find_results(stage_.input, {batch.range.end, most_end}, rules);
    if (!next.block || !rules.may_join(first, next.block->shape())) return;
    batch.range.end = next.range.end;
    batch.input.blocks.push_back(std::move(next));
  }
}

void BatchCutter::observe(const BatchOrder& batch, const LaneStatus& status, double seconds) {
  set_limits();
  tuning_.resident_sizer.observe(batch.range.size(), status.output_weight_bytes,
                                 status.record.times.compute_seconds);
  if (batch.input.blocks.size() <= 1)
    tuning_.sizer.observe(batch.range.size(), status.weight_bytes, seconds);
}

bool BatchCutter::start_small_if_late(const BatchOrder& batch, double seconds) {
  constexpr std::uint64_t late_batch_divisor = 16;
  const BatchLimits limits = batch_limits_of(stage_);
  if (seconds <= limits.timeout_seconds) return false;
  most_items_ = std::clamp<std::uint64_t>(batch.range.size() / late_batch_divisor, 1, most_items_);
  tuning_.sizer = tuning_.resident_sizer = BatchSizer(limits);
  set_limits();
  return true;
}

void BatchCutter::overflowed(const BatchOrder& batch) {
  tuning_.resident_sizer.overflowed(batch.range.size());
  if (batch.input.blocks.size() <= 1) tuning_.sizer.overflowed(batch.range.size());
}

}  // namespace yoke::detail
