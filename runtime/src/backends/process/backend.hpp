#pragma once

// What the process device needs of the kind of code that its children run.

#include <cstdint>
#include <memory>
#include <vector>

#include "backends/process/child_place.hpp"
#include "device/gpu_backend.hpp"
#include "job/segment_output.hpp"
#include "job/stage.hpp"

namespace yoke::detail {

/// The items of a task that one child takes at once.
struct TaskPiece {
  std::shared_ptr<const Stage> stage;
  ItemRange range;
  /// Spelled out.
  HostBatch items = HostBatch();
};

struct PieceResult {
  /// In a form of the backend's own. It may have no columns.
  HostBatch output = HostBatch();
  Tallies tallies{};
  /// In the child.
  double seconds = 0;
};

/// Runs pieces in one child, which it starts again as often as needed. One thread makes all calls.
class Runner {
 public:
  virtual ~Runner() = default;

  /// Gets ready for this stage, and for later ones with the same code.
  virtual void load(const Stage& stage) = 0;
  /// The size of the next piece, of at most `positions`.
  virtual std::uint64_t next_piece(const Stage& stage, std::uint64_t positions) const = 0;
  /// Whether to start another piece, while one is under way.
  virtual bool works_ahead(bool is_only_child) const = 0;

  virtual void start(TaskPiece piece) = 0;
  /// Waits for the oldest piece. After it has thrown, abandon() must come next.
  virtual PieceResult finish() = 0;
  /// Drops the pieces that are under way.
  virtual void abandon() = 0;
};

/// Any thread may call.
class ProcessBackend {
 public:
  virtual ~ProcessBackend() = default;

  /// Those that children may be given. Throws Error for a driver that cannot be used.
  virtual std::vector<GpuInfo> find_gpus() const = 0;
  /// Throws DeviceUnfit if the job is not for `device`.
  virtual ChildPlanner plan_children(const Stage& stage, const DeviceInfo& device) const = 0;
  virtual std::unique_ptr<Runner> make_runner(ChildPlace place) const = 0;
  /// Makes a task's output from that of its pieces, in order.
  virtual SegmentOutput seal(const Stage& stage, const std::vector<Block>& pieces) const = 0;
};

/// Every rank calls this before it starts. The run's devices then have child processes, and the
/// rank itself runs nothing on a GPU.
void use_process_backend(std::shared_ptr<const ProcessBackend> backend);
/// Null in any other run.
std::shared_ptr<const ProcessBackend> process_backend();

}  // namespace yoke::detail
