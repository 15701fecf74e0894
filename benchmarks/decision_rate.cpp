// Times the scheduler alone: `decision_rate DEVICES SECONDS` runs a job of that many virtual
// seconds on unequal devices, and prints the completions and the real seconds spent on them.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <iostream>
#include <map>
#include <vector>

#include <yoke/scheduler/stage/stage_scheduler.hpp>

namespace yoke::detail {
namespace {

constexpr std::array speeds{439'000.0, 262'000.0, 62'000.0, 62'000.0};
constexpr double launch_seconds = 20e-6;

void time_decisions(std::size_t device_count, double job_seconds) {
  double total_speed = 0;
  for (std::size_t i = 0; i < device_count; ++i) total_speed += speeds[i % speeds.size()];
  StageScheduler scheduler({static_cast<std::uint64_t>(total_speed * job_seconds),
                            std::vector<StageDevice>(device_count)},
                           make_adaptive(), 0);
  Decisions decisions = scheduler.take_decisions();

  std::multimap<double, Completion> running;
  std::vector<double> free_at(device_count);
  std::uint64_t completions = 0;
  std::chrono::duration<double> spent{};
  for (double now = 0; !scheduler.complete();) {
    for (const Task& task : decisions.tasks) {
      const std::size_t device = index_of(task.device);
      const double seconds =
          launch_seconds + static_cast<double>(task.range.size()) / speeds[device % speeds.size()];
      free_at[device] = std::max(free_at[device], now) + seconds;
      running.emplace(free_at[device], Completion{task.id, task.device, seconds});
    }
    const auto next = running.begin();
    const bool is_timer = scheduler.timer() < next->first;
    now = is_timer ? scheduler.timer() : next->first;

    const auto start = std::chrono::steady_clock::now();
    if (is_timer) {
      scheduler.on_timer(now);
    } else {
      scheduler.on_completion(next->second, now);
    }
    decisions = scheduler.take_decisions();
    spent += std::chrono::steady_clock::now() - start;

    if (is_timer) continue;
    running.erase(next);
    ++completions;
  }
  std::cout << completions << ' ' << spent.count() << '\n';
}

}  // namespace
}  // namespace yoke::detail

int main(int argc, char** argv) {
  const long devices = argc == 3 ? std::strtol(argv[1], nullptr, 10) : 0;
  const double seconds = argc == 3 ? std::strtod(argv[2], nullptr) : 0;
  const bool in_range = devices >= 1 && devices <= 1 << 20 && seconds > 0 && seconds < 1e6;
  if (!in_range) {
    std::cerr << "usage: decision_rate DEVICES SECONDS\n";
    return 2;
  }
  yoke::detail::time_decisions(static_cast<std::size_t>(devices), seconds);
}
