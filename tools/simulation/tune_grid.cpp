#include "simulation/tune_grid.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "simulation/device_groups.hpp"
#include "simulation/ideal.hpp"

namespace yoke::tools {
namespace {

using namespace detail;

/// For each device.
constexpr double least_queue_tasks = 4;
constexpr double usual_queue_tasks = 100;
constexpr double most_queue_tasks = 5000;

std::string toml_string(const std::string& text) {
  std::string quoted = "\"";
  for (const char byte : text) {
    const auto code = static_cast<unsigned char>(byte);
    const bool plain = code >= 0x20 && code != 0x7f && byte != '"' && byte != '\\';
    quoted += plain ? std::string{byte} : fmt::format("\\u{:04x}", code);
  }
  return quoted + '"';
}

std::vector<std::string> weight_entries(const std::vector<DeviceWeight>& weights) {
  std::vector<std::string> entries(weights.size());
  std::ranges::transform(weights, entries.begin(), [](const DeviceWeight& entry) {
    return fmt::format("{} = {:.5g}", toml_string(entry.pattern), entry.weight);
  });
  return entries;
}

/// By device: its mean speed in an ideal run, relative to the fastest.
std::vector<double> mean_speeds(const Experiment& experiment) {
  const std::vector<IdealJob> ideal = ideal_jobs(experiment);
  std::vector<double> work(experiment.devices.size());
  for (std::size_t i = 0; i < ideal.size(); ++i) {
    const ModelJob& job = experiment.jobs[i];
    const auto [start, seconds] = ideal[i];
    for (std::size_t device = 0; device < work.size() && std::isfinite(seconds); ++device) {
      const std::optional<Pace> pace = pace_in(job, experiment.devices[device], start);
      if (!pace || seconds == 0) continue;
      work[device] +=
          std::min(work_within(*pace, seconds), feed_rate(*pace, job, experiment.shape) * seconds);
    }
  }
  const double most = std::ranges::max(work);
  for (double& part : work) part = most > 0 ? part / most : 1;
  return work;
}

/// One pattern for each group of equal devices. Others that share a name get their mean.
std::vector<DeviceWeight> known_weights(const Experiment& experiment) {
  const std::vector<double> speeds = mean_speeds(experiment);
  std::vector<DeviceWeight> weights;
  for (const DeviceGroup& group : group_devices(experiment.devices)) {
    const double first = speeds[group.members.front()];
    const auto is_equal = [&](std::size_t member) { return speeds[member] == first; };
    const bool is_plain_glob = group.name.find_first_of("*?[\\") + 1 == group.name.size();
    const bool as_one =
        group.members.size() > 1 && is_plain_glob && std::ranges::all_of(group.members, is_equal);
    std::map<std::string, std::vector<double>> by_pattern;
    for (const std::size_t member : group.members) {
      by_pattern[as_one ? group.name : experiment.devices[member].name].push_back(speeds[member]);
    }
    for (const auto& [pattern, shared] : by_pattern) {
      double sum = 0;
      for (const double speed : shared) sum += speed;
      weights.push_back(
          {pattern.empty() ? "*" : pattern, sum / static_cast<double>(shared.size())});
    }
  }
  // Of the globs that match, the last wins, and "a-*" matches all that "a-b-*" does.
  std::ranges::stable_sort(weights, {}, [](const DeviceWeight& entry) {
    return entry.pattern.ends_with('*') ? entry.pattern.size() : std::string::npos;
  });
  return weights;
}

/// From the series 1, 2, 5, 10, ..., the likeliest first.
std::vector<std::uint64_t> queue_sizes(const Experiment& experiment) {
  const ModelJob& longest =
      *std::ranges::max_element(experiment.jobs, {}, &ModelJob::reported_seconds);
  const double share =
      static_cast<double>(longest.items) / static_cast<double>(experiment.devices.size());
  std::vector<std::uint64_t> sizes;
  for (int exponent = 0; std::pow(10, exponent) <= share; ++exponent) {
    const double power = std::pow(10, exponent);
    for (const double size : {power, 2 * power, 5 * power}) {
      if (share / size < least_queue_tasks || share / size > most_queue_tasks) continue;
      sizes.push_back(static_cast<std::uint64_t>(size));
    }
  }
  std::ranges::stable_sort(sizes, {}, [&](std::uint64_t size) {
    return std::abs(std::log(share / static_cast<double>(size) / usual_queue_tasks));
  });
  if (sizes.empty()) sizes.push_back(1);
  return sizes;
}

}  // namespace

std::string Candidate::setting() const {
  if (!weights.empty()) return "weights by mean speed";
  return key.empty() ? "" : fmt::format("{} = {}", key, value);
}

std::vector<std::string> Candidate::assignments() const {
  std::vector<std::string> all{"balance.policy=" + policy};
  if (!key.empty()) all.push_back(fmt::format("balance.{}={}", key, value));
  if (!weights.empty()) {
    all.push_back(fmt::format("balance.weights={{{}}}", fmt::join(weight_entries(weights), ",")));
  }
  return all;
}

std::string Candidate::config() const {
  std::string text = fmt::format("[balance]\npolicy = \"{}\"\n", policy);
  if (!key.empty()) text += setting() + '\n';
  if (!weights.empty()) {
    text += fmt::format("\n[balance.weights]\n{}\n", fmt::join(weight_entries(weights), "\n"));
  }
  return text;
}

std::vector<Candidate> tuning_grid(const Experiment& experiment) {
  std::vector<Candidate> queues;
  for (const std::uint64_t size : queue_sizes(experiment)) {
    queues.push_back({"queue", "task_items", std::to_string(size)});
  }
  std::vector<Candidate> grid{
      {"adaptive", "task_scale", "1"},
      {"factoring", "factor", "2"},
      {"proportional", "profile_share", "0.1"},
      {.policy = "weighted", .weights = known_weights(experiment)},
      {"equal"},
      queues.front(),
      {"adaptive", "task_scale", "2"},
      {"adaptive", "task_scale", "0.5"},
      {"factoring", "factor", "4"},
      {"adaptive", "task_scale", "4"},
      {"adaptive", "task_scale", "0.25"},
      {"factoring", "factor", "8"},
      {"factoring", "factor", "1.5"},
      {"proportional", "profile_share", "0.02"},
  };
  grid.insert(grid.end(), queues.begin() + 1, queues.end());
  return grid;
}

}  // namespace yoke::tools
