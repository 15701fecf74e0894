#include "doctor/form_comparison.hpp"

#include <algorithm>
#include <optional>
#include <variant>

#include <fmt/core.h>

#include "doctor/form_jobs.hpp"
#include "tooling/ranks.hpp"
#include "tooling/reports.hpp"

namespace yoke::tools {
namespace {

using namespace detail;
/// A job's result, or why it failed.
using Outcome = std::variant<std::vector<std::uint64_t>, std::string>;

Settings settings_for_forms(const Settings& given) {
  Settings settings;
  settings.memory = given.memory;
  settings.streams = given.streams;
  settings.gpu_operators = GpuOperators::always;
  settings.balance.policy = "equal";
  settings.saves_profiles = false;
  settings.task_timeout_seconds = 60;
  settings.bind = false;
  settings.nccl.enabled = false;
  settings.log = {.level = LogLevel::quiet, .progress = ProgressStyle::off, .trace_file = ""};
  return settings;
}

/// False after a kernel has crashed, on any GPU of this process.
bool is_cuda_usable() {
  try {
    return !gpu_backend()->discover().empty();
  } catch (const Error&) {
    return false;
  }
}

/// In a run of its own within this process, whose one device is the one that `device` selects. A
/// job that crashes a GPU is the last.
std::vector<Outcome> run_forms(Settings settings, const Selector& device) {
  settings.filter.include = {device};
  std::vector<Outcome> outcomes;
  const auto driver = [&](const Cluster& cluster) {
    for (const FormJob& job : form_jobs()) {
      try {
        outcomes.emplace_back(job.run(cluster.with({.name = job.form})));
      } catch (const Error& error) {
        outcomes.emplace_back(error.what());
        if (device.field == Selector::Field::uuid && !is_cuda_usable()) break;
      }
    }
    return 0;
  };
  // The host's answer would hide the GPU's.
  const auto note_fallbacks = [&](const RunReport& report) {
    for (const JobReport& job : report.jobs) {
      const auto form = std::ranges::find(form_jobs(), job.name, &FormJob::form);
      const auto index = static_cast<std::size_t>(form - form_jobs().begin());
      if (!job.gpu_fallbacks.empty() && index < outcomes.size())
        outcomes[index] = job.gpu_fallbacks.front();
    }
  };
  std::string run_error = "the run did not start";
  run_rank(*make_local_transports(1).front(),
           {.command_line = {"yoke"},
            .driver = driver,
            .configure = [&](const Options&) { return settings; },
            .take_error = [&](const std::string& error) { run_error = error; },
            .take_report = note_fallbacks});
  if (outcomes.empty()) outcomes.resize(form_jobs().size(), run_error);
  return outcomes;
}

std::optional<std::string> difference_between(const Outcome& on_cpu, const Outcome& on_gpu) {
  if (const auto* error = std::get_if<std::string>(&on_cpu)) return "fails on the CPU: " + *error;
  if (const auto* error = std::get_if<std::string>(&on_gpu)) return "fails: " + *error;
  const auto& expected = std::get<std::vector<std::uint64_t>>(on_cpu);
  const auto& found = std::get<std::vector<std::uint64_t>>(on_gpu);
  if (found == expected) return std::nullopt;
  if (found.size() != expected.size())
    return fmt::format("has {} results, where the CPU has {}", found.size(), expected.size());
  return fmt::format("differs from the CPU, first in result {} of {}",
                     std::ranges::mismatch(found, expected).in1 - found.begin() + 1, found.size());
}

}  // namespace

void compare_forms(const Settings& given, std::vector<TriedGpu>& gpus) {
  if (gpus.empty()) return;
  const Settings settings = settings_for_forms(given);
  Settings for_cpu = settings;
  for_cpu.cpu_threads = 1;
  for_cpu.memory.reset();
  const std::vector<Outcome> on_cpu = run_forms(for_cpu, {Selector::Field::model, "cpu"});

  for (TriedGpu& gpu : gpus) {
    if (!gpu.error.empty()) continue;
    const std::vector<Outcome> on_gpu = run_forms(settings, {Selector::Field::uuid, gpu.info.uuid});
    for (std::size_t i = 0; i < on_gpu.size(); ++i) {
      if (const auto difference = difference_between(on_cpu[i], on_gpu[i]))
        gpu.wrong_forms.push_back({form_jobs()[i].form, *difference});
    }
    if (!gpu.wrong_forms.empty() && !is_cuda_usable()) return;
  }
}

}  // namespace yoke::tools
