#include "each/command.hpp"

#include <algorithm>
#include <condition_variable>
#include <filesystem>
#include <limits>
#include <mutex>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "each/finished_calls.hpp"
#include "each/ordered_output.hpp"
#include "tooling/processes.hpp"
#include "tooling/ranks.hpp"

namespace yoke::tools {
namespace {

struct EndedCall {
  detail::CommandOutput output;
  std::optional<std::string> failure;
};

/// From the master's loop to the driver.
class EndedCalls {
 public:
  void add(const std::vector<detail::CommandOutput>& outputs, const detail::Tallies& tallies) {
    const std::lock_guard lock(mutex_);
    for (const detail::CommandOutput& output : outputs) {
      const auto failed =
          std::ranges::find(tallies.set_aside, output.position, &detail::SetAside::position);
      calls_.push_back({output, failed != tallies.set_aside.end() ? std::optional(failed->row.cause)
                                                                  : std::nullopt});
    }
    added_.notify_one();
  }

  /// Waits a moment for some.
  std::vector<EndedCall> take() {
    std::unique_lock lock(mutex_);
    added_.wait_for(lock, std::chrono::milliseconds(20), [&] { return !calls_.empty(); });
    return std::exchange(calls_, {});
  }

 private:
  std::mutex mutex_;
  std::condition_variable added_;
  std::vector<EndedCall> calls_;
};

/// The driver.
class Each {
 public:
  Each(const EachRequest& request, detail::DriverSession& session,
       const std::string& checkpoint_dir)
      : request_(request),
        session_(session),
        items_(list_items(request)),
        output_(session.settings().spill_folder()) {
    if (!checkpoint_dir.empty()) finished_.emplace(checkpoint_dir, request.command, items_);
  }

  void run() {
    pass_over_finished();
    const auto ended = std::make_shared<EndedCalls>();
    const auto job =
        session_.submit_commands(job_request(), std::bind_front(&EndedCalls::add, ended));
    for (bool is_over = false; !is_over;) {
      is_over = job->done();
      for (EndedCall& call : ended->take()) note(std::move(call));
    }
    job->wait();
    const std::uint64_t allowed = session_.settings().for_job(name()).max_failed_items;
    if (failed_calls_ > allowed) {
      throw Error(fmt::format("{} of {} calls failed{}", failed_calls_, items_.size(),
                              finished_ ? "; the same command runs only those again" : ""));
    }
    if (finished_) finished_->remove();
  }

 private:
  std::string name() const { return std::filesystem::path(request_.command.front()).filename(); }

  void pass_over_finished() {
    for (std::size_t item = 0; item < items_.size(); ++item) {
      if (finished_ && finished_->has(item)) {
        output_.add_later(item, [this, item] { return finished_->printed_by(item); });
      } else {
        to_run_.push_back(item);
      }
    }
    if (to_run_.size() == items_.size()) return;
    detail::print_notice(fmt::format("resuming: {} of {} calls have finished already",
                                     items_.size() - to_run_.size(), items_.size()));
  }

  detail::JobRequest job_request() const {
    std::set<std::string> hosts_with_gpus;
    for (const detail::ClusterDevice& device : session_.roster().devices) {
      if (device.info.kind == detail::DeviceKind::cuda)
        hosts_with_gpus.insert(session_.roster().hosts[index_of(device.rank)]);
    }
    std::vector<std::string> texts;
    texts.reserve(to_run_.size());
    for (const std::size_t item : to_run_) texts.push_back(items_[item].text);

    detail::JobRequest job;
    job.job_bytes =
        detail::to_state(detail::CommandJob{request_.command,
                                            request_.cores.value_or(1),
                                            {hosts_with_gpus.begin(), hosts_with_gpus.end()}});
    job.input = untyped(dataset(std::move(texts)));
    job.needs.backups = false;
    job.options.name = name();
    // One failure is no reason to kill the other calls, or to leave the rest undone.
    job.options.max_failed_items = std::numeric_limits<std::uint64_t>::max();
    if (!request_.lines_file) {
      job.options.item_cost = [this](std::uint64_t position) {
        return static_cast<double>(items_[to_run_[position]].bytes + 1);
      };
    }
    return job;
  }

  void note(EndedCall call) {
    const std::size_t item = to_run_[call.output.position];
    if (call.failure) {
      ++failed_calls_;
      detail::print_notice(*call.failure);
    } else if (finished_) {
      finished_->add(item, call.output.printed);
    }
    output_.add(item, std::move(call.output.printed));
  }

  const EachRequest& request_;
  detail::DriverSession& session_;
  std::vector<EachItem> items_;
  /// By the job's positions.
  std::vector<std::size_t> to_run_;
  std::optional<FinishedCalls> finished_;
  OrderedOutput output_;
  std::uint64_t failed_calls_ = 0;
};

}  // namespace

int run_each_command(const EachRequest& request, const std::vector<std::string>& words) {
  using detail::CommandDevices;
  detail::use_process_backend(detail::make_command_backend(
      request.cores ? CommandDevices::cpus : CommandDevices::gpus_and_cpus));
  std::string checkpoint_dir;
  const auto configure = [&](const detail::Options& options) {
    detail::Settings defaults;
    defaults.task_timeout_seconds = std::numeric_limits<double>::infinity();
    // Two commands may have nothing in common but their program's name.
    defaults.saves_profiles = false;
    detail::Settings settings =
        detail::load_settings(options.config_files, options.assignments, std::move(defaults));
    if (settings.debug.job > 0 || settings.sample.fraction > 0)
      throw InputError("yoke each has no debug.job and no sample.fraction; give it fewer items");
    settings.nccl.enabled = false;
    checkpoint_dir = std::exchange(settings.checkpoint_dir, "");
    return settings;
  };
  const auto drive = [&](Cluster& cluster) {
    Each(request, dynamic_cast<detail::DriverSession&>(untyped(cluster)), checkpoint_dir).run();
    return 0;
  };
  return detail::run_program({words, drive, configure});
}

}  // namespace yoke::tools
