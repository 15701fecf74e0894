#pragma once

// The blocks of results that stay on the device that made them.

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "data/batch_shape.hpp"
#include "data/blocks.hpp"
#include "store/block_store.hpp"

namespace yoke::detail {

/// Rows in a device's memory. Only the thread that feeds the device may be their last owner.
class BlockMemory {
 public:
  virtual ~BlockMemory() = default;
  virtual const BatchShape& shape() const = 0;
  virtual HostBatch to_host() const = 0;
};

/// What the sealed segments of a stage have left on a device.
struct ResidentCount {
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;

  void operator+=(ResidentCount more) {
    rows += more.rows;
    bytes += more.bytes;
  }
};

/// Tells the master that a device's blocks cannot be read. Any thread may call.
class BlockLoss {
 public:
  explicit BlockLoss(std::function<void(std::string cause)> report) : report_(std::move(report)) {}

  /// Throws RankLost, but only after confirm(): by then the master has withdrawn all that depends
  /// on the blocks, so no job fails for it.
  [[noreturn]] void raise(const std::string& cause);
  /// The master has given the device up, or the run is ending.
  void confirm();
  bool is_confirmed() const;

 private:
  std::function<void(std::string)> report_;
  mutable std::mutex mutex_;
  std::condition_variable confirmed_;
  bool is_reported_ = false;
  bool is_confirmed_ = false;
};

class DeviceBlock;

/// Brings rows of one device's blocks to the host. Any thread may call.
class BlockReader {
 public:
  virtual ~BlockReader() = default;
  /// Blocks. Throws RankLost if the device is lost.
  virtual BlockRows fetch(std::shared_ptr<const DeviceBlock> block, ItemRange rows) = 0;
};

/// Lies on its device until the DeviceStore there needs the memory, and then on the host or on
/// disk. Any thread may read it. Its spans lie side by side.
class DeviceBlock final : public SourceCore {
 public:
  /// One of the two is set, or neither once the device has closed.
  struct Place {
    std::shared_ptr<const BlockMemory> on_device;
    Block on_host;
  };

  /// `host` takes the rows if they have to leave the device.
  DeviceBlock(const std::shared_ptr<const BlockMemory>& rows, std::shared_ptr<BlockReader> reader,
              std::shared_ptr<BlockStore> host);

  void read(std::uint64_t begin, std::uint64_t end, BatchWriter out) const override;
  /// Downloads only those rows, and keeps no copy.
  BlockRows on_host(ItemRange rows) const;

  /// For the BlockReader.
  Place place() const;
  /// For the DeviceStore, which owns `rows`.
  void move_to_host(const BlockMemory& rows);

 private:
  std::shared_ptr<BlockReader> reader_;
  std::shared_ptr<BlockStore> host_;
  mutable std::mutex mutex_;
  std::weak_ptr<const BlockMemory> on_device_;
  Block on_host_;
};

}  // namespace yoke::detail
