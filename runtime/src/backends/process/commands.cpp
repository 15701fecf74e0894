#include "backends/process/commands.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <fmt/core.h>
#include <unistd.h>

#include "backends/process/command_call.hpp"
#include "backends/process/driver_gpus.hpp"
#include "base/archive.hpp"
#include "job/process_jobs.hpp"
#include "node/binding.hpp"
#include "node/host.hpp"

namespace yoke::detail {
namespace {

std::vector<std::string> words_for(std::vector<std::string> words, std::string_view item) {
  for (std::string& word : words) {
    for (std::size_t at = word.find(item_mark); at != std::string::npos;
         at = word.find(item_mark, at + item.size()))
      word.replace(at, item_mark.size(), item);
  }
  return words;
}

bool is_program(const std::string& name) {
  const auto is_at = [](const std::string& path) { return ::access(path.c_str(), X_OK) == 0; };
  if (name.find('/') != std::string::npos) return is_at(name);
  const char* const path = std::getenv("PATH");
  std::istringstream folders(std::string(path != nullptr ? path : "/bin:/usr/bin") + ':');
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (is_at(std::filesystem::path(folder) / name)) return true;
  }
  return false;
}

/// A call gets cores of its own only where the device has all of its cores to itself.
Place cores_for(const ChildPlace& place) {
  const std::vector<CoreId>& all = place.device.place.cores;
  if (!place.may_bind || place.device.kind != DeviceKind::cpu || all.size() != place.device.threads)
    return {};
  const auto first = all.begin() + std::ptrdiff_t{place.child - 1} * place.cores;
  return {{first, first + place.cores}};
}

class CommandRunner final : public Runner {
 public:
  explicit CommandRunner(ChildPlace place)
      : place_(std::move(place)), binding_(cores_for(place_)) {}

  void load(const Stage& stage) override {
    words_ = from_state<CommandJob>(stage.plan.job.bytes).words;
  }
  std::uint64_t next_piece(const Stage&, std::uint64_t) const override { return 1; }
  bool works_ahead(bool) const override { return false; }
  void start(TaskPiece piece) override { piece_ = std::move(piece); }
  void abandon() override {
    piece_ = {};
    group_.reset();
  }

  PieceResult finish() override {
    const TaskPiece piece = std::exchange(piece_, {});
    const Span<std::byte> cell = piece.items.columns.front().cell(0);
    const std::string_view item(reinterpret_cast<const char*>(cell.data()), cell.size());
    const TimePoint start = Clock::now();
    const CommandResult called = call(item, *piece.stage);
    // What a failed call has started must not run on.
    if (called.failure) group_.reset();
    if (group_) group_->also_guard(0);

    PieceResult result{.seconds = seconds_between(start, Clock::now())};
    result.output.reset(2);
    result.output.columns[0].push(&piece.range.begin, sizeof piece.range.begin);
    result.output.columns[1].push(called.printed.data(), called.printed.size());
    if (called.failure) {
      const std::string cause = fmt::format("the call for '{}' on {}, device {}, {}", item,
                                            host_name(), place_.device.name, *called.failure);
      result.tallies.set_aside.push_back({{{.index = piece.range.begin}, cause}, 0});
    }
    return result;
  }

 private:
  CommandResult call(std::string_view item, const Stage& stage) {
    const auto on_step = [&] {
      place_.keep_alive();
      if (stage.ended) throw Error("the stage has ended");
    };
    try {
      if (!group_) group_.emplace();
      return call_command(words_for(words_, item), place_, *group_,
                          stage.plan.faults.task_timeout_seconds, on_step);
    } catch (const std::system_error& error) {
      // Leaving the job would give the calls that are running here to another device.
      return {"", fmt::format("did not run: {}", error.what())};
    }
  }

  const ChildPlace place_;
  /// Children start where this runner's thread is bound.
  const ScopedBinding binding_;
  std::vector<std::string> words_;
  std::optional<GuardedGroup> group_;
  TaskPiece piece_;
};

class CommandBackend final : public ProcessBackend {
 public:
  explicit CommandBackend(CommandDevices devices) : devices_(devices) {}

  std::vector<GpuInfo> find_gpus() const override {
    return devices_ == CommandDevices::cpus ? std::vector<GpuInfo>() : gpus_of_driver();
  }

  ChildPlanner plan_children(const Stage& stage, const DeviceInfo& device) const override {
    const auto job = from_state<CommandJob>(stage.plan.job.bytes);
    if (const std::string& name = job.words.front();
        name.find(item_mark) == std::string::npos && !is_program(name))
      throw KernelIncomplete(fmt::format("cannot start '{}': no such program can be run", name));
    if (device.kind != DeviceKind::cpu) return ChildPlanner::fixed(1, 1);
    if (std::ranges::count(job.hosts_with_gpus, host_name()) > 0)
      throw DeviceUnfit("the calls on its host run on GPUs");
    if (job.cores > device.threads) {
      throw DeviceUnfit(fmt::format("a call is to have {} cores, and its rank has {}", job.cores,
                                    device.threads));
    }
    return ChildPlanner::fixed(device.threads / job.cores, job.cores);
  }

  std::unique_ptr<Runner> make_runner(ChildPlace place) const override {
    return std::make_unique<CommandRunner>(std::move(place));
  }

  SegmentOutput seal(const Stage&, const std::vector<Block>& pieces) const override {
    std::vector<CommandOutput> outputs;
    for (const Block& piece : pieces) {
      const Span<std::byte> printed = piece->columns[1].cell(0);
      outputs.push_back({load_bytes<std::uint64_t>(piece->columns[0].cell(0).data()),
                         {reinterpret_cast<const char*>(printed.data()), printed.size()}});
    }
    const std::string bytes = to_state(outputs);
    SegmentOutput output;
    output.cells.append(bytes.data(), bytes.size());
    return output;
  }

 private:
  CommandDevices devices_;
};

}  // namespace

std::shared_ptr<const ProcessBackend> make_command_backend(CommandDevices devices) {
  return std::make_shared<CommandBackend>(devices);
}

}  // namespace yoke::detail
