#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include <yoke/scheduler/stage/stage_view.hpp>

namespace yoke::detail {

/// Sizes the tasks of one stage.
class Policy {
 public:
  virtual ~Policy() = default;

  /// The size of `device`'s next task, or 0 to be asked again later. Asked only while items are
  /// pending. With no task running anywhere, some device must get one.
  virtual std::uint64_t next_task_items(const StageView& stage, DeviceId device) = 0;

  /// Whether the scheduler may take late tasks back, and run backups of them.
  virtual bool allows_rescues() const { return false; }
  /// Whether it copes with devices that come and go. If not, `adaptive` then takes over.
  virtual bool allows_sharing() const { return false; }
  /// Whether it may be offered single items for idle threads, and out of their order.
  virtual bool takes_single_items() const { return false; }
};

struct AdaptiveSettings {
  double min_task_seconds = 2e-3;
  double max_task_seconds = 10;
  /// Multiplies the length that tasks would have between those limits.
  double task_scale = 1;
};

/// Keeps measuring, and sizes each task by predicted time so that all devices end together.
std::unique_ptr<Policy> make_adaptive(const AdaptiveSettings& settings = {});

std::unique_ptr<Policy> make_equal();
/// Splits once by `weights`, which are by DeviceId, finite, and 0 or more. Devices of weight 0 work
/// only when no other is left.
std::unique_ptr<Policy> make_weighted(std::vector<double> weights);
/// Runs short tasks on up to `profile_share` of the items, then splits once by speed.
std::unique_ptr<Policy> make_proportional(double profile_share = 0.1);

/// Tasks of one size: by default, a hundredth of an equal share.
std::unique_ptr<Policy> make_queue(std::optional<std::uint64_t> task_items = {});
/// Adaptive weighted factoring: each round hands out one part in `factor` of what is left, in
/// proportion to the speeds measured so far.
std::unique_ptr<Policy> make_factoring(double factor = 2);

}  // namespace yoke::detail
