#include "device/readers.hpp"

#include <algorithm>
#include <ctime>

#include <sys/resource.h>

namespace yoke::detail {
namespace {

struct ThreadUse {
  double cpu_seconds;
  /// Times that it went to sleep. Waiting for a core is not one.
  std::int64_t sleeps;

  static ThreadUse now() {
    timespec time{};
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    rusage usage{};
    ::getrusage(RUSAGE_THREAD, &usage);
    return {static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec),
            usage.ru_nvcsw};
  }
};

}  // namespace

void ReaderJob::run(std::uint32_t readers) {
  const ThreadUse before = ThreadUse::now();
  const TimePoint start = Clock::now();
  try {
    std::exchange(body_, nullptr)();
  } catch (...) {
    failure_ = std::current_exception();
  }
  end_ = Clock::now();
  seconds_ = seconds_between(start, end_);
  const ThreadUse after = ThreadUse::now();
  working_seconds_ =
      after.sleeps > before.sleeps ? after.cpu_seconds - before.cpu_seconds : seconds_;
  readers_ = readers;
  state_ = State::ended;
}

Readers::Readers(WorkQueue& threads, std::function<void()> wake)
    : threads_(threads), shared_(std::make_shared<Shared>(std::move(wake))) {}

Readers::~Readers() {
  std::unique_lock lock(shared_->mutex);
  shared_->results.clear();
  shared_->reads.clear();
  shared_->thread_left.wait(lock, [&] { return shared_->running == 0; });
}

void Readers::set_count(std::uint32_t count) {
  const std::lock_guard lock(shared_->mutex);
  shared_->count = count;
  call_threads();
}

std::uint32_t Readers::take_peak() {
  const std::lock_guard lock(shared_->mutex);
  return std::exchange(shared_->peak, shared_->running);
}

ReaderJobPtr Readers::post_read(std::function<void()> body) {
  return post(shared_->reads, std::move(body));
}

ReaderJobPtr Readers::post_results(std::function<void()> body) {
  return post(shared_->results, std::move(body));
}

ReaderJobPtr Readers::post(std::deque<ReaderJobPtr>& queue, std::function<void()> body) {
  auto job = std::make_shared<ReaderJob>(std::move(body));
  const std::lock_guard lock(shared_->mutex);
  queue.push_back(job);
  call_threads();
  return job;
}

void Readers::cancel(const ReaderJobPtr& job) {
  const std::lock_guard lock(shared_->mutex);
  if (std::erase(shared_->reads, job) > 0) job->state_ = ReaderJob::State::ended;
}

bool Readers::wait_until_idle(TimePoint deadline) {
  std::unique_lock lock(shared_->mutex);
  return shared_->thread_left.wait_until(lock, deadline, [&] { return shared_->threads == 0; });
}

void Readers::call_threads() {
  Shared& shared = *shared_;
  const std::size_t jobs = shared.running + shared.results.size() + shared.reads.size();
  for (; shared.threads < std::min<std::size_t>(jobs, shared.count); ++shared.threads) {
    threads_.post([called = shared_] { called->serve(); });
  }
}

void Readers::Shared::serve() {
  std::unique_lock lock(mutex);
  while (threads <= count && !(results.empty() && reads.empty())) {
    std::deque<ReaderJobPtr>& queue = results.empty() ? reads : results;
    ReaderJobPtr job = std::move(queue.front());
    queue.pop_front();
    job->state_ = ReaderJob::State::running;
    peak = std::max(peak, ++running);
    const std::uint32_t at_work = threads;
    lock.unlock();
    std::exchange(job, nullptr)->run(at_work);
    wake();
    lock.lock();
    --running;
  }
  --threads;
  thread_left.notify_all();
}

}  // namespace yoke::detail
