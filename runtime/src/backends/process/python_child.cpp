#include "backends/process/python_child.hpp"

#include <utility>

#include <unistd.h>

#include "base/work_queue.hpp"

namespace yoke::detail {

PythonChild::PythonChild(const std::vector<std::string>& command, const ChildPlace& place,
                         std::function<void()> on_step)
    : on_step_(std::move(on_step)) {
  auto [channel, far_end] = Channel::make_pair();
  channel_.emplace(std::move(channel));
  // What it prints goes straight to stderr, so nothing can fill up, and stdout stays the driver's.
  process_ = place.start(command, {-1, STDERR_FILENO, STDERR_FILENO, far_end.number()}, group_);
}

PythonChild::~PythonChild() {
  channel_.reset();
  if (unanswered_ == 0) process_->wait_for(0.9 * WorkQueue::patience_seconds);
}

bool PythonChild::send(const ChildRequest& request, double limit_seconds) {
  ++unanswered_;
  return watch(limit_seconds,
               [&](const Channel::Wait& wait) { return channel_->send(request, wait); });
}

std::optional<ChildReply> PythonChild::receive(double limit_seconds) {
  std::optional<ChildReply> reply;
  const auto talk = [&](const Channel::Wait& wait) {
    reply = channel_->receive<ChildReply>(wait);
    return reply.has_value();
  };
  if (watch(limit_seconds, talk)) --unanswered_;
  return reply;
}

bool PythonChild::watch(double limit_seconds,
                        const std::function<bool(const Channel::Wait&)>& talk) {
  ChildWatch waits(*process_, limit_seconds, on_step_);
  const auto wait = [&](int descriptor, short events) {
    pollfd socket{descriptor, events, 0};
    return waits.wait({&socket, 1});
  };
  if (talk(wait)) return true;
  has_hung_ = !waits.wait_for_end();
  ending_ = waits.ending();
  return false;
}

}  // namespace yoke::detail
