#include "launch/attempt.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <set>
#include <sstream>
#include <system_error>
#include <thread>

#include <fmt/core.h>
#include <unistd.h>

#include "launch/crashes.hpp"
#include "launch/mpirun.hpp"
#include "launch/signals.hpp"
#include "tooling/basics.hpp"
#include "tooling/ranks.hpp"

namespace yoke::tools {
namespace {

using detail::TimePoint;

// How long mpirun is given to end by itself, in seconds.
/// After rank 0 has ended in good order. A worker may wait for a task that lost to its backup.
constexpr double orderly_patience = 30;
/// After it has ended in any other way, for the last messages.
constexpr double brief_patience = 0.3;
/// After a worker has failed before the run started, or has found rank 0 silent. Word from rank 0
/// that says otherwise may still be on its way.
constexpr double master_patience = 2;
/// After the ranks have been asked to stop, for a checkpoint.
constexpr double stop_patience = 120;
/// After SIGTERM, for ending the ranks on other hosts.
constexpr double term_patience = 4;

/// How long Ctrl-Z waits for a run that is starting, whose own deadlines would pass meanwhile.
constexpr double suspension_patience = 5;
/// For mpirun to pass a signal on. Of two that come together, it may pass on the later first.
constexpr double signal_gap_seconds = 0.3;

class Attempt {
 public:
  Attempt(const AttemptPlan& plan, InputReplay& input, OutputOnce& output)
      : plan_(plan),
        input_(input),
        streams_{{{Pipe(),
                   {plan.mark, [this, &output](auto text) { print(output.add(text)); },
                    [this](auto line) { on_mark(line, true); }}},
                  {Pipe(),
                   {plan.mark, [this](auto text) { write_out(STDERR_FILENO, text); },
                    [this](auto line) { on_mark(line, false); }}}}},
        mpirun_(plan.command, input.restart().number(), streams_[0].pipe.writing.number(),
                streams_[1].pipe.writing.number()) {
    for (Stream& stream : streams_) stream.pipe.writing = Descriptor();
    if (plan.spawn_seconds) spawn_deadline_ = waking_time_in(*plan.spawn_seconds);
  }

  Ending run() {
    while (!mpirun_.exit_code() && waking_time() < deadline()) {
      relay(20);
      // Until then, it would end a rank that is not yet listening.
      if ((started_ || reached_ == Reached::running) && detail::take_dump_signal())
        mpirun_.signal(SIGUSR1);
      pass_on_suspension();
      // A run that has concluded has no checkpoint to go on from, and needs none.
      if (!is_stopping() && !has_concluded_ && !master_exit_code_)
        is_interrupted_ = plan_.wants_change();
      if (is_stopping()) ask_to_stop();
    }
    const std::optional<int> own_exit_code = mpirun_.exit_code();
    is_ending_ranks_ = !own_exit_code;
    mpirun_.signal(SIGTERM);
    for (const TimePoint end = waking_time_in(term_patience);
         !mpirun_.exit_code() && waking_time() < end;)
      relay(20);
    // What is left is in the pipes, unless a stray process keeps writing.
    for (int reads = 0; reads < 64 && relay(0); ++reads) {
    }
    for (Stream& stream : streams_) stream.filter.flush();
    Ending result = ending(own_exit_code);
    result.reached = reached_;
    result.did_all_answer = closed_;
    return result;
  }

 private:
  struct Stream {
    Pipe pipe;
    MarkFilter filter;
  };

  bool is_stopping() const { return is_interrupted_ || stop_signal_count() > 0; }

  bool lacks_checkpoints() const {
    return plan_.needs_checkpoints && reached_ == Reached::running && !is_saving_;
  }

  /// Asks again as the run gets further, since ranks that were not there yet have not heard.
  void ask_to_stop() {
    if (asked_at_ == reached_ || reached_ == Reached::nothing) return;
    asked_at_ = reached_;
    // mpirun would follow a SIGTERM with SIGKILL after one second.
    mpirun_.signal(SIGUSR2);
    stop_deadline_ = waking_time_in(stop_patience);
  }

  void pass_on_suspension() {
    if (!is_suspension_wanted()) {
      suspension_deadline_ = TimePoint::max();
      return;
    }
    suspension_deadline_ = std::min(suspension_deadline_, waking_time_in(suspension_patience));
    if (reached_ == Reached::running || waking_time() >= suspension_deadline_) suspend_with_ranks();
  }

  void suspend_with_ranks() {
    const auto pause = [] {
      std::this_thread::sleep_for(std::chrono::duration<double>(signal_gap_seconds));
    };
    mpirun_.signal(SIGTSTP);
    pause();
    suspend();
    // The second is for an mpirun that was slow to pass the first two on.
    mpirun_.signal(SIGCONT);
    pause();
    mpirun_.signal(SIGCONT);
  }

  /// Returns 0 or the errno. Gives up at a stop signal, since the reader may never go on.
  int write_out(int descriptor, std::string_view bytes) {
    for (const int signals = stop_signal_count(); !bytes.empty();) {
      const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
      if (written >= 0) {
        bytes.remove_prefix(static_cast<std::size_t>(written));
      } else if (errno == EAGAIN) {
        pollfd writable{descriptor, POLLOUT, 0};
        ::poll(&writable, 1, -1);
      } else if (errno != EINTR) {
        return errno;
      }
      if (bytes.empty()) break;
      if (signals != stop_signal_count()) return EINTR;
      // Ctrl-Z stops a pager too, which then reads no more.
      if (is_suspension_wanted()) suspend_with_ranks();
    }
    return 0;
  }

  Ending ending(std::optional<int> mpirun_exit_code) const {
    const auto failure = [](int exit_code, bool may_restart) {
      return Ending{exit_code, may_restart ? Ending::Kind::failed : Ending::Kind::refused};
    };
    if (stdout_error_ == EPIPE) return {128 + SIGPIPE};
    if (crashes_.verdict() && master_exit_code_ != 0) throw Error(*crashes_.verdict());
    if (lacks_checkpoints()) {
      throw InputError(
          "--watch-hosts needs a checkpoint to go on from after each change; add --yoke-set "
          "checkpoint.dir=FOLDER");
    }
    if (was_cut_short_) {
      throw Error(
          "rank 0 ended with exit code 0 before the run had finished; look for a call of _exit(0) "
          "in the job's code");
    }
    if (stop_signal_count() > 0 && (master_exit_code_ != 0 || stdout_error_ != 0))
      return {stopped_exit_code()};
    if (stdout_error_ != 0)
      throw Error("cannot write the results to stdout: " +
                  std::generic_category().message(stdout_error_));
    if (is_interrupted_ && master_exit_code_ != 0) return {1, Ending::Kind::interrupted};
    if (!started_ && first_failed_) {
      const bool was_killed = is_from_signal(first_failed_->exit_code);
      if (was_killed || !master_exit_code_ || is_from_signal(*master_exit_code_)) {
        Ending result = failure(first_failed_->exit_code, was_killed);
        result.failed_start = first_failed_;
        return result;
      }
    }
    if (master_exit_code_ == 0) return {0};
    if (master_exit_code_) {
      return failure(*master_exit_code_,
                     master_exit_code_ == 1 || is_from_signal(*master_exit_code_));
    }
    const bool was_lost = started_ || reached_ == Reached::running;
    if (was_lost) detail::print_notice("rank 0 was lost, and its exit code with it");
    if (reached_ == Reached::nothing && waking_time() >= spawn_deadline_)
      detail::print_notice("mpirun has started no rank; a host may have stopped answering");
    return failure(mpirun_exit_code.value_or(0) != 0 ? *mpirun_exit_code : 1, was_lost);
  }

  TimePoint deadline() const {
    if (stop_signal_count() > 1 || stdout_error_ != 0 || crashes_.verdict() || lacks_checkpoints())
      return {};
    if (master_exit_code_) {
      const bool is_orderly =
          !is_from_signal(*master_exit_code_) && (closed_ || (!started_ && master_exit_code_ == 0));
      return detail::seconds_after(master_end_, is_orderly ? orderly_patience : brief_patience);
    }
    // With no rank, there is nothing to save.
    if (reached_ == Reached::nothing && !first_failed_)
      return is_stopping() ? TimePoint{} : spawn_deadline_;
    const bool is_stuck =
        started_ ? !std::ranges::includes(dropped_, orphaned_) : first_failed_.has_value();
    return is_stuck ? detail::seconds_after(bad_news_, master_patience) : stop_deadline_;
  }

  /// Returns whether there was any output.
  bool relay(int patience_ms) {
    std::array<pollfd, 3> awaited{{{streams_[0].pipe.reading.number(), POLLIN, 0},
                                   {streams_[1].pipe.reading.number(), POLLIN, 0},
                                   input_.awaited()}};
    if (::poll(awaited.data(), awaited.size(), patience_ms) <= 0) return false;
    if (awaited[2].revents != 0) input_.advance();
    bool any = false;
    for (std::size_t i = 0; i < streams_.size(); ++i) {
      if (awaited[i].revents == 0) continue;
      const ssize_t count = ::read(awaited[i].fd, piece_.data(), piece_.size());
      if (count == 0) streams_[i].pipe.reading = Descriptor();
      if (count > 0) streams_[i].filter.add({piece_.data(), static_cast<std::size_t>(count)});
      any = true;
    }
    return any;
  }

  void print(std::string_view text) {
    if (stdout_error_ == 0) stdout_error_ = write_out(STDOUT_FILENO, text);
  }

  void on_mark(std::string_view line, bool is_on_stdout) {
    std::istringstream words{std::string(line)};
    std::string what;
    int rank = 0;
    int exit_code = 0;
    words >> what >> rank;
    if (what == detail::started_mark) {
      started_ = true;
      // Lines from different hosts can overtake each other.
      if (first_failed_) on_failure(*first_failed_);
    }
    is_saving_ |= what == detail::saving_mark;
    closed_ |= what == detail::closed_mark;
    if (what == spawned_mark) reached_ = std::max(reached_, Reached::spawned);
    if (what == detail::running_mark) reached_ = Reached::running;
    if (what == detail::begun_mark || what == detail::concluded_mark) {
      has_concluded_ = what == detail::concluded_mark;
      is_unfinished_ = !has_concluded_;
    }
    if (what == detail::crashed_mark) crashes_.add(rank, words);
    if (what == detail::dropped_mark) dropped_.insert(rank);
    if (what == detail::orphaned_mark && orphaned_.insert(rank).second) bad_news_ = waking_time();
    if (what != ended_mark || !(words >> exit_code)) return;
    // Only on stderr does it follow rank 0's own marks.
    if (rank == 0 && !is_on_stdout) was_cut_short_ = exit_code == 0 && is_unfinished_;
    // Only on stdout does it show that all the output has come.
    if (rank == 0 && is_on_stdout && !master_exit_code_) {
      master_exit_code_ = exit_code;
      master_end_ = waking_time();
    } else if (!is_on_stdout && exit_code != 0 && !is_ending_ranks_) {
      EndedRank failed{static_cast<std::uint32_t>(rank), "", exit_code};
      words >> failed.host;
      on_failure(failed);
    }
  }

  void on_failure(const EndedRank& failed) {
    if (!started_ && failed.rank > 0) {
      if (first_failed_ || master_exit_code_) return;
      first_failed_ = failed;
      bad_news_ = waking_time();
    } else if (is_from_signal(failed.exit_code) && !closed_ && !is_stopping()) {
      // The other ranks will only find it silent, and cannot tell why.
      detail::print_notice(failed.description());
    }
  }

  const AttemptPlan& plan_;
  InputReplay& input_;
  std::array<Stream, 2> streams_;
  Child mpirun_;
  std::string piece_ = std::string(std::size_t{64} << 10, '\0');

  Reached reached_ = Reached::nothing;
  bool started_ = false;
  bool is_saving_ = false;
  bool closed_ = false;
  bool is_ending_ranks_ = false;
  std::optional<int> master_exit_code_;
  TimePoint master_end_;
  /// The first worker to fail before the run had started.
  std::optional<EndedRank> first_failed_;
  /// The workers that rank 0 has given up on, and those that have given up on it.
  std::set<int> dropped_;
  std::set<int> orphaned_;
  Crashes crashes_;
  bool is_unfinished_ = false;
  bool has_concluded_ = false;
  bool was_cut_short_ = false;
  bool is_interrupted_ = false;
  /// How far the run was when it was last asked to stop.
  std::optional<Reached> asked_at_;
  TimePoint bad_news_;
  TimePoint stop_deadline_ = TimePoint::max();
  TimePoint spawn_deadline_ = TimePoint::max();
  TimePoint suspension_deadline_ = TimePoint::max();
  int stdout_error_ = 0;
};

}  // namespace

Ending run_attempt(const AttemptPlan& plan, InputReplay& input, OutputOnce& output) {
  return Attempt(plan, input, output).run();
}

}  // namespace yoke::tools
