#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <yoke/scheduler/stage/stage_view.hpp>

namespace yoke::detail {

/// Times the devices in rounds of one task each, of sizes that grow fourfold. Who gets which items
/// does not depend on the order of events, so a split by these speeds comes out alike in every run.
class TimingRounds {
 public:
  /// The size of `device`'s next task, or 0 while it must wait. Nothing once all are timed, or a
  /// round has kept the others waiting too long. No task grows past `most_items`.
  std::optional<std::uint64_t> next_task_items(const StageView& stage, DeviceId device,
                                               std::uint64_t most_items);

  bool completed() const { return state_ == State::completed; }
  /// Once completed.
  double items_per_second(DeviceId device) const { return devices_[index_of(device)].speed; }

 private:
  enum class State : std::uint8_t { running, completed, given_up };
  struct Device {
    /// Of its task in this round; 0 once it is timed.
    std::uint64_t items = 0;
    std::uint64_t assigned_before = 0;
    TaskSample last{};
    double speed = 0;
  };

  void close_round(const StageView& stage, std::uint64_t most_items);

  State state_ = State::running;
  std::vector<Device> devices_;
  /// The next device to get its task of the round.
  std::size_t turn_ = 0;
  double round_began_ = 0;
};

}  // namespace yoke::detail
