#include "net/prefetcher.hpp"

#include <algorithm>

#include "store/block_store.hpp"

namespace yoke::detail {

void Prefetcher::add(const RunsReady& ready) {
  const std::lock_guard lock(mutex_);
  const auto home = std::ranges::find(ready.homes, parts_->rank(), &KeyHome::rank);
  if (home != ready.homes.end()) {
    hosts_ = ready.host_of_rank;
    const bool is_last = home + 1 == ready.homes.end();
    own_ = {ready.dataset,
            {{home->first_key}, is_last ? Cut{.kind = Cut::past_all} : Cut{home[1].first_key}}};
  }
  if (!own_) return;
  for (const RunPlace& run : ready.runs) {
    // What lies on a GPU of this host may come over NCCL, and is quick to fetch otherwise.
    const bool is_near = run.gpu ? hosts_[index_of(run.holder)] == hosts_[index_of(parts_->rank())]
                                 : run.holder == parts_->rank();
    if (!is_near) wanted_.push_back(run);
  }
  changed_.notify_one();
}

void Prefetcher::end_stage() {
  const std::lock_guard lock(mutex_);
  own_.reset();
  wanted_.clear();
}

void Prefetcher::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return closed_ || !wanted_.empty(); });
    if (closed_) return;
    const RunPlace run = wanted_.front();
    wanted_.pop_front();
    if (memory_->used_bytes() > memory_->limit_bytes() / 2) continue;
    const OwnKeys own = *own_;

    lock.unlock();
    Slice slice;
    try {
      Fetched fetched = parts_->fetch(run.holder, RunRange{own.dataset, {run.id}, own.keys});
      const SliceHead head = fetched.slices.front();
      slice = {keep_in_memory(fetched.batches.at(head.batch), memory_), head.rows, head.position,
               head.first_run_row};
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): whoever needs the run will
                                       // hear why
    }
    lock.lock();
    if (!slice.block || !own_ || own_->dataset != own.dataset) continue;
    fetched_bytes_ += slice.block->bytes();
    parts_->run_store().put(own.dataset, run.id, std::move(slice), own.keys);
  }
}

void Prefetcher::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  own_.reset();
  changed_.notify_one();
}

}  // namespace yoke::detail
