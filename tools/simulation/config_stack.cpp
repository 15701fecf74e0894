#include "simulation/config_stack.hpp"

#include <filesystem>

namespace yoke::tools {
namespace {

using namespace detail;

bool reads_once(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_other(path, ignored);
}

}  // namespace

ConfigStack::ConfigStack(const Options& options)
    : files_(options.config_files), assignments_(options.assignments) {
  for (std::string& path : files_) {
    if (reads_once(path)) path = copies_.emplace_back(read_file(path)).path();
  }
}

void ConfigStack::put_first(const std::string& path, const std::string& text) {
  files_.insert(files_.begin(), reads_once(path) ? copies_.emplace_back(text).path() : path);
}

Settings ConfigStack::load() const { return load_settings(files_, assignments_); }

JobBalances ConfigStack::balances(const Experiment& experiment,
                                  const std::vector<std::string>& last_assignments) const {
  std::vector<std::string> assignments = assignments_;
  assignments.insert(assignments.end(), last_assignments.begin(), last_assignments.end());
  const Settings settings = load_settings(files_, assignments);
  // A policy that is the same under another default is one that the user named.
  const MemoryFile other_default("balance.policy = 'equal'");
  std::vector<std::string> files = files_;
  files.insert(files.begin(), other_default.path());
  const Settings probe = load_settings(files, assignments);

  const bool is_named = settings.balance.policy == probe.balance.policy;
  JobBalances balances{is_named ? settings.balance.policy : experiment.jobs.front().default_policy};
  for (const ModelJob& job : experiment.jobs) {
    BalanceSettings& balance = balances.jobs.emplace_back(settings.balance_for(job.name));
    if (balance.policy != probe.balance_for(job.name).policy) balance.policy = job.default_policy;
    if (balance.weights.empty()) balance.weights = job.default_weights;
  }
  return balances;
}

}  // namespace yoke::tools
