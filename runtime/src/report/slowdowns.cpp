// Tells a device that slowed down from items that grew dearer, which slow all devices alike, and
// from a run of dear items that it met by chance.

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <optional>
#include <span>

#include "report/report.hpp"
#include "report/summary.hpp"

namespace yoke::detail {
namespace {

constexpr double slow_factor = 0.7;
/// Where the others fell below this, the items grew dearer, and by how much for whom is unknown.
constexpr double steady_factor = 0.85;
/// The slow stretch, and the one before it, each last this long at least.
constexpr double least_seconds = 0.15;
constexpr double least_share = 0.1;
/// A device that waited longer for the host shows the speed of its reads, and not its own.
constexpr double most_host_wait_share = 0.1;
/// Chance passes this in about one of a million tries, and a run makes some dozens for each device.
constexpr double least_standard_errors = 4.75;
/// Fewer may be just so many dear items.
constexpr double least_slow_samples = 3;
/// Of uneven items it takes more, since those that end last are the dearest.
constexpr double most_even_variance = 0.1;
constexpr double least_uneven_samples = 8;
constexpr double never = std::numeric_limits<double>::infinity();

using Spans = std::vector<SpeedHistory::Span>;

struct Stretch {
  double items = 0;
  double seconds = 0;

  double speed() const { return items / seconds; }
};

/// A span lasts until the next begins.
Stretch between(const Spans& spans, double from, double to) {
  Stretch stretch;
  for (std::size_t i = 0; i < spans.size(); ++i) {
    const double begin = spans[i].from_seconds;
    const double end = i + 1 < spans.size() ? spans[i + 1].from_seconds : begin + spans[i].seconds;
    const double overlap = std::min(end, to) - std::max(begin, from);
    if (overlap <= 0) continue;
    stretch.items += spans[i].items * overlap / (end - begin);
    stretch.seconds += spans[i].seconds * overlap / (end - begin);
  }
  return stretch;
}

/// The median change in speed of the other devices. Nothing if none worked at both times.
std::optional<double> change_of_others(const std::vector<SpeedHistory>& devices, std::size_t self,
                                       double from, double to) {
  std::vector<double> factors;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    const Stretch before = between(devices[i].spans(), 0, from);
    const Stretch during = between(devices[i].spans(), from, to);
    if (i != self && before.items > 0 && during.items > 0)
      factors.push_back(during.speed() / before.speed());
  }
  if (factors.empty()) return std::nullopt;
  const auto middle = factors.begin() + std::ssize(factors) / 2;
  std::ranges::nth_element(factors, middle);
  return *middle;
}

LogMoments paces_of(std::span<const SpeedHistory::Span> spans) {
  LogMoments all;
  for (const SpeedHistory::Span& span : spans) all += span.paces;
  return all;
}

/// How far samples lie from the mean of their kind.
struct Scatter {
  double squares = 0;
  double freedom = 0;

  void add(const LogMoments& kind) {
    squares += kind.scatter();
    freedom += std::max(kind.count - 1, 0.0);
  }
};

Scatter scatter_of_others(const std::vector<SpeedHistory>& devices, std::size_t self) {
  Scatter scatter;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    if (i != self) scatter.add(paces_of(devices[i].spans()));
  }
  return scatter;
}

/// Student's t for how much slower the paces are `during` than `before`.
double standard_errors(const LogMoments& before, const LogMoments& during, Scatter scatter) {
  constexpr double least_variance = 1e-4;
  if (before.count == 0 || during.count == 0) return 0;
  scatter.add(before);
  scatter.add(during);
  const double variance =
      std::max(scatter.squares / std::max(scatter.freedom, 1.0), least_variance);
  if (variance > most_even_variance && during.count < least_uneven_samples) return 0;
  return (during.mean() - before.mean()) /
         std::sqrt(variance * (1 / before.count + 1 / during.count));
}

/// Of the stretches in which the device was slow, the one that chance explains least.
std::optional<Slowdown> slowdown_of(const std::vector<SpeedHistory>& devices, std::size_t self) {
  const Spans& spans = devices[self].spans();
  const double enough = std::max(least_seconds, least_share * between(spans, 0, never).seconds);
  std::optional<Scatter> of_others;
  std::optional<Slowdown> found;
  double most_errors = 0;
  for (std::size_t first = 1; first < spans.size(); ++first) {
    const double from = spans[first].from_seconds;
    const Stretch before = between(spans, 0, from);
    if (before.seconds < enough) continue;
    for (std::size_t end = first + 1; end <= spans.size(); ++end) {
      const double to = end < spans.size() ? spans[end].from_seconds : never;
      const Stretch during = between(spans, from, to);
      const double factor = during.speed() / before.speed();
      if (during.seconds < enough || factor >= slow_factor) continue;
      if (!of_others) of_others = scatter_of_others(devices, self);
      const auto stretch = std::span(spans).subspan(first, end - first);
      const LogMoments slow = paces_of(stretch);
      const double longest_seconds =
          std::ranges::max(stretch, {}, &SpeedHistory::Span::longest_seconds).longest_seconds;
      // One task may hold an item that is dearer than all the rest together.
      const bool is_slow_throughout =
          during.items < steady_factor * before.speed() * (during.seconds - longest_seconds);
      const double errors =
          standard_errors(paces_of(std::span(spans).first(first)), slow, *of_others);
      const bool is_evident =
          spans[end - 1].was_overtaken || (is_slow_throughout && slow.count >= least_slow_samples &&
                                           errors >= least_standard_errors);
      if (!is_evident || errors <= most_errors) continue;
      if (change_of_others(devices, self, from, to).value_or(0) < steady_factor) continue;
      most_errors = errors;
      found = {static_cast<DeviceId>(self), "", from, factor};
    }
  }
  return found;
}

}  // namespace

std::vector<Slowdown> find_slowdowns(const RunReport& report) {
  // The passes of an iterative job are one history.
  std::map<std::string, std::vector<SpeedHistory>> histories;
  for (const JobReport& job : report.jobs) {
    // Its devices may have had neighbours, and its namesakes other costs.
    if (job.is_shared) continue;
    std::vector<SpeedHistory>& devices = histories[job.name];
    devices.resize(job.devices.size());
    for (std::size_t i = 0; i < devices.size(); ++i) {
      const Feeding& feeding = job.devices[i].feeding;
      if (feeding.host_wait_seconds > most_host_wait_share * feeding.task_seconds) continue;
      for (SpeedHistory::Span span : job.devices[i].map.speeds.spans()) {
        span.from_seconds += job.from_seconds;
        devices[i].add(span);
      }
    }
  }
  std::map<DeviceId, Slowdown> worst;
  for (const auto& [job, devices] : histories) {
    for (std::size_t i = 0; i < devices.size(); ++i) {
      // A device whose rank has died only looks slow, to a master that still waits for its task.
      if (std::ranges::count(report.lost_ranks, report.roster.devices[i].rank) > 0) continue;
      std::optional<Slowdown> found = slowdown_of(devices, i);
      if (!found) continue;
      found->job = job;
      Slowdown& known = worst[found->device];
      if (found->speed_factor < known.speed_factor) known = *found;
    }
  }
  std::vector<Slowdown> slowdowns;
  slowdowns.reserve(worst.size());
  for (const auto& [device, slowdown] : worst) slowdowns.push_back(slowdown);
  std::ranges::stable_sort(slowdowns, {}, &Slowdown::speed_factor);
  return slowdowns;
}

}  // namespace yoke::detail
