#include "cluster/master/master.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/short_list.hpp"

namespace yoke::detail {

Master::Master(const Settings& settings, Messenger& messenger, std::shared_ptr<Parts> parts,
               Leases& leases, RunReport& report)
    : state_{settings, messenger, std::move(parts), leases, report} {
  std::map<std::string, std::uint32_t> lowest_ranks;
  for (const std::string& host : report.roster.hosts) {
    const auto rank = static_cast<std::uint32_t>(state_.nodes.size());
    state_.nodes.push_back(lowest_ranks.try_emplace(host, rank).first->second);
  }
  messenger.set_nodes(state_.nodes);
  state_.retired.resize(report.roster.devices.size());
  groups_ = NodeGroup::of_cluster(state_);
}

void Master::on(Received& received) {
  if (!running_) return;
  if (const auto* done = std::get_if<TasksDone>(&received.message)) {
    running_->on(received.from, *done);
  } else if (const auto* failed = std::get_if<TaskFailed>(&received.message)) {
    running_->on(*failed);
  } else if (auto* reply = std::get_if<PeerReply>(&received.message)) {
    const auto group = std::ranges::find_if(
        groups_, [&](const NodeGroup& it) { return it.member_of(reply->device).has_value(); });
    group->on(std::move(*reply));
  }
  start_next();
}

TimePoint Master::on_round() {
  if (running_ && running_->timer() <= Clock::now()) {
    running_->on_timer();
    start_next();
  }
  return running_ ? running_->timer() : TimePoint::max();
}

void Master::submit(SubmittedJob job) {
  if (!first_job_start_) first_job_start_ = Clock::now();
  waiting_.push_back(std::move(job));
  start_next();
}

void Master::abandon_jobs(const std::string& reason) {
  waiting_.clear();
  if (running_) running_->fail({Failure::Kind::run, reason});
  start_next();
}

void Master::finish() {
  if (const std::optional<std::string> notice = state_.profiles.save()) state_.notify(*notice);

  std::set<std::string> names;
  for (const JobReport& job : state_.report.jobs) names.insert(job.name);
  if (names.empty()) return;
  for (const auto& [name, overrides] : state_.settings.job_overrides) {
    if (names.contains(name)) continue;
    state_.notify(
        fmt::format("[job.\"{}\"] matched no job; those that ran are {}", name, short_list(names)));
  }
}

void Master::start_next() {
  while (!running_ || running_->ended()) {
    if (running_) state_.report.seconds = seconds_between(*first_job_start_, Clock::now());
    running_.reset();
    if (waiting_.empty()) return;
    running_.emplace(state_, groups_, std::move(waiting_.front()));
    waiting_.pop_front();
  }
}

}  // namespace yoke::detail
