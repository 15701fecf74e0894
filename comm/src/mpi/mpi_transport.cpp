#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <list>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>

#include <mpi.h>

#include <yoke/comm/mpi_transport.hpp>
#include <yoke/comm/run_marks.hpp>

#include "launcher.hpp"
#include "stall_watch.hpp"

namespace yoke::detail {
namespace {

/// Every message starts with an envelope, which one standing receive takes from any rank. The
/// envelope's first byte says what the rest is.
enum class Kind : std::uint8_t {
  whole_message,
  announcement,  // the size of a message that follows in pieces
  close,
  abandon,  // from rank 0, in place of close: not all ranks are there to finalise MPI
};

constexpr int envelope_tag = 0x796;
constexpr int piece_tag = 0x797;
constexpr std::size_t envelope_bytes = std::size_t{32} << 10;
/// On a slow link a heartbeat waits behind a large message, and its pieces must stand in.
constexpr std::size_t piece_bytes = std::size_t{4} << 20;

void check(int status, const char* call) {
  if (status == MPI_SUCCESS) return;
  std::string text(MPI_MAX_ERROR_STRING, '\0');
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  text.resize(static_cast<std::size_t>(length));
  throw std::runtime_error(std::string(call) + " failed: " + text);
}

int join_mpi() {
  initialise_mpi();
  // Not a duplicate: making one would wait for ever on a rank that runs another MPI program.
  check(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN), "MPI_Comm_set_errhandler");
  int rank = 0;
  check(MPI_Comm_rank(MPI_COMM_WORLD, &rank), "MPI_Comm_rank");
  return rank;
}

/// Plain mpirun would end the run with a worker that does not finalise. It ends one that waits when
/// the run is over.
void wait_unless_exit_is_borne() {
  while (!launcher_bears_losses()) std::this_thread::sleep_for(std::chrono::hours(1));
}

/// A buffer, and the requests that read or fill it.
struct Transfer {
  int peer = 0;
  SharedBytes bytes;
  std::vector<MPI_Request> requests{};
  std::size_t finished_requests = 0;
};

struct Peer {
  std::uint64_t signs_of_life = 0;
  /// Given up on, or else the library has reported an error for it, and it will be found silent.
  bool cut_off = false;
  bool closed = false;
};

template <class Start>
void for_each_piece(std::size_t bytes, Start start) {
  for (std::size_t offset = 0; offset < bytes; offset += piece_bytes) {
    start(offset, static_cast<int>(std::min(piece_bytes, bytes - offset)));
  }
}

class MpiTransport final : public Transport {
 public:
  MpiTransport() : rank_(join_mpi()), watch_(rank_) {
    int rank_count = 0;
    check(MPI_Comm_size(MPI_COMM_WORLD, &rank_count), "MPI_Comm_size");
    peers_.resize(static_cast<std::size_t>(rank_count));
    await_envelope();
    if (rank() == master_rank) tell_yoke_run(started_mark);
  }

  Rank rank() const override { return static_cast<Rank>(rank_); }
  std::uint32_t rank_count() const override { return static_cast<std::uint32_t>(peers_.size()); }

  void send(Rank to, SharedBytes bytes) override {
    const auto peer = static_cast<int>(to);
    if (peer == rank_) {
      arrived_.push_back({to, std::move(bytes)});
    } else if (bytes->size() < envelope_bytes) {
      send_envelope(peer, Kind::whole_message, bytes->data(), bytes->size());
    } else {
      const std::uint64_t size = bytes->size();
      send_envelope(peer, Kind::announcement, &size, sizeof size);
      send_pieces(peer, std::move(bytes), piece_tag);
    }
  }

  std::optional<Message> poll() override {
    if (arrived_.empty()) advance();
    if (arrived_.empty()) return std::nullopt;
    Message message = std::move(arrived_.front());
    arrived_.pop_front();
    return message;
  }

  bool transferring() const override { return !sending_.empty() || !receiving_.empty(); }

  std::uint64_t signs_of_life(Rank peer) const override {
    return peers_[index_of(peer)].signs_of_life;
  }
  void give_up_on(Rank peer) override {
    peers_[index_of(peer)].cut_off = true;
    if (rank() == master_rank)
      tell_yoke_run(std::string(dropped_mark) + ' ' + std::to_string(index_of(peer)));
    if (peer == master_rank)
      tell_yoke_run(std::string(orphaned_mark) + ' ' + std::to_string(rank_));
    std::erase_if(arrived_, [&](const Message& message) { return message.from == peer; });
  }
  void set_stall_limit(double seconds) override { watch_.set_limit(seconds); }

  bool close(std::chrono::milliseconds patience) override {
    const bool agreed = agree_to_close(std::chrono::steady_clock::now() + patience);
    if (!agreed || abandons_) {
      abandon_all();
      if (rank() == master_rank) {
        end_all_ranks_at_exit();
      } else if (agreed) {
        wait_unless_exit_is_borne();
      }
      return agreed;
    }
    if (rank() == master_rank) tell_yoke_run(closed_mark);
    check(MPI_Cancel(&envelope_request_), "MPI_Cancel");
    check(MPI_Wait(&envelope_request_, MPI_STATUS_IGNORE), "MPI_Wait");
    check(MPI_Finalize(), "MPI_Finalize");
    return true;
  }

  void abort(int exit_code) override {
    if (!under_yoke_run() && (rank() == master_rank || !launcher_bears_losses())) {
      watch_.run("MPI_Abort", [&] { return MPI_Abort(MPI_COMM_WORLD, exit_code); });
    }
    std::_Exit(exit_code);
  }

  void leave() override {
    wait_unless_exit_is_borne();
    std::_Exit(1);
  }

 private:
  Peer& peer_at(int peer) { return peers_[static_cast<std::size_t>(peer)]; }

  /// Returns whether `call`, which involves only `peer`, succeeded.
  template <class Call>
  bool with(int peer, const char* name, Call call) {
    if (!peer_at(peer).cut_off && watch_.run(name, call) != MPI_SUCCESS)
      peer_at(peer).cut_off = true;
    return !peer_at(peer).cut_off;
  }

  bool agree_to_close(std::chrono::steady_clock::time_point deadline) {
    const auto drain_until = [&](auto condition) {
      for (advance(); !condition(); advance()) {
        if (std::chrono::steady_clock::now() > deadline) return false;
        arrived_.clear();
        std::this_thread::sleep_for(std::chrono::microseconds(50));
      }
      return true;
    };
    const auto quiet = [&] { return !transferring(); };
    const auto all_closed = [&] {
      return std::all_of(peers_.begin() + 1, peers_.end(),
                         [](const Peer& peer) { return peer.closed || peer.cut_off; });
    };

    // A rank keeps receiving until every rank's sends have ended, or one could wait for ever.
    if (!drain_until(quiet)) return false;
    if (rank() == master_rank) {
      const bool all_came = drain_until(all_closed);
      abandons_ = !all_came || std::ranges::any_of(peers_, &Peer::cut_off);
      for (int peer = 1; peer < std::ssize(peers_); ++peer)
        send_envelope(peer, abandons_ ? Kind::abandon : Kind::close, nullptr, 0);
      if (!all_came) return false;
    } else {
      send_envelope(0, Kind::close, nullptr, 0);
      if (!drain_until([&] { return peers_.front().closed; })) return false;
    }
    return drain_until(quiet);
  }

  void abandon_all() {
    for (Peer& peer : peers_) peer.cut_off = true;
    advance_transfers();
    abandoned_.push_back({0, envelope_});
  }

  void send_envelope(int peer, Kind kind, const void* content, std::size_t size) {
    auto envelope = std::make_shared<Bytes>(1 + size);
    envelope->front() = static_cast<std::byte>(kind);
    std::copy_n(static_cast<const std::byte*>(content), size, envelope->data() + 1);
    send_pieces(peer, std::move(envelope), envelope_tag);
  }

  void send_pieces(int peer, SharedBytes bytes, int tag) {
    if (peer_at(peer).cut_off) return;
    Transfer& transfer = sending_.emplace_back(Transfer{peer, std::move(bytes)});
    for_each_piece(transfer.bytes->size(), [&](std::size_t offset, int count) {
      with(peer, "MPI_Isend", [&] {
        return MPI_Isend(transfer.bytes->data() + offset, count, MPI_BYTE, peer, tag,
                         MPI_COMM_WORLD, &transfer.requests.emplace_back());
      });
    });
  }

  void await_envelope() {
    check(watch_.run("MPI_Irecv",
                     [&] {
                       return MPI_Irecv(envelope_->data(), static_cast<int>(envelope_bytes),
                                        MPI_BYTE, MPI_ANY_SOURCE, envelope_tag, MPI_COMM_WORLD,
                                        &envelope_request_);
                     }),
          "MPI_Irecv");
  }

  bool receive_envelope() {
    int done = 0;
    MPI_Status status;
    const int result =
        watch_.run("MPI_Test", [&] { return MPI_Test(&envelope_request_, &done, &status); });
    if (result != MPI_SUCCESS && acknowledge_failures()) {
      if (envelope_request_ == MPI_REQUEST_NULL) await_envelope();
      return false;
    }
    check(result, "MPI_Test");
    if (done == 0) return false;
    int size = 0;
    check(MPI_Get_count(&status, MPI_BYTE, &size), "MPI_Get_count");
    if (!peer_at(status.MPI_SOURCE).cut_off) open_envelope(status.MPI_SOURCE, size);
    await_envelope();
    return true;
  }

  void open_envelope(int peer, int size) {
    ++peer_at(peer).signs_of_life;
    switch (static_cast<Kind>(envelope_->front())) {
      case Kind::whole_message:
        receiving_[peer].push_back(
            {peer, std::make_shared<Bytes>(envelope_->begin() + 1, envelope_->begin() + size)});
        break;
      case Kind::announcement:
        receive_pieces(peer);
        break;
      case Kind::abandon:
        abandons_ = true;
        [[fallthrough]];
      case Kind::close:
        peer_at(peer).closed = true;
        break;
    }
  }

  void receive_pieces(int peer) {
    std::uint64_t size = 0;
    std::memcpy(&size, envelope_->data() + 1, sizeof size);
    const auto bytes = std::make_shared<Bytes>(size);
    Transfer& transfer = receiving_[peer].emplace_back(Transfer{peer, bytes});
    for_each_piece(size, [&](std::size_t offset, int count) {
      with(peer, "MPI_Irecv", [&] {
        return MPI_Irecv(bytes->data() + offset, count, MPI_BYTE, peer, piece_tag, MPI_COMM_WORLD,
                         &transfer.requests.emplace_back());
      });
    });
  }

  /// Returns whether it has ended well.
  bool advance(Transfer& transfer, bool receives) {
    for (std::size_t& next = transfer.finished_requests; next < transfer.requests.size(); ++next) {
      int done = 0;
      with(transfer.peer, "MPI_Test",
           [&] { return MPI_Test(&transfer.requests[next], &done, MPI_STATUS_IGNORE); });
      if (done == 0) return false;
      if (receives) ++peer_at(transfer.peer).signs_of_life;
    }
    return !peer_at(transfer.peer).cut_off;
  }

  void advance_transfers() {
    for (auto next = sending_.begin(); next != sending_.end();) {
      const auto transfer = next++;
      if (advance(*transfer, false)) {
        sending_.erase(transfer);
      } else if (peer_at(transfer->peer).cut_off) {
        abandoned_.splice(abandoned_.end(), sending_, transfer);
      }
    }
    for (auto entry = receiving_.begin(); entry != receiving_.end();) {
      auto& [peer, queue] = *entry;
      for (; !queue.empty() && advance(queue.front(), true); queue.pop_front()) {
        arrived_.push_back({static_cast<Rank>(peer), std::move(queue.front().bytes)});
      }
      if (peer_at(peer).cut_off) abandoned_.splice(abandoned_.end(), queue);
      entry = queue.empty() ? receiving_.erase(entry) : std::next(entry);
    }
  }

  void advance() {
    while (receive_envelope()) {
    }
    advance_transfers();
  }

  int rank_;
  StallWatch watch_;
  std::vector<Peer> peers_;
  std::shared_ptr<Bytes> envelope_ = std::make_shared<Bytes>(envelope_bytes);
  MPI_Request envelope_request_ = MPI_REQUEST_NULL;
  std::list<Transfer> sending_;
  /// By sender, in the order sent: a small message waits behind a large one.
  std::map<int, std::list<Transfer>> receiving_;
  /// A request cannot be taken back, so its buffer stays for as long as the process.
  std::list<Transfer>& abandoned_ = *new std::list<Transfer>;
  std::deque<Message> arrived_;
  bool abandons_ = false;
};

}  // namespace

std::unique_ptr<Transport> make_mpi_transport() { return std::make_unique<MpiTransport>(); }

}  // namespace yoke::detail
