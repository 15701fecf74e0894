#include "store/device_block.hpp"

#include <utility>

#include "base/failure.hpp"

namespace yoke::detail {

void BlockLoss::raise(const std::string& cause) {
  std::unique_lock lock(mutex_);
  if (!is_confirmed_ && !std::exchange(is_reported_, true)) report_(cause);
  confirmed_.wait(lock, [&] { return is_confirmed_; });
  throw RankLost("a GPU was lost with data that only it had: " + cause);
}

void BlockLoss::confirm() {
  const std::lock_guard lock(mutex_);
  is_confirmed_ = true;
  confirmed_.notify_all();
}

bool BlockLoss::is_confirmed() const {
  const std::lock_guard lock(mutex_);
  return is_confirmed_;
}

DeviceBlock::DeviceBlock(const std::shared_ptr<const BlockMemory>& rows,
                         std::shared_ptr<BlockReader> reader, std::shared_ptr<BlockStore> host)
    : SourceCore({.positions = rows->shape().rows(),
                  .columns = static_cast<std::uint32_t>(rows->shape().columns.size())}),
      reader_(std::move(reader)),
      host_(std::move(host)),
      on_device_(rows) {}

void DeviceBlock::read(std::uint64_t begin, std::uint64_t end, BatchWriter out) const {
  if (begin == end) return;
  const BlockRows found = on_host({begin, end});
  out.append(*found.block, found.rows.begin, found.rows.end);
}

BlockRows DeviceBlock::on_host(ItemRange rows) const {
  if (const std::lock_guard lock(mutex_); on_host_) return {on_host_, rows};
  if (!rows.empty())
    return reader_->fetch(std::static_pointer_cast<const DeviceBlock>(shared_from_this()), rows);
  const auto none = std::make_shared<HostBatch>();
  none->reset(shape().columns);
  return {none, {}};
}

DeviceBlock::Place DeviceBlock::place() const {
  const std::lock_guard lock(mutex_);
  return {on_device_.lock(), on_host_};
}

void DeviceBlock::move_to_host(const BlockMemory& rows) {
  Block copy = host_->keep(rows.to_host());
  const std::lock_guard lock(mutex_);
  on_host_ = std::move(copy);
  on_device_.reset();
}

}  // namespace yoke::detail
