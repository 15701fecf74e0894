#include "rank/rank_loop.hpp"

#include <algorithm>
#include <utility>

#include "base/console.hpp"
#include "rank/dump_signal.hpp"

namespace yoke::detail {
namespace {

using std::chrono::microseconds;

constexpr microseconds shortest_pause{10};

/// MPI cannot wake a sleeping thread, so a rank polls it, and each wake-up costs 10 to 20 µs of CPU
/// time. Answers come soon after activity, and devices in balance finish together, so polls are
/// dense at first. Later a pause adds at most half a percent to the time already spent waiting.
microseconds pause_after(Clock::duration quiet) {
  const auto waited = std::chrono::duration_cast<microseconds>(quiet);
  return std::max({shortest_pause, std::min(waited / 4, microseconds(200)),
                   std::min(waited / 200, microseconds(1000))});
}

/// With checkpoints. Plain mpirun kills a rank one second after it has sent SIGTERM.
constexpr double signal_check_seconds = 0.05;

template <class... Handlers>
struct Overloaded : Handlers... {
  using Handlers::operator()...;
};
template <class... Handlers>
Overloaded(Handlers...) -> Overloaded<Handlers...>;

}  // namespace

RankLoop::RankLoop(Transport& transport)
    : transport_(transport),
      messenger_(transport),
      parts_(std::make_shared<Parts>(events_, messenger_)) {}

RankLoop::~RankLoop() {
  events_->close();
  parts_->close();
}

OpenDevices RankLoop::device_opener() {
  return [this](const Settings& settings, const Share& share, Ready& ready) {
    tick_seconds_ = std::clamp(
        std::min(settings.task_timeout_seconds / 4, settings.rank_timeout_seconds / 10), 1e-3, 1.0);
    if (!settings.checkpoint_dir.empty()) stop_signals_.emplace();
    if (settings.log.progress == ProgressStyle::live && messenger_.rank() != master_rank)
      expect_panel_of_master();
    parts_->set_spill_folder(settings.spill_folder());
    worker_.emplace(settings, share, messenger_, events_, parts_, ready);
  };
}

int RankLoop::serve(const MasterHooks& master) {
  sharpen_timers();
  TimePoint next_tick = Clock::now();
  last_activity_ = next_tick;
  microseconds pause{0};
  while (!exit_code_) {
    const bool ran_events = events_->run(pause);
    if (ran_events) last_activity_ = Clock::now();
    receive_all(master);
    if (Clock::now() >= next_tick) {
      next_tick = seconds_after(Clock::now(), tick_seconds_);
      tick(master);
    }
    TimePoint wake = master.on_round ? std::min(next_tick, master.on_round()) : next_tick;
    if (take_dump_signal()) messenger_.send(master_rank, DumpRequest{});
    if (stop_signals_) {
      if (const std::optional<int> signal = StopSignals::take())
        messenger_.send(master_rank, StopRequest{*signal});
      wake = std::min(wake, seconds_after(Clock::now(), signal_check_seconds));
    }
    // Nothing would wake the loop for a message that the calls above sent to this rank.
    const bool received = receive_all(master);
    pause = ran_events || received ? microseconds(0) : pause_until(wake);
  }
  return *exit_code_;
}

bool RankLoop::close() {
  const std::chrono::duration<double> patience(heartbeats_.limit_seconds(master_rank));
  return transport_.close(std::chrono::ceil<std::chrono::milliseconds>(patience));
}

microseconds RankLoop::pause_until(TimePoint wake) const {
  const TimePoint now = Clock::now();
  const auto until_wake = std::chrono::ceil<microseconds>(std::max(wake, now) - now);
  if (messenger_.rank_count() == 1) return until_wake;
  return std::min(until_wake, transport_.transferring() ? 2 * shortest_pause
                                                        : pause_after(now - last_activity_));
}

bool RankLoop::receive_all(const MasterHooks& master) {
  bool any = false;
  while (std::optional<Received> received = messenger_.poll()) {
    // No other message follows from a heartbeat, so it is no reason to poll more often.
    const bool is_activity = !std::holds_alternative<Heartbeat>(received->message);
    dispatch(*received, master);
    if (is_activity) last_activity_ = Clock::now();
    any = true;
  }
  return any;
}

void RankLoop::dispatch(Received& received, const MasterHooks& master) {
  std::visit(Overloaded{
                 [&](SideData& sides) { worker_->on(std::move(sides)); },
                 [&](StageStart& start) { worker_->on(std::move(start)); },
                 [&](StageEnd& end) { worker_->on(end); },
                 [&](Assignments& assignments) { worker_->on(std::move(assignments)); },
                 [&](PeerOrder& order) { worker_->on(std::move(order)); },
                 [&](DropDataset& drop) { worker_->on(drop); },
                 [&](EvictDataset& evict) { worker_->on(evict); },
                 [&](RunsReady& ready) { worker_->on(ready); },
                 [&](GpuGone& gone) { worker_->on(gone); },
                 [&](Fetch& request) { worker_->on(received.from, std::move(request)); },
                 [&](Fetched& answer) { parts_->on(std::move(answer)); },
                 [&](Heartbeat& heartbeat) { heartbeats_.on(received.from, heartbeat); },
                 [&](RankGone& gone) {
                   if (gone.rank == messenger_.rank()) throw GivenUpOn();
                   messenger_.give_up_on(gone.rank);
                   parts_->give_up_on(gone.rank);
                 },
                 [&](Ping& ping) {
                   if (received.from != master_rank) return master.on_message(received);
                   messenger_.send(master_rank, ping);
                 },
                 [&](Shutdown& shutdown) { exit_code_ = shutdown.exit_code; },
                 [&](auto&) { master.on_message(received); },
             },
             received.message);
}

void RankLoop::tick(const MasterHooks& master) {
  worker_->tick(tick_seconds_);
  transport_.set_stall_limit(heartbeats_.stall_limit_seconds());
  std::vector<Rank> silent = heartbeats_.tick(tick_seconds_);
  if (master.on_silent) {
    for (const Rank rank : silent) master.on_silent(rank);
  } else if (!silent.empty()) {
    if (silent.front() == master_rank) give_up_on_master(messenger_, heartbeats_);
    messenger_.send(master_rank, Unreachable{std::move(silent)});
  }
}

}  // namespace yoke::detail
