#include "backends/process/channel.hpp"

#include <cerrno>

#include <poll.h>
#include <sys/socket.h>

#include "io/child.hpp"

namespace yoke::detail {
namespace {

/// Calls `move(done)`, which sends or receives, until it has moved all `bytes`.
bool move_all(std::size_t bytes, const auto& move, const auto& wait) {
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t moved = move(done);
    if (moved > 0) {
      done += static_cast<std::size_t>(moved);
    } else if (moved == 0 || (errno != EAGAIN && errno != EINTR) || !wait()) {
      return false;
    }
  }
  return true;
}

}  // namespace

std::pair<Channel, Descriptor> Channel::make_pair() {
  auto [own_end, far_end] = make_sockets();
  // The system cuts this down to what it allows.
  constexpr int buffer_bytes = 4 << 20;
  for (const int end : {own_end.number(), far_end.number()})
    ::setsockopt(end, SOL_SOCKET, SO_SNDBUF, &buffer_bytes, sizeof buffer_bytes);
  return {Channel(std::move(own_end)), std::move(far_end)};
}

bool Channel::send_frame(std::vector<std::byte>& frame, const Wait& wait) const {
  const std::uint64_t length = frame.size() - sizeof length;
  std::memcpy(frame.data(), &length, sizeof length);
  const auto send_rest = [&](std::size_t done) {
    return ::send(socket_.number(), frame.data() + done, frame.size() - done,
                  MSG_DONTWAIT | MSG_NOSIGNAL);
  };
  return move_all(frame.size(), send_rest, [&] { return wait(socket_.number(), POLLOUT); });
}

bool Channel::receive_frame(Buffer& bytes, const Wait& wait) const {
  std::uint64_t length = 0;
  return receive_bytes(&length, sizeof length, wait) &&
         receive_bytes(bytes.extend(length), length, wait);
}

bool Channel::receive_bytes(void* to, std::size_t bytes, const Wait& wait) const {
  const auto receive_rest = [&](std::size_t done) {
    return ::recv(socket_.number(), static_cast<std::byte*>(to) + done, bytes - done, MSG_DONTWAIT);
  };
  return move_all(bytes, receive_rest, [&] { return wait(socket_.number(), POLLIN); });
}

}  // namespace yoke::detail
