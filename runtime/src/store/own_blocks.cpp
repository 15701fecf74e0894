#include "store/own_blocks.hpp"

#include <utility>

namespace yoke::detail {

void OwnBlocks::add(const std::shared_ptr<DeviceBlock>& block,
                    std::shared_ptr<const BlockMemory> rows) {
  bytes_ += rows->shape().bytes();
  entries_[block.get()] = {block, std::move(rows), stage_};
}

std::shared_ptr<const BlockMemory> OwnBlocks::find(const SourceCore& block) {
  const auto found = entries_.find(&block);
  if (found == entries_.end() || found->second.has_moved) return nullptr;
  found->second.last_stage = stage_;
  return found->second.rows;
}

bool OwnBlocks::sweep() {
  return std::erase_if(entries_, [&](const auto& known) {
           const Entry& entry = known.second;
           if ((!entry.has_moved && !entry.block.expired()) || entry.rows.use_count() > 1)
             return false;
           bytes_ -= entry.rows->shape().bytes();
           return true;
         }) > 0;
}

bool OwnBlocks::evict_one(std::uint64_t idle_stages) {
  Entry* victim = nullptr;
  for (auto& [address, entry] : entries_) {
    if (entry.has_moved || entry.rows.use_count() > 1 || entry.last_stage + idle_stages > stage_)
      continue;
    if (victim == nullptr || entry.last_stage < victim->last_stage) victim = &entry;
  }
  if (victim == nullptr) return false;
  if (const std::shared_ptr<DeviceBlock> block = victim->block.lock())
    block->move_to_host(*victim->rows);
  victim->has_moved = true;
  sweep();
  return true;
}

}  // namespace yoke::detail
