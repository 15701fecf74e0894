#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "net/parts.hpp"

namespace yoke::detail {

/// Fetches this rank's keys of other ranks' runs while the stage that makes them goes on. It asks
/// for one slice at a time, and only while half of shuffle.memory is free, so no sender can swamp
/// it. Nothing depends on it: what it leaves out is fetched when its partition is reduced.
class Prefetcher {
 public:
  Prefetcher(std::shared_ptr<Parts> parts, std::shared_ptr<MemoryBudget> memory)
      : parts_(std::move(parts)), memory_(std::move(memory)) {}

  void add(const RunsReady& ready);
  /// Nothing more is shelved for the stage once this returns.
  void end_stage();
  /// Since the last call.
  std::uint64_t take_fetched_bytes() { return fetched_bytes_.exchange(0); }

  /// The body of its thread.
  void serve();
  void close();

 private:
  struct OwnKeys {
    DatasetId dataset{};
    CutRange keys;
  };

  std::shared_ptr<Parts> parts_;
  std::shared_ptr<MemoryBudget> memory_;
  std::atomic<std::uint64_t> fetched_bytes_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<OwnKeys> own_;
  /// By rank.
  std::vector<std::string> hosts_;
  std::deque<RunPlace> wanted_;
  bool closed_ = false;
};

}  // namespace yoke::detail
