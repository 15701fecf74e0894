#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "launch/host_file.hpp"
#include "launch/host_list.hpp"
#include "launch/host_survey.hpp"
#include "launch/launch_line.hpp"
#include "launch/mpirun.hpp"
#include "launch/scratch_folder.hpp"

namespace yoke::tools {

/// Chooses the hosts of each attempt: those that the user lists, less those that cannot take part.
/// Where the user lists none, or wants neither restarts nor a watch, it leaves all to mpirun.
///
/// The calls that survey hosts wait for the answers, and return early at a stop signal.
class HostPool {
 public:
  /// With --watch-hosts, surveys the hosts. Throws InputError.
  HostPool(const LaunchLine& line, const Mpirun& mpirun);

  bool can_leave_out() const { return !listed_.empty(); }
  /// What tells mpirun where to start the next attempt's ranks, and how many.
  std::vector<std::string> placement();

  /// Call often during an attempt. Returns whether the attempt should make way for one on other
  /// hosts; after that, call it no more until take_change().
  bool wants_change();
  /// `did_all_answer` says whether the attempt's hosts were all there at its end.
  void take_change(bool did_all_answer);

  /// The attempt's ranks have all started, which shows that its hosts are fit.
  void vouch_for_hosts() { proven_ = names_in(in_use_); }
  /// After an attempt that failed to start: leaves out the hosts that were new in it, until the
  /// host file is saved again. Returns whether there were any.
  bool bar_newcomers();
  /// After a failed attempt: surveys every host. Returns whether one of the attempt's is gone.
  bool leave_out_the_gone();

 private:
  void take_list(HostList hosts);
  /// Leaves out hosts that mpirun would give rank 0 to, in place of the first.
  void bar_rivals_of_first();
  /// The listed hosts that are not known to be unfit.
  HostList usable() const;
  /// The listed hosts that a survey could admit.
  std::set<std::string> candidates() const;
  void start_survey(const std::set<std::string>& names);
  /// Returns whether the survey has ended, in which case its findings are now known.
  bool collect_survey();
  void await_survey(const std::set<std::string>& names);
  void use(HostList hosts);
  std::vector<std::string> options_for(const HostList& hosts, const std::string& file_name);

  const LaunchLine& line_;
  const Mpirun& mpirun_;
  ScratchFolder scratch_;
  std::optional<HostFile> file_;
  /// Empty where all is left to mpirun.
  HostList listed_;
  /// The list that the user's -np was meant for.
  HostList first_listed_;
  HostList in_use_;
  /// Whether rank 0's host is in `listed_` although the user has removed it.
  bool is_first_kept_ = false;
  std::set<std::string> proven_;
  std::set<std::string> barred_;
  HostSurvey::Failures unreachable_;

  std::optional<HostSurvey> survey_;
  std::set<std::string> surveyed_;
  /// Whether the change that is wanted follows from a survey of all its hosts.
  bool is_change_surveyed_ = false;
  double retry_seconds_ = 0;
  detail::TimePoint next_retry_;
};

}  // namespace yoke::tools
