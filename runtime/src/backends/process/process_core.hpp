#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include <yoke/scheduler/device/task_queue.hpp>

#include "backends/process/process_device.hpp"
#include "base/digest.hpp"
#include "device/threaded_device.hpp"

namespace yoke::detail {

/// Thread 0 completes tasks. Each other thread feeds one child, with pieces from the oldest task
/// that has items left. A child claims nothing while it loads, so a recall finds its tasks whole.
class ProcessCore final : public DeviceCore {
 public:
  ProcessCore(ProcessDeviceSpec spec, DeviceContext context);
  /// One for the wide child, and one for each that may be narrow.
  static std::uint32_t threads_for(const DeviceInfo& device) { return device.threads + 2; }

  void serve(std::uint32_t thread) override;
  // Runners have time limits of their own, and show progress while they wait.
  std::uint64_t check_in() override { return 1; }

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct Work : DeviceTask {
    Order order;
    /// By the first position of each piece.
    std::map<std::uint64_t, Block> outputs{};
    Tallies tallies{};
    std::uint64_t input_bytes = 0;
    std::optional<TimePoint> last_piece_end{};
  };
  struct ClaimedPiece {
    std::shared_ptr<Work> work;
    ItemRange range;
    TimePoint claimed = Clock::now();
    std::uint64_t rows = 0;
  };
  /// Only its own thread touches it.
  struct Feeder {
    std::uint32_t child = 0;
    std::unique_ptr<Runner> runner{};
    /// What the runner has loaded, as `code_version_` counts.
    std::uint64_t code_version = 0;
    std::deque<ClaimedPiece> pieces{};
  };

  void admit_orders();
  void begin_stage(const std::shared_ptr<const Stage>& stage);
  void drop_stage();
  /// Call inside a catch block.
  void fail(const Order& order);

  void complete_tasks(Lock& lock);
  void complete(Lock& lock, Work& work);
  void report_threads();

  void feed(Lock& lock, Feeder& feeder);
  /// Returns false if there is nothing to do.
  bool step(Lock& lock, Feeder& feeder);
  void load(Lock& lock, Feeder& feeder);
  ChildPlace place_of(std::uint32_t child);
  void start_piece(Lock& lock, Feeder& feeder, const std::shared_ptr<Work>& work);
  void finish_piece(Lock& lock, Feeder& feeder);
  /// Returns how long the piece has taken an emulated device.
  double wait_out_emulation(Lock& lock, const ClaimedPiece& piece);

  const ProcessDeviceSpec spec_;
  std::optional<EmulatedTiming> timing_;

  /// These three last for as long as stages have the same code.
  std::optional<ChildPlanner> planner_;
  Digest code_digest_{};
  std::uint64_t code_version_ = 0;

  std::shared_ptr<const Stage> stage_;
  TaskQueue<Work> queue_;
  /// As the master knows it.
  std::uint32_t width_ = 1;
  /// Set while a child has found nothing to claim, and the master has yet to hear of that.
  std::optional<TimePoint> vacancy_due_;
};

}  // namespace yoke::detail
