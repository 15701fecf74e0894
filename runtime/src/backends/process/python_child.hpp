#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backends/process/channel.hpp"
#include "backends/process/child_place.hpp"

namespace yoke::detail {

/// One Python process, from its start to its end. Once a call has failed, only ending() is left.
class PythonChild {
 public:
  /// `on_step` is as in ChildWatch. Throws std::system_error.
  PythonChild(const std::vector<std::string>& command, const ChildPlace& place,
              std::function<void()> on_step);
  /// Gives one that is idle a moment to close its files, and then kills all that it has started.
  ~PythonChild();

  // Each of these may take `limit_seconds`.
  bool send(const ChildRequest& request, double limit_seconds);
  std::optional<ChildReply> receive(double limit_seconds);

  bool has_hung() const { return has_hung_; }
  /// As ChildWatch::ending().
  const std::string& ending() const { return ending_; }
  const Child& process() const { return *process_; }

 private:
  /// Runs `talk` with a Channel::Wait, and finds out what became of the child if that fails.
  bool watch(double limit_seconds, const std::function<bool(const Channel::Wait&)>& talk);

  std::function<void()> on_step_;
  GuardedGroup group_;
  std::optional<Channel> channel_;
  std::unique_ptr<Child> process_;
  std::uint32_t unanswered_ = 0;
  bool has_hung_ = false;
  std::string ending_;
};

}  // namespace yoke::detail
