#pragma once

// The stages that the runtime's own code runs: every Step but MapItems.

#include <cstdint>
#include <memory>
#include <vector>

#include "job/keeper.hpp"

namespace yoke::detail {

/// One batch, on the thread of some device.
struct StepCall {
  const Stage& stage;
  /// Spelled out. In a stage over partitions it has one, whose number is `first_index`.
  const HostBatch& batch;
  const Keeper& keeper;
  RowSorter& sorter;

  std::vector<Slice> read(const CutRange& range) const { return read(*stage.plan.runs, range); }
  std::vector<Slice> read(const RunLayout& runs, const CutRange& range) const;
  CutRange partition() const { return stage.plan.runs->partition(batch.first_index); }

  /// Keeps `rows`, and empties them, once they are enough for a block.
  void keep_if_large(HostBatch& rows) const;
};

class HostStep {
 public:
  virtual ~HostStep() = default;
  /// Many threads call at once. Returns the bytes that it made, which bear on the next batch's
  /// size.
  virtual std::uint64_t run(const StepCall& call) const = 0;
};

/// Null for a stage that maps. The step keeps references into `stage`'s plan.
std::unique_ptr<const HostStep> make_host_step(const Stage& stage);

std::unique_ptr<const HostStep> make_step(const ReduceGroups& step);
std::unique_ptr<const HostStep> make_step(const JoinRows& step);
std::unique_ptr<const HostStep> make_step(const FormatRows& step);
std::unique_ptr<const HostStep> make_step(const WriteRows& step);

/// A step that keeps no state between its calls.
template <class Body>
std::unique_ptr<const HostStep> step_from(Body body) {
  struct Stateless final : HostStep {
    explicit Stateless(Body given) : run_batch(std::move(given)) {}
    std::uint64_t run(const StepCall& call) const override { return run_batch(call); }
    Body run_batch;
  };
  return std::make_unique<Stateless>(std::move(body));
}

}  // namespace yoke::detail
