#pragma once

// What a rank and a Python child say to one another, over a socket. The child answers each request
// with one reply, in order.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/archive.hpp"
#include "base/ids.hpp"
#include "device/device_info.hpp"
#include "io/local_file.hpp"

namespace yoke::detail {

/// The socket's number in the child.
inline constexpr int channel_descriptor = 3;

struct LoadCode {
  std::string code;
  DeviceInfo device;

  void fields(auto& archive) { archive(code, device); }
};

struct CallFunction {
  StageId stage{};
  HostBatch rows = HostBatch();

  void fields(auto& archive) { archive(stage, rows); }
};

using ChildRequest = std::variant<LoadCode, CallFunction>;

struct ChildReply {
  enum class Status : std::uint8_t {
    done,
    raised,
    out_of_memory,
    /// It raised, and its GPU takes no more work from this process.
    poisoned,
  };

  Status status{};
  /// From when the child took the request up.
  double seconds = 0;
  /// As in Chunk. A call that returned nothing has no schema.
  std::uint64_t rows = 0;
  std::string schema{};
  Buffer content{};
  /// Of an exception.
  std::string headline{};
  std::string traceback{};

  void fields(auto& archive) {
    archive(status, seconds, rows, schema, content, headline, traceback);
  }
};

/// One thread may send while another receives.
class Channel {
 public:
  /// Blocks until the socket is ready for those events of poll(), or else returns false.
  using Wait = std::function<bool(int descriptor, short events)>;

  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}
  /// One end, and the socket of the other. Throws std::system_error.
  static std::pair<Channel, Descriptor> make_pair();

  // These fail if the other end has closed, or a wait has failed.
  template <class Message>
  bool send(const Message& message, const Wait& wait) const {
    ArchiveWriter writer;
    writer.length(0);
    writer.write(message);
    return send_frame(writer.bytes, wait);
  }
  template <class Message>
  std::optional<Message> receive(const Wait& wait) const {
    Buffer bytes;
    if (!receive_frame(bytes, wait)) return std::nullopt;
    return ArchiveReader({bytes.data(), bytes.size()}).read<Message>();
  }

 private:
  /// Fills in the length, for which `frame` starts with room.
  bool send_frame(std::vector<std::byte>& frame, const Wait& wait) const;
  bool receive_frame(Buffer& bytes, const Wait& wait) const;
  bool receive_bytes(void* to, std::size_t bytes, const Wait& wait) const;

  Descriptor socket_;
};

}  // namespace yoke::detail
