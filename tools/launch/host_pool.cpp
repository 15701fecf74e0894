#include "launch/host_pool.hpp"

#include <algorithm>
#include <fstream>
#include <thread>
#include <utility>

#include <fmt/core.h>

#include <yoke/api/error.hpp>

#include "launch/signals.hpp"

namespace yoke::tools {
namespace {

// A rented machine may be listed before it has booted, so one that does not answer is asked again.
constexpr double first_retry_seconds = 2;
constexpr double longest_retry_seconds = 30;

std::set<std::string> without(std::set<std::string> names, const std::set<std::string>& others) {
  std::erase_if(names, [&](const std::string& name) { return others.contains(name); });
  return names;
}

std::set<std::string> names_in(const HostSurvey::Failures& failures) {
  std::set<std::string> names;
  for (const auto& [name, cause] : failures) names.insert(name);
  return names;
}

/// Such as "adding 'a' and removing 'b'".
std::string change_between(const HostList& before, const HostList& after) {
  const std::string added = detail::short_list(without(names_in(after), names_in(before)));
  const std::string removed = detail::short_list(without(names_in(before), names_in(after)));
  if (added.empty()) return removed.empty() ? "changing the hosts' slots" : "removing " + removed;
  return "adding " + added + (removed.empty() ? "" : " and removing " + removed);
}

}  // namespace

HostPool::HostPool(const LaunchLine& line, const Mpirun& mpirun) : line_(line), mpirun_(mpirun) {
  if (!line.may_start_again() || line.has_rank_file) return;
  if (!line.hosts.empty()) {
    listed_ = parse_host_option(line.hosts).value_or(HostList{});
  } else if (line.host_files.size() == 1) {
    try {
      listed_ = file_.emplace(line.host_files.front()).read();
    } catch (const InputError&) {
      // mpirun knows more forms of the file, and says itself what is wrong with one.
      if (line.watches_hosts) throw;
    }
  }
  if (mpirun.prefers_this_machine())
    std::ranges::stable_partition(listed_, is_this_machine, &Host::name);
  in_use_ = first_listed_ = listed_;
  if (!line.watches_hosts) return;
  await_survey(candidates());
  if (usable().empty()) {
    throw InputError(
        fmt::format("none of the hosts in '{}' can run the program", line.host_files.front()));
  }
  in_use_ = usable();
  bar_rivals_of_first();
}

std::vector<std::string> HostPool::placement() {
  if (listed_.empty()) return line_.placement;
  std::vector<std::string> options = options_for(in_use_, "hosts");
  if (!line_.rank_count.empty() && std::ranges::is_permutation(in_use_, first_listed_))
    options.insert(options.end(), {"-np", line_.rank_count});
  return options;
}

bool HostPool::wants_change() {
  if (!line_.watches_hosts || !file_) return false;
  const auto announce = [this](bool is_surveyed) {
    is_change_surveyed_ = is_surveyed;
    detail::print_notice(change_between(in_use_, usable()) +
                         "; the run saves a checkpoint and goes on from it");
    return true;
  };
  if (std::optional<HostList> hosts = file_->poll()) {
    take_list(std::move(*hosts));
    // A host that is leaving may have little time left, so that waits for no survey.
    if (!without(names_in(in_use_), names_in(listed_)).empty()) return announce(false);
    if (!std::ranges::is_permutation(listed_, in_use_)) start_survey(candidates());
  }
  if (!survey_ && !unreachable_.empty() && waking_time() >= next_retry_)
    start_survey(names_in(unreachable_));
  if (!survey_ || !collect_survey()) return false;
  // A host in use that fails a survey is the run's to give up on, and no reason to interrupt it.
  const HostList wanted = usable();
  const auto is_new = [this](const Host& host) {
    return std::ranges::count(in_use_, host) != std::ranges::count(listed_, host);
  };
  return std::ranges::any_of(wanted, is_new) && announce(surveyed_ == candidates());
}

void HostPool::take_change(bool did_all_answer) {
  const std::set<std::string> wanted = names_in(usable());
  const auto doubtful = did_all_answer ? without(wanted, names_in(in_use_)) : wanted;
  if (!is_change_surveyed_ && !doubtful.empty()) await_survey(doubtful);
  survey_.reset();
  use(usable());
}

bool HostPool::bar_newcomers() {
  const std::set<std::string> newcomers = without(names_in(in_use_), proven_);
  if (newcomers.empty() || newcomers == names_in(in_use_)) return false;
  detail::print_notice(fmt::format(
      "the run could not start with {0}, so it goes on without; {1}", detail::short_list(newcomers),
      line_.watches_hosts ? "save the host file to try again" : "check with `yoke doctor`"));
  barred_.insert(newcomers.begin(), newcomers.end());
  await_survey(names_in(usable()));
  use(usable());
  return true;
}

bool HostPool::leave_out_the_gone() {
  if (listed_.empty()) return false;
  try {
    if (file_) take_list(file_->read());
  } catch (const InputError& error) {
    detail::print_notice(fmt::format("keeping the hosts as they are: {}", error.what()));
  }
  await_survey(candidates());
  const std::set<std::string> before = names_in(in_use_);
  use(usable());
  return !without(before, names_in(in_use_)).empty();
}

void HostPool::take_list(HostList hosts) {
  // Rank 0 stays where its checkpoint is, however the lines are ordered.
  const Host first = in_use_.front();
  std::ranges::stable_partition(hosts, [&](const Host& host) { return host.name == first.name; });
  is_first_kept_ = hosts.front().name != first.name && line_.watches_hosts;
  if (is_first_kept_) {
    detail::print_notice(fmt::format(
        "keeping '{}' while it answers, since it has rank 0 and the checkpoint; to free it, stop "
        "the run and start it again where checkpoint.dir and the input can be read",
        first.name));
    hosts.insert(hosts.begin(), first);
  }
  listed_ = std::move(hosts);
  barred_.clear();
  bar_rivals_of_first();
  const std::set<std::string> names = names_in(listed_);
  std::erase_if(unreachable_, [&](const auto& entry) { return !names.contains(entry.first); });
  survey_.reset();
  retry_seconds_ = 0;
}

void HostPool::bar_rivals_of_first() {
  if (!mpirun_.prefers_this_machine() || is_this_machine(in_use_.front().name)) return;
  for (const std::string& name : names_in(listed_)) {
    if (!is_this_machine(name)) continue;
    barred_.insert(name);
    detail::print_notice(fmt::format(
        "leaving out '{}': Open MPI 4 would move rank 0 there, away from its checkpoint on '{}'",
        name, in_use_.front().name));
  }
}

HostList HostPool::usable() const {
  HostList hosts = listed_;
  std::erase_if(hosts, [this](const Host& host) {
    return barred_.contains(host.name) || unreachable_.contains(host.name);
  });
  std::ranges::stable_partition(
      hosts, [this](const Host& host) { return host.name == in_use_.front().name; });
  return hosts;
}

std::set<std::string> HostPool::candidates() const { return without(names_in(listed_), barred_); }

void HostPool::start_survey(const std::set<std::string>& names) {
  survey_.reset();
  HostSurvey::Probes probes;
  for (const Host& host : listed_) {
    if (!names.contains(host.name) || probes.contains(host.name)) continue;
    probes[host.name] = mpirun_.probe(options_for({host}, fmt::format("host{}", probes.size())));
  }
  surveyed_ = names;
  survey_.emplace(probes, scratch_.path());
}

bool HostPool::collect_survey() {
  const std::optional<HostSurvey::Failures> failures = survey_ ? survey_->failures() : std::nullopt;
  if (!failures) return false;
  survey_.reset();
  for (const std::string& name : surveyed_) {
    if (!failures->contains(name)) {
      unreachable_.erase(name);
    } else if (unreachable_.insert_or_assign(name, failures->at(name)).second) {
      detail::print_notice(fmt::format("leaving out '{}': {}", name, failures->at(name)));
    }
  }
  retry_seconds_ = std::clamp(2 * retry_seconds_, first_retry_seconds, longest_retry_seconds);
  next_retry_ = waking_time_in(retry_seconds_);
  return true;
}

void HostPool::await_survey(const std::set<std::string>& names) {
  start_survey(names);
  while (stop_signal_count() == 0 && !collect_survey()) {
    suspend();
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  survey_.reset();
  kill_all_children();
}

void HostPool::use(HostList hosts) {
  // Where no host answers, the survey itself may be at fault, and mpirun can tell more.
  if (hosts.empty()) return;
  if (hosts.front().name != in_use_.front().name) {
    detail::print_notice(fmt::format(
        "rank 0 moves from '{}' to '{}', and starts afresh unless it finds the checkpoint there",
        in_use_.front().name, hosts.front().name));
    if (std::exchange(is_first_kept_, false)) {
      std::erase(listed_, in_use_.front());
      unreachable_.erase(in_use_.front().name);
    }
  }
  if (!line_.rank_count.empty() && std::ranges::is_permutation(in_use_, first_listed_) &&
      !std::ranges::is_permutation(hosts, first_listed_)) {
    detail::print_notice(
        fmt::format("-np {} was for other hosts, so each slot now gets a rank", line_.rank_count));
  }
  in_use_ = std::move(hosts);
}

std::vector<std::string> HostPool::options_for(const HostList& hosts,
                                               const std::string& file_name) {
  std::vector<std::string> options;
  if (!file_) {
    for (const std::string& file : line_.host_files)
      options.insert(options.end(), {"--hostfile", file});
    options.insert(options.end(), {"--host", joined_entries(hosts, ',')});
    return options;
  }
  // mpirun gets a copy, which nobody edits while it reads.
  const std::filesystem::path path = scratch_.path() / file_name;
  if (!(std::ofstream(path) << joined_entries(hosts, '\n') << '\n' << std::flush))
    throw Error(fmt::format("cannot write '{}': {}", path.string(), detail::last_error()));
  return {"--hostfile", path};
}

}  // namespace yoke::tools
