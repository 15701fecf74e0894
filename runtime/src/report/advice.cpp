// Each piece of advice needs a loss that is worth the trouble, and a second figure for its cause.

#include <algorithm>
#include <optional>
#include <utility>

#include "report/main_job.hpp"
#include "report/report.hpp"
#include "report/summary.hpp"
#include "report/wording.hpp"

namespace yoke::detail {
namespace {

constexpr double least_loss_share = 0.1;
constexpr double least_loss_seconds = 0.1;
constexpr double short_job_seconds = 0.01;
constexpr std::uint64_t few_items_per_device = 16;
/// Readers that worked for this share of their device's time had none to spare.
constexpr double busy_readers_share = 0.7;

/// Nothing unless the cache would spare the job its reads and uploads.
std::optional<std::string> on_caching(const MainJob& main) {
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
  return std::nullopt;
}

/// Judges by the device that waited longest for the host.
std::string on_reading(const RunReport& report, const MainJob& main) {
  const auto worst = std::ranges::max_element(main.feeding, {}, &Feeding::host_wait_seconds);
  const auto device = static_cast<std::size_t>(worst - main.feeding.begin());
  const std::string label = device_labels(report.roster)[device];
  const std::vector<DeviceReport>& devices = main.first->devices;
  if (device < devices.size() &&
      devices[device].map.shipped_items > devices[device].map.committed_items / 2) {
    return fmt::format(
        "{} waited for items from another rank; an input that every rank reads for "
        "itself, such as shared files or a source with copy_to_ranks, is not shipped",
        label);
  }
  if (worst->readers > 0 &&
      worst->phases.read_seconds >= busy_readers_share * worst->readers * worst->task_seconds) {
    return fmt::format(
        "{} kept its {} busy; raise devices.readers above that if reads wait or cores are idle, or "
        "else use more cores, faster storage or a format that is quicker to parse",
        label, count_text(worst->readers, "reader"));
  }
  return "devices wait for their input to be read; faster storage, smaller items or more work on "
         "each would help";
}

/// For devices that waited for reads or copies.
std::string on_feeding(const RunReport& report, const MainJob& main, const TimeBudget& budget) {
  Feeding all;
  for (const Feeding& device : main.feeding) all += device;
  const bool is_reading = budget[Use::reading] > budget[Use::copies];
  if (!is_reading && all.phases.download_seconds > all.phases.upload_seconds) {
    return fmt::format(
        "devices wait for the results of {} to be downloaded; emit less, or reduce in "
        "the same job",
        main.first->name);
  }
  if (std::optional<std::string> advice = on_caching(main)) return std::move(*advice);
  if (is_reading) return on_reading(report, main);
  return "devices wait for data to be copied; smaller items or more work on each would help, and "
         "`yoke doctor` measures the links";
}

/// For CPUs that had idle threads. Nothing where no figure shows why.
std::optional<std::string> on_threads(const RunReport& report, const MainJob& main) {
  const JobReport& job = *main.first;
  std::uint64_t threads = 0;
  std::uint32_t most_threads = 0;
  for (const ClusterDevice& device : report.roster.devices) {
    if (device.info.kind != DeviceKind::cpu) continue;
    threads += device.info.threads;
    most_threads = std::max(most_threads, device.info.threads);
  }
  if (job.is_blocking && most_threads > 1) {
    return fmt::format(
        "{} is blocking, so a CPU runs it on 1 of its {} threads; if its code is thread-safe, ask "
        "for host_only in place of blocking, and otherwise start a rank for each core",
        job.name, most_threads);
  }
  if (job.unit != Unit::items || main.first_items >= few_items_per_device * threads)
    return std::nullopt;
  const bool could_reorder =
      !job.has_cost_hint && job.policy == "adaptive" && main.first_items > threads;
  return fmt::format("{} has {} for {}, which idled while the longest ended; {}", job.name,
                     count_text(main.first_items, "item"), count_text(threads, "thread"),
                     could_reorder ? "a cost hint (item_cost) starts the dearest first"
                                   : "more and smaller items would split more evenly");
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

  const double idle_thread_seconds = budget[Use::idle_threads];
  const bool have_threads_idled =
      matters(idle_thread_seconds + idle_seconds) && idle_thread_seconds > idle_seconds / 2;
  std::optional<std::string> thread_advice =
      have_threads_idled ? on_threads(report, main) : std::nullopt;

  std::vector<std::string> advice;
  if (job_seconds < short_job_seconds && matters(idle_seconds + budget[Use::start_up])) {
    advice.push_back(
        fmt::format("{} ran {} times, for {} each; fewer and longer jobs would lose "
                    "less in starting and ending",
                    job.name, main.runs, duration_text(job_seconds)));
  } else if (thread_advice) {
    advice.push_back(std::move(*thread_advice));
  } else if (devices > 1 && matters(idle_seconds) &&
             main.first_items < few_items_per_device * devices) {
    advice.push_back(
        fmt::format("{} has {} for {} devices; more and smaller items would split "
                    "more evenly",
                    job.name, count_text(main.first_items, "item"), devices));
  } else if (devices > 1 && matters(idle_seconds) && job.policy != "adaptive" && !job.is_shared) {
    advice.push_back(
        fmt::format("devices sat idle under policy {}; balance.policy = \"adaptive\" "
                    "follows their speeds",
                    job.policy));
  }
  if (matters(budget[Use::reading] + budget[Use::copies]))
    advice.push_back(on_feeding(report, main, budget));
  if (matters(budget[Use::driver])) {
    advice.push_back(
        fmt::format("no job ran for {} while the driver worked; move that work into a "
                    "job, or submit the next one first",
                    duration_text(budget[Use::driver])));
  }
  return advice;
}

}  // namespace yoke::detail
