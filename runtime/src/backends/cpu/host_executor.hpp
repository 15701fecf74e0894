#pragma once

#include <map>
#include <utility>
#include <vector>

#include "backends/cpu/accumulator.hpp"
#include "data/reading.hpp"
#include "device/batch_rules.hpp"
#include "device/engine.hpp"

namespace yoke::detail {

/// Runs a stage's CPU code on the thread that feeds the pipeline, as each batch starts.
class HostExecutor : public StageExecutor {
 public:
  /// `state` is what the job's `setup` returned.
  HostExecutor(const Stage& stage, std::uint32_t lane_count, std::shared_ptr<void> state)
      : stage_(stage), lanes_(lane_count), state_(std::move(state)), workspace_{state_.get(), {}} {}

  void use_streams(std::uint32_t) override {}

  std::uint64_t most_batch_bytes() const override {
    return host_batch_bytes(stage_, std::uint64_t{1} << 20);
  }

  void start(LaneId lane, const BatchOrder& batch) override {
    read_batch(*stage_.input, batch.range, input_);
    const std::uint64_t input_bytes = input_.bytes();
    prepare_for_cpu(stage_, input_);
    const std::uint64_t made_bytes = fold(batch.segment, input_);
    lanes_[index_of(lane)] = {LaneStatus::done, Clock::now(),
                              host_batch_weight(stage_, input_bytes, made_bytes)};
  }

  LaneStatus poll(LaneId lane) override { return lanes_[index_of(lane)]; }

  std::uint64_t keys_in(SegmentId segment) const override {
    const auto found = segments_.find(segment);
    return found != segments_.end() ? found->second.keys() : 0;
  }
  SegmentOutput seal(SegmentId segment) override {
    auto sealed = segments_.extract(segment);
    return sealed ? std::move(sealed.mapped()).seal() : SegmentOutput{};
  }

 protected:
  /// As Accumulator::fold().
  std::uint64_t fold(SegmentId segment, const HostBatch& batch) {
    return segments_.try_emplace(segment, stage_).first->second.fold(batch, workspace_);
  }

  const Stage& stage_;
  HostBatch input_;
  std::vector<LaneStatus> lanes_;

 private:
  std::shared_ptr<void> state_;
  Workspace workspace_;
  std::map<SegmentId, Accumulator> segments_;
};

}  // namespace yoke::detail
