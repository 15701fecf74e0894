#include "simulation/tune.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include <fmt/format.h>

#include "simulation/cost.hpp"
#include "simulation/ideal.hpp"
#include "simulation/summary.hpp"
#include "simulation/tune_grid.hpp"
#include "table.hpp"

namespace yoke::tools {
namespace {

using namespace detail;

/// For all runs together, as Cost::steps() counts. Unlike a clock, it gives the same table on any
/// machine.
constexpr double most_steps = 120e6;
/// Matching weights to devices takes the product of their numbers.
constexpr std::size_t most_weights = 256;
/// A smaller gain is within what the simulator gets wrong.
constexpr double least_gain = 0.005;

struct Trial {
  Candidate candidate;
  /// Infinite if a run had no device left.
  double mean_seconds = 0;
  double worst_seconds = 0;
  bool is_default = false;

  void add(const RunReport& report, std::uint32_t seeds) {
    const double seconds =
        report.error.empty() ? report.seconds : std::numeric_limits<double>::infinity();
    mean_seconds += seconds / seeds;
    worst_seconds = std::max(worst_seconds, seconds);
  }
};

class Tuner {
 public:
  Tuner(const Experiment& experiment, const ConfigStack& configs, double noise)
      : experiment_(experiment), configs_(configs), noise_(noise) {}

  Tuning run(std::uint32_t wanted_seeds) {
    const std::vector<Candidate> grid = tuning_grid(experiment_);
    const JobBalances defaults = configs_.balances(experiment_, grid.front().assignments());
    Outcome first = run_experiment(experiment_, defaults, 1, noise_);
    if (!first.report.error.empty()) return {"", "", std::move(first.report)};
    default_tasks_ = static_cast<double>(first.tasks);

    // The whole grid matters more than a second seed. Without noise, all seeds give one run.
    const double affordable =
        most_steps / (cost_of(defaults).steps() * static_cast<double>(grid.size()));
    if (noise_ == 0) wanted_seeds = 1;
    seeds_ = static_cast<std::uint32_t>(clamp_items(affordable, 1, wanted_seeds));
    finish_trial({.candidate = grid.front(), .is_default = true}, defaults, std::move(first));
    for (auto candidate = grid.begin() + 1; candidate != grid.end(); ++candidate) {
      if (!try_out(*candidate)) skipped_.push_back(*candidate);
    }

    std::string text = table();
    if (seeds_ < wanted_seeds) {
      text += fmt::format("To stay quick, ran {} of the {} seeds.\n", seeds_, wanted_seeds);
    }
    text += skipped_text() + verdict();
    return {text, "# Chosen by yoke tune, in simulation.\n" + trials_[chosen_].candidate.config(),
            std::move(chosen_report_)};
  }

 private:
  Cost cost_of(const JobBalances& balances) const {
    Cost cost = estimate_cost(experiment_, balances);
    if (balances.policy == "adaptive") cost.tasks = std::max(cost.tasks, default_tasks_);
    return cost;
  }

  /// False if it costs too much.
  bool try_out(const Candidate& candidate) {
    if (candidate.weights.size() > most_weights) return false;
    const JobBalances balances = configs_.balances(experiment_, candidate.assignments());
    const Cost cost = cost_of(balances);
    if (!cost.excess().empty() || steps_ + seeds_ * cost.steps() > most_steps) return false;
    finish_trial({candidate}, balances, run_experiment(experiment_, balances, 1, noise_));
    return true;
  }

  /// `first` is the run with seed 1.
  void finish_trial(Trial trial, const JobBalances& balances, Outcome first) {
    Cost cost = cost_of(balances);
    cost.tasks = static_cast<double>(first.tasks);
    steps_ += seeds_ * cost.steps();
    trial.add(first.report, seeds_);
    for (std::uint32_t seed = 2; seed <= seeds_; ++seed) {
      trial.add(run_experiment(experiment_, balances, seed, noise_).report, seeds_);
    }
    if (trial.is_default ||
        (gain_of(trial) > least_gain && trial.mean_seconds < trials_[chosen_].mean_seconds)) {
      chosen_ = trials_.size();
      chosen_report_ = std::move(first.report);
    }
    trials_.push_back(std::move(trial));
  }

  /// The share of the default's time that it saves.
  double gain_of(const Trial& trial) const {
    const double usual = trials_.front().mean_seconds;
    return usual > 0 ? 1 - trial.mean_seconds / usual : 0;
  }

  std::string table() const {
    std::vector<const Trial*> sorted(trials_.size());
    std::ranges::transform(trials_, sorted.begin(), [](const Trial& trial) { return &trial; });
    std::ranges::stable_sort(sorted, {}, &Trial::mean_seconds);
    const double ideal = ideal_seconds(experiment_);
    std::vector<Row> rows{{"POLICY", "SETTING", "SECONDS", "WORST", "EFFICIENCY", "NOTE"}};
    for (const Trial* trial : sorted) {
      const auto& [candidate, mean, worst, is_default] = *trial;
      const bool chosen = trial == &trials_[chosen_];
      const char* note = is_default ? (chosen ? "default, chosen" : "default")
                         : chosen   ? "chosen"
                                    : "";
      rows.push_back(std::isinf(mean)
                         ? Row{candidate.policy, candidate.setting(), "", "", "", "no device left"}
                         : Row{candidate.policy, candidate.setting(), seconds_text(mean),
                               seconds_text(worst), efficiency_text(ideal, mean), note});
    }
    return fmt::format("Simulated: the mean of {} seed{} with noise {}; the ideal is {} s\n\n{}\n",
                       seeds_, seeds_ == 1 ? "" : "s", noise_, seconds_text(ideal),
                       format_table(std::move(rows)));
  }

  std::string skipped_text() const {
    if (skipped_.empty()) return "";
    std::string text = "To stay quick, skipped:\n";
    std::vector<Candidate> sorted = skipped_;
    std::ranges::stable_sort(sorted, {}, &Candidate::policy);
    for (auto next = sorted.begin(); next != sorted.end();) {
      const Candidate& first = *next;
      text += "  " + first.policy + (first.key.empty() ? "" : " with " + first.setting());
      for (++next; next != sorted.end() && next->policy == first.policy; ++next) {
        text += ", " + next->value;
      }
      text += '\n';
    }
    return text;
  }

  std::string verdict() const {
    const Trial& chosen = trials_[chosen_];
    if (chosen.is_default) {
      return fmt::format("Chose the default, since nothing that ran beats it by more than {:g}%.\n",
                         100 * least_gain);
    }
    std::string text = fmt::format("Chose {}, which takes {:.1f}% less time than the default.\n",
                                   chosen.candidate.policy, 100 * gain_of(chosen));
    if (chosen.candidate.policy != "adaptive") {
      text += "It runs no backups, and was chosen for these speeds and this size of job only.\n";
    }
    return text;
  }

  const Experiment& experiment_;
  const ConfigStack& configs_;
  double noise_;
  std::uint32_t seeds_ = 1;
  double default_tasks_ = 0;
  double steps_ = 0;
  /// The default is the first.
  std::vector<Trial> trials_;
  std::vector<Candidate> skipped_;
  std::size_t chosen_ = 0;
  RunReport chosen_report_;
};

}  // namespace

Tuning tune(const Experiment& experiment, const ConfigStack& configs, std::uint32_t seeds,
            double noise) {
  return Tuner(experiment, configs, noise).run(seeds);
}

}  // namespace yoke::tools
