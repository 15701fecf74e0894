#include <algorithm>
#include <concepts>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <list>
#include <map>
#include <string>
#include <thread>
#include <utility>

#include <yoke/comm/mpi_transport.hpp>
#include <yoke/comm/run_marks.hpp>

#include "launcher.hpp"
#include "mpi_calls.hpp"
#include "stall_watch.hpp"

namespace yoke::detail {
namespace {

/// The head of a message starts with an envelope, which one standing receive takes from any rank,
/// and so does each attachment. The envelope's first byte says what the rest is.
enum class Kind : std::uint8_t {
  whole_head,
  long_head,  // the size of a head that follows in pieces
  close,
  abandon,     // from rank 0, in place of close: not all ranks are there to finalise MPI
  attachment,  // the size of one that follows in pieces, and belongs to the next head
};

constexpr int envelope_tag = 0x796;
constexpr int piece_tag = 0x797;
constexpr std::size_t envelope_bytes = std::size_t{32} << 10;
/// On a slow link a heartbeat waits behind a large message, and its pieces must stand in.
constexpr std::size_t piece_bytes = std::size_t{4} << 20;

int rank_in(MPI_Comm communicator) {
  check(MPI_Comm_set_errhandler(communicator, MPI_ERRORS_RETURN), "MPI_Comm_set_errhandler");
  int rank = 0;
  check(MPI_Comm_rank(communicator, &rank), "MPI_Comm_rank");
  return rank;
}

/// Plain mpirun would end the run with a worker that does not finalise. It ends one that waits when
/// the run is over.
void wait_unless_exit_is_borne() {
  while (!launcher_bears_losses() && !job_ends_with_rank_0())
    std::this_thread::sleep_for(std::chrono::hours(1));
}

/// A buffer, and the requests that read or fill it.
struct Transfer {
  int peer = 0;
  Attachment buffer;
  /// Set if the buffer is a head that is being received.
  SharedBytes head{};
  std::vector<MPI_Request> requests{};
  std::size_t finished_requests = 0;
};

Attachment whole_of(const SharedBytes& bytes) { return {{bytes, bytes->data()}, bytes->size()}; }

std::shared_ptr<std::byte> memory_from_new(std::size_t bytes) {
  const auto owner = std::make_shared<Bytes>(bytes);
  return {owner, owner->data()};
}

struct Peer {
  std::uint64_t signs_of_life = 0;
  std::uint64_t envelopes_sent = 0;
  /// Given up on, or else the library has reported an error for it, and it will be found silent.
  bool cut_off = false;
  bool closed = false;
  /// Those that have arrived ahead of their head.
  std::vector<Attachment> attachments;
};

template <class Start>
void for_each_piece(std::size_t bytes, Start start) {
  for (std::size_t offset = 0; offset < bytes; offset += piece_bytes) {
    start(offset, static_cast<int>(std::min(piece_bytes, bytes - offset)));
  }
}

class MpiTransport final : public Transport {
 public:
  /// A guest runs inside a program that goes on using MPI afterwards.
  MpiTransport(MPI_Comm communicator, bool is_guest)
      : communicator_(communicator),
        is_guest_(is_guest),
        rank_(rank_in(communicator)),
        watch_(rank_) {
    int rank_count = 0;
    check(MPI_Comm_size(communicator_, &rank_count), "MPI_Comm_size");
    peers_.resize(static_cast<std::size_t>(rank_count));
    await_envelope();
  }

  /// An exit handler that is added this late runs first, before any that may end the process.
  ~MpiTransport() override {
    if (ends_all_ranks_) end_all_ranks_at_exit();
  }

  Rank rank() const override { return static_cast<Rank>(rank_); }
  std::uint32_t rank_count() const override { return static_cast<std::uint32_t>(peers_.size()); }

  void send(Rank to, Parcel parcel) override {
    const auto peer = static_cast<int>(to);
    if (peer == rank_) return arrived_.push_back({to, std::move(parcel)});
    for (Attachment& attachment : parcel.attachments)
      announce_and_send(peer, Kind::attachment, std::move(attachment));
    if (parcel.head->size() < envelope_bytes) {
      send_envelope(peer, Kind::whole_head, parcel.head->data(), parcel.head->size());
    } else {
      announce_and_send(peer, Kind::long_head, whole_of(parcel.head));
    }
  }
  void receive_into(const AttachmentMemory& memory) override { attachment_memory_ = memory; }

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
    peers_[index_of(peer)].attachments.clear();
    if (rank() == master_rank)
      tell_yoke_run(std::string(dropped_mark) + ' ' + std::to_string(index_of(peer)));
    if (peer == master_rank)
      tell_yoke_run(std::string(orphaned_mark) + ' ' + std::to_string(rank_));
    std::erase_if(arrived_, [&](const Message& message) { return message.from == peer; });
  }
  void set_stall_limit(double seconds) override { watch_.set_limit(seconds); }

  bool close(std::chrono::milliseconds patience) override {
    const Deadline deadline = std::chrono::steady_clock::now() + patience;
    const bool agreed = agree_to_close(deadline);
    if (is_guest_) {
      if (!agreed || abandons_ || !receive_the_rest(deadline)) end_host_program();
      stop_listening();
      return true;
    }
    if (!agreed || abandons_) {
      abandon_all();
      if (rank() == master_rank) {
        ends_all_ranks_ = true;
      } else if (agreed) {
        wait_unless_exit_is_borne();
      }
      return agreed;
    }
    if (rank() == master_rank) tell_yoke_run(closed_mark);
    stop_listening();
    check(MPI_Finalize(), "MPI_Finalize");
    return true;
  }

  void abort(int exit_code) override {
    if (is_guest_ || !(rank() == master_rank ? job_ends_with_rank_0() : launcher_bears_losses())) {
      watch_.run("MPI_Abort", [&] { return MPI_Abort(communicator_, exit_code); });
    }
    std::_Exit(exit_code);
  }

  void leave() override {
    if (is_guest_) end_host_program();
    wait_unless_exit_is_borne();
    std::_Exit(1);
  }

 private:
  using Deadline = std::chrono::steady_clock::time_point;

  Peer& peer_at(int peer) { return peers_[static_cast<std::size_t>(peer)]; }

  /// Returns whether `call`, which involves only `peer`, succeeded.
  template <class Call>
  bool with(int peer, const char* name, Call call) {
    if (!peer_at(peer).cut_off && watch_.run(name, call) != MPI_SUCCESS)
      peer_at(peer).cut_off = true;
    return !peer_at(peer).cut_off;
  }

  template <std::predicate Condition>
  bool drain(Deadline deadline, Condition condition) {
    for (advance(); !condition(); advance()) {
      if (std::chrono::steady_clock::now() > deadline) return false;
      arrived_.clear();
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
    return true;
  }

  bool agree_to_close(Deadline deadline) {
    const auto drain_until = [&](auto condition) { return drain(deadline, condition); };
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

  /// A message between two workers may still be on its way, and a library may hand it to the next
  /// communicator that the program makes.
  bool receive_the_rest(Deadline deadline) {
    for (const Peer& peer : peers_) sent_counts_.push_back(peer.envelopes_sent);
    MPI_Request counting = MPI_REQUEST_NULL;
    check(MPI_Ireduce_scatter_block(sent_counts_.data(), &envelopes_due_, 1, MPI_UINT64_T, MPI_SUM,
                                    communicator_, &counting),
          "MPI_Ireduce_scatter_block");
    return drain(deadline, [&] {
      int is_counted = 0;
      check(MPI_Test(&counting, &is_counted, MPI_STATUS_IGNORE), "MPI_Test");
      return is_counted != 0 && envelopes_received_ == envelopes_due_ && !transferring();
    });
  }

  void stop_listening() {
    check(MPI_Cancel(&envelope_request_), "MPI_Cancel");
    check(MPI_Wait(&envelope_request_, MPI_STATUS_IGNORE), "MPI_Wait");
  }

  [[noreturn]] void end_host_program() {
    std::fputs("yoke: a rank was lost, so the program that called yoke::run_on cannot go on\n",
               stderr);
    abort(1);
    std::abort();
  }

  void abandon_all() {
    for (Peer& peer : peers_) peer.cut_off = true;
    advance_transfers();
    abandoned_.push_back({0, whole_of(envelope_)});
  }

  void send_envelope(int peer, Kind kind, const void* content, std::size_t size) {
    auto envelope = std::make_shared<Bytes>(1 + size);
    envelope->front() = static_cast<std::byte>(kind);
    std::copy_n(static_cast<const std::byte*>(content), size, envelope->data() + 1);
    ++peer_at(peer).envelopes_sent;
    send_pieces(peer, whole_of(envelope), envelope_tag);
  }

  void announce_and_send(int peer, Kind kind, Attachment buffer) {
    const std::uint64_t size = buffer.bytes;
    send_envelope(peer, kind, &size, sizeof size);
    send_pieces(peer, std::move(buffer), piece_tag);
  }

  void send_pieces(int peer, Attachment buffer, int tag) {
    if (peer_at(peer).cut_off) return;
    Transfer& transfer = sending_.emplace_back(Transfer{peer, std::move(buffer)});
    for_each_piece(transfer.buffer.bytes, [&](std::size_t offset, int count) {
      with(peer, "MPI_Isend", [&] {
        return MPI_Isend(transfer.buffer.data.get() + offset, count, MPI_BYTE, peer, tag,
                         communicator_, &transfer.requests.emplace_back());
      });
    });
  }

  void await_envelope() {
    check(watch_.run("MPI_Irecv",
                     [&] {
                       return MPI_Irecv(envelope_->data(), static_cast<int>(envelope_bytes),
                                        MPI_BYTE, MPI_ANY_SOURCE, envelope_tag, communicator_,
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
    ++envelopes_received_;
    int size = 0;
    check(MPI_Get_count(&status, MPI_BYTE, &size), "MPI_Get_count");
    if (!peer_at(status.MPI_SOURCE).cut_off) open_envelope(status.MPI_SOURCE, size);
    await_envelope();
    return true;
  }

  void open_envelope(int peer, int size) {
    // MPI_Init can return although a rank has died in it, so only a word from each shows them all.
    const bool is_last_to_join =
        peer_at(peer).signs_of_life++ == 0 && ++peers_heard_ + 1 == peers_.size();
    if (is_last_to_join && rank() == master_rank && !is_guest_) tell_yoke_run(started_mark);
    switch (static_cast<Kind>(envelope_->front())) {
      case Kind::whole_head:
        receiving_[peer].push_back(
            {peer, {}, std::make_shared<Bytes>(envelope_->begin() + 1, envelope_->begin() + size)});
        break;
      case Kind::long_head: {
        const auto head = std::make_shared<Bytes>(announced_bytes());
        receive_pieces({peer, whole_of(head), head}, head->data());
        break;
      }
      case Kind::attachment: {
        const std::shared_ptr<std::byte> memory = attachment_memory_(announced_bytes());
        receive_pieces({peer, {memory, announced_bytes()}}, memory.get());
        break;
      }
      case Kind::abandon:
        abandons_ = true;
        [[fallthrough]];
      case Kind::close:
        peer_at(peer).closed = true;
        break;
    }
  }

  std::uint64_t announced_bytes() const {
    std::uint64_t size = 0;
    std::memcpy(&size, envelope_->data() + 1, sizeof size);
    return size;
  }

  /// `into` is the transfer's own buffer.
  void receive_pieces(Transfer unstarted, std::byte* into) {
    const int peer = unstarted.peer;
    Transfer& transfer = receiving_[peer].emplace_back(std::move(unstarted));
    for_each_piece(transfer.buffer.bytes, [&](std::size_t offset, int count) {
      with(peer, "MPI_Irecv", [&] {
        return MPI_Irecv(into + offset, count, MPI_BYTE, peer, piece_tag, communicator_,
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

  void take_in(Transfer& received) {
    std::vector<Attachment>& attachments = peer_at(received.peer).attachments;
    if (!received.head) return attachments.push_back(std::move(received.buffer));
    arrived_.push_back({static_cast<Rank>(received.peer),
                        {std::move(received.head), std::exchange(attachments, {})}});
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
      for (; !queue.empty() && advance(queue.front(), true); queue.pop_front())
        take_in(queue.front());
      if (peer_at(peer).cut_off) abandoned_.splice(abandoned_.end(), queue);
      entry = queue.empty() ? receiving_.erase(entry) : std::next(entry);
    }
  }

  void advance() {
    while (receive_envelope()) {
    }
    advance_transfers();
  }

  MPI_Comm communicator_;
  bool is_guest_;
  int rank_;
  StallWatch watch_;
  std::vector<Peer> peers_;
  AttachmentMemory attachment_memory_ = memory_from_new;
  std::shared_ptr<Bytes> envelope_ = std::make_shared<Bytes>(envelope_bytes);
  MPI_Request envelope_request_ = MPI_REQUEST_NULL;
  std::list<Transfer> sending_;
  /// By sender, in the order sent: a small message waits behind a large one.
  std::map<int, std::list<Transfer>> receiving_;
  /// A request cannot be taken back, so its buffer stays for as long as the process.
  std::list<Transfer>& abandoned_ = *new std::list<Transfer>;
  std::deque<Message> arrived_;
  std::size_t peers_heard_ = 0;
  bool abandons_ = false;
  bool ends_all_ranks_ = false;
  std::uint64_t envelopes_received_ = 0;
  /// Of receive_the_rest(), whose request may outlast it.
  std::vector<std::uint64_t> sent_counts_;
  std::uint64_t envelopes_due_ = 0;
};

}  // namespace

std::unique_ptr<Transport> make_mpi_transport() {
  initialise_mpi();
  // Not a duplicate: making one would wait for ever on a rank that runs another MPI program.
  return std::make_unique<MpiTransport>(MPI_COMM_WORLD, false);
}

std::unique_ptr<Transport> make_guest_transport(MPI_Comm communicator) {
  return std::make_unique<MpiTransport>(communicator, true);
}

}  // namespace yoke::detail
