#include "cluster/rank_loop.hpp"

#include <algorithm>
#include <utility>

namespace yoke::detail {
namespace {

using std::chrono::microseconds;

// MPI cannot wake a sleeping thread, so an idle rank polls it, ever less often.
constexpr microseconds shortest_pause{10};
constexpr microseconds longest_pause{200};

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
      parts_(std::make_shared<Parts>(events_, messenger_)) {
  if (transport.rank_count() > 1) part_server_.start([parts = parts_] { parts->serve(); });
}

RankLoop::~RankLoop() {
  events_->close();
  parts_->close();
}

OpenDevices RankLoop::device_opener() {
  return [this](const Settings& settings, const Share& share, Ready& ready) {
    tick_seconds_ = std::clamp(settings.task_timeout_seconds / 4, 1e-3, 1.0);
    silence_limit_seconds_ = silence_limit_seconds(settings);
    worker_.emplace(settings, share, messenger_, events_, parts_, ready);
  };
}

int RankLoop::serve(const MasterHooks& master) {
  sharpen_timers();
  TimePoint next_tick = Clock::now();
  microseconds pause{0};
  while (!exit_code_) {
    bool active = events_->run(pause);
    while (std::optional<Received> received = messenger_.poll()) {
      dispatch(*received, master);
      active = true;
    }
    if (Clock::now() >= next_tick) {
      next_tick = seconds_after(Clock::now(), tick_seconds_);
      tick(master);
      active = true;
    }
    const TimePoint wake = master.on_round ? std::min(next_tick, master.on_round()) : next_tick;
    if (active) {
      pause = {};
    } else if (messenger_.rank_count() == 1) {
      pause = std::chrono::ceil<microseconds>(wake - Clock::now());
    } else {
      pause = std::clamp(2 * pause, shortest_pause,
                         transport_.transferring() ? 2 * shortest_pause : longest_pause);
    }
  }
  return *exit_code_;
}

void RankLoop::dispatch(Received& received, const MasterHooks& master) {
  std::visit(Overloaded{
                 [&](SideData& sides) { worker_->on(std::move(sides)); },
                 [&](StageStart& start) { worker_->on(std::move(start)); },
                 [&](StageEnd& end) { worker_->on(end); },
                 [&](Assignments& assignments) { worker_->on(std::move(assignments)); },
                 [&](PeerRequest& request) { worker_->on(std::move(request)); },
                 [&](DropDataset& drop) { worker_->on(drop); },
                 [&](Fetch& request) { parts_->on(received.from, std::move(request)); },
                 [&](Fetched& answer) { parts_->on(std::move(answer)); },
                 [&](Ping&) {
                   seconds_since_ping_ = 0;
                   messenger_.send(master_rank, Pong{});
                 },
                 [&](Shutdown& shutdown) { exit_code_ = shutdown.exit_code; },
                 [&](auto&) { master.on_message(received); },
             },
             received.message);
}

void RankLoop::tick(const MasterHooks& master) {
  worker_->tick(tick_seconds_);
  if (master.on_tick) return master.on_tick(tick_seconds_);
  if (seconds_since_ping_) *seconds_since_ping_ += tick_seconds_;
  // Twice the limit, so that a master that is alive is the one to name a silent rank.
  if (seconds_since_ping_ > 2 * silence_limit_seconds_) {
    throw RankLost(fmt::format("rank 0 has been silent for {} s", 2 * silence_limit_seconds_));
  }
}

}  // namespace yoke::detail
