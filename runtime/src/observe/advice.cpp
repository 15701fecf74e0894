// Each piece of advice needs a loss that is worth the trouble, and a second figure for its cause.

#include <algorithm>
#include <map>

#include "cluster/master/report.hpp"
#include "observe/summary.hpp"
#include "observe/wording.hpp"

namespace yoke::detail {
namespace {

constexpr double least_loss_share = 0.1;
constexpr double least_loss_seconds = 0.1;
constexpr double short_job_seconds = 0.01;
constexpr std::uint64_t few_items_per_device = 16;

/// All the runs of the job that took most of the time.
struct MainJob {
  const JobReport* first = nullptr;
  std::uint64_t runs = 0;
  double seconds = 0;
  bool keeps_size = true;
  /// After the first run.
  std::uint64_t cache_hits = 0;
  std::uint64_t cache_misses = 0;
};

MainJob main_job_of(const RunReport& report) {
  std::map<std::string, MainJob> by_name;
  for (const JobReport& job : report.jobs) {
    MainJob& all = by_name[job.name];
    all.seconds += job.seconds;
    if (all.runs++ == 0) {
      all.first = &job;
      continue;
    }
    all.keeps_size &= job.items == all.first->items;
    for (const DeviceReport& device : job.devices) {
      all.cache_hits += device.cache.hits;
      all.cache_misses += device.cache.host_hits + device.cache.misses;
    }
  }
  return std::ranges::max_element(by_name, {}, [](const auto& it) { return it.second.seconds; })
      ->second;
}

std::string on_copies(const MainJob& main) {
  const JobReport& job = *main.first;
  if (!job.cached && main.runs > 2 && main.keeps_size) {
    return fmt::format(
        "{} ran {} times; if its input stays the same, cluster.cache keeps that on "
        "the devices",
        job.name, main.runs);
  }
  if (job.cached && main.cache_misses > main.cache_hits / 4) {
    return fmt::format(
        "the cached input of {} does not fit on the devices; raise devices.memory if "
        "it is set, or make the items smaller",
        job.name);
  }
  return "devices wait for data to be read and copied; smaller items or more work on each would "
         "help, and `yoke doctor` measures the links";
}

}  // namespace

std::vector<std::string> advise(const RunReport& report, const TimeBudget& budget) {
  const auto matters = [&](double seconds) {
    return seconds >= std::max(least_loss_seconds, least_loss_share * budget.total());
  };
  const MainJob main = main_job_of(report);
  const JobReport& job = *main.first;
  const std::size_t devices = report.roster.devices.size();
  const double idle_seconds = budget[Use::waiting] + budget[Use::tail];
  const double job_seconds = main.seconds / static_cast<double>(main.runs);

  std::vector<std::string> advice;
  if (job_seconds < short_job_seconds && matters(idle_seconds + budget[Use::start_up])) {
    advice.push_back(
        fmt::format("{} ran {} times, for {} each; fewer and longer jobs would lose "
                    "less in starting and ending",
                    job.name, main.runs, duration_text(job_seconds)));
  } else if (devices > 1 && matters(idle_seconds) && job.items < few_items_per_device * devices) {
    advice.push_back(
        fmt::format("{} has {} for {} devices; more and smaller items would split "
                    "more evenly",
                    job.name, count_text(job.items, "item"), devices));
  } else if (devices > 1 && matters(idle_seconds) && job.policy != "adaptive" && !job.is_shared) {
    advice.push_back(
        fmt::format("devices sat idle under policy {}; balance.policy = \"adaptive\" "
                    "follows their speeds",
                    job.policy));
  }
  if (matters(budget[Use::copies])) advice.push_back(on_copies(main));
  if (matters(budget[Use::driver])) {
    advice.push_back(
        fmt::format("no job ran for {} while the driver worked; move that work into a "
                    "job, or submit the next one first",
                    duration_text(budget[Use::driver])));
  }
  return advice;
}

}  // namespace yoke::detail
