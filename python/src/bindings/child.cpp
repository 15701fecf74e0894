#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

#include <fcntl.h>
#include <poll.h>

#include "bindings/bindings.hpp"

namespace yoke::python {
namespace {

using detail::ChildReply;
using detail::ChildRequest;

bool wait_for_socket(int descriptor, short events) {
  pollfd socket{descriptor, events, 0};
  ::poll(&socket, 1, -1);
  return true;
}

/// A child's end of its channel. A thread takes in the next batch while the function runs.
class RankChannel {
 public:
  RankChannel() {
    ::fcntl(detail::channel_descriptor, F_SETFD, FD_CLOEXEC);
    std::thread([inbox = inbox_] { inbox->fill(); }).detach();
  }

  /// A CellBatch; the code and the device's name, kind and memory; or None once the rank has
  /// closed.
  nb::object receive() {
    std::optional<ChildRequest> request = without_gil([&] { return inbox_->take(); });
    taken_ = detail::Clock::now();
    if (!request) return nb::none();
    if (auto* const call = std::get_if<detail::CallFunction>(&*request)) {
      stage_ = call->stage;
      return nb::cast(CellBatch{std::move(call->rows)});
    }
    const auto& [code, device] = std::get<detail::LoadCode>(*request);
    return nb::make_tuple(bytes_of(code), device.name, std::string(name_of(device.kind)),
                          device.memory_bytes);
  }

  /// That of the last batch.
  std::uint64_t stage() const { return static_cast<std::uint64_t>(stage_); }

  /// `content` is a pyarrow.Buffer, which the caller keeps alive.
  void send_result(std::uint64_t rows, const nb::bytes& schema, std::uintptr_t content,
                   std::size_t bytes) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): pyarrow gives addresses as numbers.
    const auto* const first = reinterpret_cast<const std::byte*>(content);
    send({.rows = rows,
          .schema = std::string(view_of(schema)),
          .content = detail::Buffer::borrow(first, bytes)});
  }

  void send_failure(ChildReply::Status status, std::string headline, std::string traceback) {
    send({.status = status, .headline = std::move(headline), .traceback = std::move(traceback)});
  }

 private:
  struct Inbox {
    void fill() {
      for (bool is_open = true; is_open;) {
        std::optional<ChildRequest> request = channel.receive<ChildRequest>(wait_for_socket);
        is_open = request.has_value();
        const std::lock_guard lock(mutex);
        requests.push_back(std::move(request));
        filled.notify_one();
      }
    }
    std::optional<ChildRequest> take() {
      std::unique_lock lock(mutex);
      filled.wait(lock, [&] { return !requests.empty(); });
      std::optional<ChildRequest> request = std::move(requests.front());
      requests.pop_front();
      return request;
    }

    const detail::Channel channel{detail::Descriptor(detail::channel_descriptor)};
    std::mutex mutex;
    std::condition_variable filled;
    std::deque<std::optional<ChildRequest>> requests;
  };

  void send(ChildReply reply) {
    reply.seconds = detail::seconds_between(taken_, detail::Clock::now());
    without_gil([&] { return inbox_->channel.send(reply, wait_for_socket); });
  }

  std::shared_ptr<Inbox> inbox_ = std::make_shared<Inbox>();
  detail::TimePoint taken_;
  detail::StageId stage_{};
};

}  // namespace

void bind_child(nb::module_& module) {
  nb::enum_<ChildReply::Status>(module, "Failure")
      .value("raised", ChildReply::Status::raised)
      .value("out_of_memory", ChildReply::Status::out_of_memory)
      .value("poisoned", ChildReply::Status::poisoned);
  nb::class_<RankChannel>(module, "RankChannel")
      .def(nb::init<>())
      .def("receive", &RankChannel::receive)
      .def_prop_ro("stage", &RankChannel::stage)
      .def("send_result", &RankChannel::send_result)
      .def("send_failure", &RankChannel::send_failure);
}

}  // namespace yoke::python
