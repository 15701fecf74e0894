#include "report/summary.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "report/report.hpp"
#include "report/wording.hpp"

namespace yoke::detail {
namespace {

constexpr std::size_t most_shares_shown = 8;
constexpr std::size_t most_slowdowns_shown = 3;
/// Less would be printed as 0.0%.
constexpr double least_loss_shown = 0.0005;

/// Labels and their shares.
using Parts = std::vector<std::pair<std::string, double>>;

std::string falling_list(Parts parts) {
  std::ranges::stable_sort(parts, std::greater{}, &Parts::value_type::second);
  if (parts.size() > most_shares_shown) {
    double rest = 0;
    const std::size_t others = parts.size() - most_shares_shown + 1;
    for (; parts.size() >= most_shares_shown; parts.pop_back()) rest += parts.back().second;
    parts.emplace_back(fmt::format("{} others", others), rest);
  }
  std::vector<std::string> texts;
  for (const auto& [label, share] : parts) texts.push_back(label + ' ' + percent_text(share));
  return fmt::format("{}", fmt::join(texts, ", "));
}

/// The copies of an [[emulate]] table are one model.
std::string model_of(const DeviceInfo& device) {
  const std::size_t dash = device.model.find_last_not_of("0123456789");
  const bool is_copy = device.kind == DeviceKind::emulated && dash != std::string::npos &&
                       dash + 1 < device.model.size() && device.model[dash] == '-';
  return is_copy ? device.model.substr(0, dash) : device.model;
}

std::string headline(const RunReport& report, const TimeBudget& budget) {
  const std::vector<ClusterDevice>& devices = report.roster.devices;
  const bool is_emulated = devices.front().info.kind == DeviceKind::emulated;
  return fmt::format("{} in {} on {}; efficiency {} at the speeds measured",
                     count_text(report.job_count(), "job"), duration_text(report.seconds),
                     count_text(devices.size(), is_emulated ? "emulated device" : "device"),
                     percent_text(budget.share(Use::work)));
}

Parts shares_of(const RunReport& report, const Summary& summary) {
  const std::vector<std::string> labels = device_labels(report.roster);
  const bool by_model = labels.size() > most_shares_shown;
  Parts parts;
  std::map<std::string, std::pair<std::size_t, double>> models;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const double share = summary.work_seconds[i] / summary.budget[Use::work];
    if (!by_model) parts.emplace_back(labels[i], share);
    auto& [count, total] = models[model_of(report.roster.devices[i].info)];
    ++count;
    total += share;
  }
  if (!by_model) return parts;
  for (const auto& [model, all] : models)
    parts.emplace_back(all.first > 1 ? fmt::format("{} x {}", all.first, model) : model,
                       all.second);
  return parts;
}

Parts losses_of(const TimeBudget& budget) {
  constexpr std::array<const char*, use_names.size()> labels{
      "",         "start-up",    "reading",      "copies",     "waiting",
      "the tail", "redone work", "lost devices", "the driver", "idle threads"};
  Parts parts;
  for (std::size_t use = 1; use < labels.size(); ++use) {
    const double share = budget.share(static_cast<Use>(use));
    if (share >= least_loss_shown) parts.emplace_back(labels[use], share);
  }
  return parts;
}

}  // namespace

Summary summarise(const RunReport& report, const TimeBudget& budget,
                  std::vector<double> work_seconds) {
  Summary summary{budget, std::move(work_seconds), find_slowdowns(report), find_bottlenecks(report),
                  advise(report, budget)};
  std::vector<std::string>& lines = summary.lines;
  lines.push_back(headline(report, budget));
  if (report.roster.devices.size() > 1)
    lines.push_back("shares: " + falling_list(shares_of(report, summary)));
  const Parts losses = losses_of(budget);
  lines.push_back(fmt::format("the rest: {}; {} went by before the first job",
                              losses.empty() ? "next to nothing" : falling_list(losses),
                              duration_text(report.start_up_seconds())));
  if (!summary.bottlenecks.empty()) lines.push_back(bottleneck_line(report, summary.bottlenecks));

  const std::vector<std::string> labels = device_labels(report.roster);
  const std::size_t shown = std::min(summary.slowdowns.size(), most_slowdowns_shown);
  for (const Slowdown& slow : std::span(summary.slowdowns).first(shown)) {
    lines.push_back(fmt::format("{} slowed to {} of its speed after {}, in job {}",
                                labels[index_of(slow.device)], percent_text(slow.speed_factor),
                                duration_text(slow.from_seconds), slow.job));
  }
  if (shown < summary.slowdowns.size())
    lines.back() += fmt::format("; so did {} more", summary.slowdowns.size() - shown);
  for (const std::string& advice : summary.advice) lines.push_back("advice: " + advice);
  return summary;
}

}  // namespace yoke::detail
