#include "store/device_store.hpp"

#include <algorithm>

#include <yoke/api/error.hpp>
#include <yoke/scheduler/cache/block_rules.hpp>

namespace yoke::detail {

void DeviceStore::begin_stage(const std::string& job_key, DatasetId dataset,
                              std::uint64_t room_bytes) {
  own_.begin_stage();
  own_.sweep();
  room_bytes_ = room_bytes;
  job_key_ = job_key;
  if (dataset != DatasetId{}) ++stage_;
  if (job_key_ == ceiling_job_key_) ceiling_stage_ = stage_;
  if (ceiling_stage_ + passes_until_block_unused < stage_) ceiling_bytes_ = no_ceiling;
}

void DeviceStore::stop_growing() {
  ceiling_bytes_ = resident_bytes_;
  ceiling_job_key_ = job_key_;
  ceiling_stage_ = stage_;
}

std::uint64_t DeviceStore::room_for(DatasetId dataset) const {
  const auto own = resident_bytes_of_.find(dataset);
  const std::uint64_t own_bytes = own != resident_bytes_of_.end() ? own->second : 0;
  const std::uint64_t most_bytes = std::min(room_bytes_, ceiling_bytes_);
  return own_bytes + (most_bytes - std::min(most_bytes, resident_bytes_));
}

ItemRange DeviceStore::next_batch(DatasetId dataset, ItemRange unstarted, std::uint64_t items,
                                  const BatchSizer& sizer) const {
  return batch_around_blocks(
      unstarted, items, sizer, entries_.lower_bound({dataset, unstarted.begin}),
      entries_.lower_bound({dataset, unstarted.end}),
      [](const auto& entry) { return ItemRange{entry.first.second, entry.second.end}; });
}

DeviceStore::Found DeviceStore::find(DatasetId dataset, ItemRange range, bool spelled_out) {
  const auto found = entries_.find({dataset, range.begin});
  if (found == entries_.end() || found->second.end != range.end) return {};
  Entry& entry = found->second;
  entry.last_stage = stage_;
  if (spelled_out && entry.resident && !entry.resident->shape().is_spelled_out()) {
    set_resident(dataset, entry, nullptr);
  }
  return {entry.resident, entry.spilled};
}

bool DeviceStore::make_room(std::uint64_t bytes) {
  const auto fits = [&] {
    return resident_bytes_ + bytes <= std::min(room_bytes_, ceiling_bytes_);
  };
  if (!fits() && !(drop_unused() && fits())) return false;
  while (resident_bytes() + bytes > room_bytes_) {
    if (!own_.sweep() && !replicas_.drop_one() && !own_.evict_one(1)) return false;
  }
  return true;
}

bool DeviceStore::make_room_for_own(std::uint64_t bytes) {
  // Evicting a block costs as much as downloading the new one, so it must be unlikely to be read.
  constexpr std::uint64_t stages_until_unused = 8;
  while (resident_bytes() + bytes > room_bytes_) {
    if (bytes > room_bytes_ || (!own_.sweep() && !own_.evict_one(stages_until_unused)))
      return false;
  }
  return true;
}

void DeviceStore::keep(DatasetId dataset, ItemRange range,
                       std::shared_ptr<const BlockMemory> block) {
  Entry& entry = entry_for(dataset, range);
  entry.spilled.reset();
  set_resident(dataset, entry, std::move(block));
}

void DeviceStore::spill(DatasetId dataset, ItemRange range, const HostBatch& batch) {
  if (std::optional<Reservation> memory = reserve_on_host(batch.bytes())) {
    keep_on_host(dataset, range, std::make_shared<HostBlock>(batch.copy(), std::move(*memory)));
  }
}

void DeviceStore::keep_on_host(DatasetId dataset, ItemRange range,
                               std::shared_ptr<const HostBlock> block) {
  entry_for(dataset, range).spilled = std::move(block);
}

bool DeviceStore::evict_one() {
  return own_.sweep() || replicas_.drop_one() || own_.evict_one(1) || evict_copy() ||
         own_.evict_one(0);
}

bool DeviceStore::evict_copy() {
  auto victim = entries_.end();
  for (auto next = entries_.begin(); next != entries_.end(); ++next) {
    if (next->second.resident.use_count() != 1) continue;
    if (victim == entries_.end() || next->second.last_stage <= victim->second.last_stage) {
      victim = next;
    }
  }
  if (victim == entries_.end()) return false;
  move_to_host(victim);
  stop_growing();
  return true;
}

void DeviceStore::evict(DatasetId dataset) {
  try {
    auto next = entries_.lower_bound({dataset, 0});
    while (next != entries_.end() && next->first.first == dataset)
      next = next->second.resident.use_count() == 1 ? move_to_host(next) : std::next(next);
  } catch (const Error&) {
    // They are only copies, and the next job to use the device will find out what is wrong with it.
    drop(dataset);
  }
}

DeviceStore::Entries::iterator DeviceStore::move_to_host(Entries::iterator resident) {
  Entry& entry = resident->second;
  if (!entry.spilled && host_) {
    if (auto memory = Reservation::of(*host_, entry.resident->shape().bytes())) {
      entry.spilled = std::make_shared<HostBlock>(entry.resident->to_host(), std::move(*memory));
    }
  }
  set_resident(resident->first.first, entry, nullptr);
  return entry.spilled ? std::next(resident) : erase(resident);
}

void DeviceStore::drop(DatasetId dataset) {
  own_.sweep();
  replicas_.drop(dataset);
  auto next = entries_.lower_bound({dataset, 0});
  while (next != entries_.end() && next->first.first == dataset) next = erase(next);
  if (resident_bytes_of_.erase(dataset) > 0) ceiling_bytes_ = no_ceiling;
}

DeviceStore::Entry& DeviceStore::entry_for(DatasetId dataset, ItemRange range) {
  auto next = entries_.upper_bound({dataset, range.begin});
  if (next != entries_.begin() && std::prev(next)->first.first == dataset) --next;
  while (next != entries_.end() && next->first < Key{dataset, range.end}) {
    const ItemRange held{next->first.second, next->second.end};
    next = held == range || held.end <= range.begin ? std::next(next) : erase(next);
  }
  Entry& entry = entries_[{dataset, range.begin}];
  entry.end = range.end;
  entry.last_stage = stage_;
  return entry;
}

void DeviceStore::set_resident(DatasetId dataset, Entry& entry,
                               std::shared_ptr<const BlockMemory> block) {
  const std::uint64_t before = entry.resident ? entry.resident->shape().bytes() : 0;
  const std::uint64_t after = block ? block->shape().bytes() : 0;
  resident_bytes_ = resident_bytes_ - before + after;
  std::uint64_t& of_dataset = resident_bytes_of_[dataset];
  of_dataset = of_dataset - before + after;
  entry.resident = std::move(block);
}

DeviceStore::Entries::iterator DeviceStore::erase(Entries::iterator entry) {
  set_resident(entry->first.first, entry->second, nullptr);
  return entries_.erase(entry);
}

std::optional<Reservation> DeviceStore::reserve_on_host(std::uint64_t bytes) {
  if (!host_) return std::nullopt;
  return Reservation::of(*host_, bytes, [&] { return drop_unused(); });
}

bool DeviceStore::drop_unused() {
  if (std::exchange(swept_in_stage_, stage_) == stage_) return false;
  for (auto next = entries_.begin(); next != entries_.end();) {
    next = next->second.last_stage + passes_until_block_unused < stage_ ? erase(next)
                                                                        : std::next(next);
  }
  return true;
}

}  // namespace yoke::detail
