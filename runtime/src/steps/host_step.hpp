#pragma once

// The stages that the runtime's own code runs.

#include <cstdint>
#include <memory>

#include "job/host_step.hpp"

namespace yoke::detail {

/// Null for a step that calls the user's code on the device. It keeps references into `step`.
std::unique_ptr<const HostStep> make_host_step(const Step& step);

std::unique_ptr<const HostStep> make_step(const ReduceGroups& step);
std::unique_ptr<const HostStep> make_step(const FormatRows& step);
std::unique_ptr<const HostStep> make_step(const WriteRows& step);
std::unique_ptr<const HostStep> make_step(const CopyRows& step);
std::unique_ptr<const HostStep> make_step(const WriteParts& step);

/// The two ways to join: with a side that was broadcast, and after a shuffle.
void join_batch(const JoinRows& step, const StepCall& call);
void join_partition(const JoinRows& step, const StepCall& call);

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
