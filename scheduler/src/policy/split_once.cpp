#include <algorithm>
#include <utility>

#include <yoke/scheduler/policy/policy.hpp>

#include "profiling.hpp"
#include "timing_rounds.hpp"

namespace yoke::detail {
namespace {

/// Divides the pending items by weight, once. Only the loss of a device divides them again.
class SplitOnce : public Policy {
 public:
  std::uint64_t next_task_items(const StageView& stage, DeviceId id) override {
    if (split_among_ != stage.usable_devices) split(stage);
    return quota_[index_of(id)] - stage[id].assigned_items;
  }

 protected:
  bool has_split() const { return split_among_ > 0; }

 private:
  /// Any scale will do.
  virtual double weight(const StageView& stage, DeviceId device) const = 0;

  void split(const StageView& stage) {
    std::vector<double> weights(stage.devices.size());
    for (std::uint32_t i = 0; i < weights.size(); ++i) {
      if (stage.devices[i].usable) weights[i] = weight(stage, DeviceId{i});
    }
    if (std::ranges::max(weights) == 0) {
      std::ranges::transform(stage.devices, weights.begin(), &DeviceView::usable);
    }
    quota_ = apportion(stage.pending_items, weights);
    for (std::size_t i = 0; i < quota_.size(); ++i) quota_[i] += stage.devices[i].assigned_items;
    split_among_ = stage.usable_devices;
  }

  /// What each device's `assigned_items` will be when it has its share.
  std::vector<std::uint64_t> quota_;
  std::size_t split_among_ = 0;
};

class Equal final : public SplitOnce {
  double weight(const StageView&, DeviceId) const override { return 1; }
};

class Weighted final : public SplitOnce {
 public:
  explicit Weighted(std::vector<double> weights) : weights_(std::move(weights)) {}

 private:
  double weight(const StageView&, DeviceId device) const override {
    return weights_.at(index_of(device));
  }

  std::vector<double> weights_;
};

class Proportional final : public SplitOnce {
 public:
  explicit Proportional(double profile_share) : profile_share_(profile_share) {}

  std::uint64_t next_task_items(const StageView& stage, DeviceId id) override {
    if (has_split()) return SplitOnce::next_task_items(stage, id);
    const std::uint64_t most_items = profile_items(stage) / (2 * stage.usable_devices);
    if (const auto items = rounds_.next_task_items(stage, id, most_items)) return *items;
    // Beside a device that is too slow to wait for, each is timed at its own pace.
    if (rounds_.completed() || all_profiled(stage)) return SplitOnce::next_task_items(stage, id);
    return profiling_task_items(stage, stage[id], most_items / 2);
  }

 private:
  std::uint64_t profile_items(const StageView& stage) const {
    return clamp_items(profile_share_ * static_cast<double>(stage.total_items), 0,
                       stage.total_items);
  }

  bool all_profiled(const StageView& stage) {
    const bool spent = stage.total_items - stage.pending_items >= profile_items(stage);
    for (; profiled_devices_ < stage.devices.size(); ++profiled_devices_) {
      const DeviceView& device = stage.devices[profiled_devices_];
      if (device.usable && !(device.speed.measured() && (spent || is_profiled(device)))) {
        return false;
      }
    }
    return true;
  }

  double weight(const StageView& stage, DeviceId device) const override {
    return rounds_.completed() ? rounds_.items_per_second(device) : stage[device].speed.speed();
  }

  double profile_share_;
  TimingRounds rounds_;
  /// The devices before this one need no more timing.
  std::size_t profiled_devices_ = 0;
};

}  // namespace

std::unique_ptr<Policy> make_equal() { return std::make_unique<Equal>(); }

std::unique_ptr<Policy> make_weighted(std::vector<double> weights) {
  return std::make_unique<Weighted>(std::move(weights));
}

std::unique_ptr<Policy> make_proportional(double profile_share) {
  return std::make_unique<Proportional>(profile_share);
}

}  // namespace yoke::detail
