#include "backends/process/child_place.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>
#include <utility>

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <yoke/comm/run_marks.hpp>

namespace yoke::detail {
namespace {

constexpr int step_milliseconds = 50;

/// A framework in a child would take these for signs that a launcher had started it.
bool is_launchers(std::string_view variable) {
  constexpr std::array<std::string_view, 5> prefixes{"OMPI_", "PMI", "PRTE_", "ORTE_",
                                                     run_mark_variable};
  return std::ranges::any_of(prefixes, [&](auto prefix) { return variable.starts_with(prefix); });
}

std::vector<std::string> environment_for(const ChildPlace& place) {
  const std::string gpus = "CUDA_VISIBLE_DEVICES=";
  std::vector<std::string> variables{gpus + place.device.uuid};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!is_launchers(*variable) && !std::string_view(*variable).starts_with(gpus))
      variables.emplace_back(*variable);
  }
  // OpenBLAS, MKL and PyTorch go by the first too.
  for (const char* name : {"OMP_NUM_THREADS", "RAYON_NUM_THREADS"}) {
    if (std::getenv(name) == nullptr) variables.push_back(fmt::format("{}={}", name, place.cores));
  }
  return variables;
}

}  // namespace

std::unique_ptr<Child> ChildPlace::start(std::vector<std::string> words,
                                         std::vector<int> descriptors,
                                         const GuardedGroup& group) const {
  constexpr int lowest_priority = 19;
  auto started = std::make_unique<Child>(
      Launch{std::move(words), environment_for(*this), std::move(descriptors)}, group.id());
  group.also_guard(started->id());
  if (yields_cores) ::setpriority(PRIO_PGRP, static_cast<id_t>(group.id()), lowest_priority);
  return started;
}

void ChildWatch::step() {
  constexpr double longest_step_seconds = 1;
  const TimePoint now = Clock::now();
  seconds_ += std::min(seconds_between(std::exchange(last_step_, now), now), longest_step_seconds);
  on_step_();
}

bool ChildWatch::wait(std::span<pollfd> descriptors) {
  // What a child wrote before it ended still counts.
  for (bool has_ended = false; !has_hung(); has_ended = child_.has_ended()) {
    const int ready =
        ::poll(descriptors.data(), descriptors.size(), has_ended ? 0 : step_milliseconds);
    step();
    if (ready > 0 || has_ended) return ready > 0;
  }
  return false;
}

bool ChildWatch::wait_for_end() {
  while (!has_hung() && !child_.wait_for(step_milliseconds * 1e-3)) step();
  return child_.has_ended();
}

std::string ChildWatch::ending() const {
  return child_.has_ended()
             ? child_.ending()
             : fmt::format("did not finish in {} s (faults.task_timeout_seconds)", limit_seconds_);
}

}  // namespace yoke::detail
