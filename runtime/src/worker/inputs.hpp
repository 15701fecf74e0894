#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "net/parts.hpp"

namespace yoke::detail {

class Preparers;
class PrepareService;

/// One stage's input on one rank. It hears which tasks the rank's devices have, so that a kind of
/// input that is slow to get can work ahead. This kind does not.
class InputFeed {
 public:
  explicit InputFeed(SourcePtr input) : source(std::move(input)) {}
  virtual ~InputFeed() = default;

  const SourcePtr source;

  /// A device has been given that task, or is done with it.
  virtual void expect(std::uint32_t /*device*/, ItemRange /*task*/) {}
  virtual void forget(std::uint32_t /*device*/, ItemRange /*task*/) {}
  /// Whether work ahead, or the decoding of a shard, has got on since the last call.
  virtual bool take_progress();
  /// Adds what it has counted since the last call.
  virtual void add_counts(TasksDone& /*message*/) {}
};

/// Opens the input of a rank's stages, and answers other ranks that ask for theirs.
class Inputs {
 public:
  Inputs(const Settings& settings, const Share& share, std::shared_ptr<Parts> parts);
  Inputs(const Inputs&) = delete;
  Inputs& operator=(const Inputs&) = delete;

  /// The feed is to be dropped when the stage ends.
  std::unique_ptr<InputFeed> open(const StagePlan& plan) const;
  void on(Rank from, Fetch request);
  void close();

 private:
  std::shared_ptr<Parts> parts_;
  std::shared_ptr<Preparers> preparers_;
  std::shared_ptr<PrepareService> service_;
};

}  // namespace yoke::detail
