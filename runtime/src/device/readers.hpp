#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>

#include "base/clock.hpp"
#include "base/work_queue.hpp"

namespace yoke::detail {

/// One piece of a reader's work, and how it went.
class ReaderJob {
 public:
  explicit ReaderJob(std::function<void()> body) : body_(std::move(body)) {}

  /// Runs the body on the calling thread, as one of `readers` at work.
  void run(std::uint32_t readers);

  bool has_begun() const { return state_ != State::waiting; }
  bool has_ended() const { return state_ == State::ended; }

  /// These once it has ended.
  std::exception_ptr take_failure() { return std::exchange(failure_, nullptr); }
  TimePoint end() const { return end_; }
  double seconds() const { return seconds_; }
  double working_seconds() const { return working_seconds_; }
  std::uint32_t readers() const { return readers_; }

 private:
  friend class Readers;
  enum class State : std::uint8_t { waiting, running, ended };

  std::function<void()> body_;
  std::atomic<State> state_ = State::waiting;
  std::exception_ptr failure_;
  TimePoint end_;
  double seconds_ = 0;
  double working_seconds_ = 0;
  std::uint32_t readers_ = 0;
};

using ReaderJobPtr = std::shared_ptr<ReaderJob>;

/// Runs one stage's jobs on a device's reader threads, up to a number at once. Only the thread that
/// feeds the device calls. Its destructor drops the jobs that wait, and waits for those that run.
class Readers {
 public:
  /// A reader calls `wake` after each job.
  Readers(WorkQueue& threads, std::function<void()> wake);
  Readers(const Readers&) = delete;
  Readers& operator=(const Readers&) = delete;
  ~Readers();

  void set_count(std::uint32_t count);
  /// The most jobs that have run at once since the last call.
  std::uint32_t take_peak();

  /// Jobs begin in the order posted, but those that take results go before any read: they free the
  /// memory that holds the device back.
  ReaderJobPtr post_read(std::function<void()> body);
  ReaderJobPtr post_results(std::function<void()> body);
  /// Ends a read that has not begun, without running it.
  void cancel(const ReaderJobPtr& job);
  /// Returns whether all jobs had ended by `deadline`.
  bool wait_until_idle(TimePoint deadline);

 private:
  struct Shared {
    std::function<void()> wake;
    std::mutex mutex{};
    std::condition_variable thread_left{};
    std::deque<ReaderJobPtr> results{};
    std::deque<ReaderJobPtr> reads{};
    std::uint32_t count = 1;
    /// The threads that have been called, and those of them that are in a job.
    std::uint32_t threads = 0;
    std::uint32_t running = 0;
    std::uint32_t peak = 0;

    void serve();
  };

  ReaderJobPtr post(std::deque<ReaderJobPtr>& queue, std::function<void()> body);
  /// With the lock held.
  void call_threads();

  WorkQueue& threads_;
  std::shared_ptr<Shared> shared_;
};

}  // namespace yoke::detail
