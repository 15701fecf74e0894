#pragma once

#include <cstdint>
#include <map>

#include "master/device_pool.hpp"

namespace yoke::detail {

/// Numbers the stages of a run, and tells ranks of their starts, tasks and ends.
class StageChannel {
 public:
  StageChannel(Messenger& messenger, const DevicePool& devices)
      : messenger_(messenger), devices_(devices) {}

  AttemptId new_attempt() { return AttemptId{++attempts_}; }
  RoundId new_round() { return RoundId{++rounds_}; }
  /// The id for the stage that open() is given next.
  StageId next_stage() const { return StageId{static_cast<std::uint64_t>(stages_.latest) + 1}; }
  bool is_any_open() const { return !stages_.open.empty(); }

  void open(StageStart start, const Decisions& first_tasks);
  void send(StageId stage, const Decisions& decisions);
  void close(StageId stage);
  /// Ranks learn of the end with the next start.
  void close_quietly(StageId stage) { std::erase(stages_.open, stage); }
  /// A step of an exchange.
  void ask(DeviceId device, RoundId round, PeerStep step);

 private:
  std::map<Rank, Assignments> by_rank(StageId stage, const Decisions& decisions) const;

  Messenger& messenger_;
  const DevicePool& devices_;
  OpenStages stages_;
  std::uint64_t attempts_ = 0;
  std::uint64_t rounds_ = 0;
};

}  // namespace yoke::detail
