// A job of which sample.fraction runs only a part.

#include <map>

#include "balance/speeds_file.hpp"
#include "cluster/master/job_run.hpp"

namespace yoke::detail {

bool JobRun::is_sampled() const {
  const SampleRun& sample = master_.settings.sample;
  return sample.fraction > 0 && job_.map_number > 0 && !job_.rebuilds &&
         (sample.job.empty() || sample.job == job_.name);
}

void JobRun::observe_sample(const Task& task, const Completion& completion) {
  // What sealing costs grows with the keys in a table.
  const double keys = completion.seal_seconds - seal_seconds(type_, first_plan_, 0);
  sample_->observe(task, completion, scheduler_->view()[task.device].speed.fixed_seconds(), keys,
                   now());
}

void JobRun::estimate_from_sample() {
  const OutputKind kind = output_kind(type_, first_plan_);
  report_.sample = sample_->estimate(now(), kind == OutputKind::keys   ? Aftermath::with_keys
                                            : kind == OutputKind::runs ? Aftermath::with_items
                                                                       : Aftermath::fixed);
}

std::string conclude_sample(const JobReport& job, const Roster& roster, const std::string& file) {
  const SampleEstimate& sample = job.sample.value();
  std::map<std::string, std::pair<double, double>> sums_and_counts;
  std::string unmeasured;
  bool is_emulated = false;
  for (std::uint32_t i = 0; i < roster.devices.size(); ++i) {
    const DeviceInfo& device = roster.devices[i].info;
    is_emulated |= device.kind == DeviceKind::emulated;
    if (sample.items_per_second[i] == 0) {
      if (job.devices[i].sat_out.empty()) unmeasured = roster.place_of(DeviceId{i});
      continue;
    }
    auto& [sum, count] = sums_and_counts[speeds_name_of(device)];
    sum += sample.items_per_second[i];
    ++count;
  }
  if (sums_and_counts.empty()) {
    throw InputError(fmt::format("job {} has {}, which is too few to sample", job.name,
                                 amount_text(static_cast<double>(job.items), job.unit)));
  }
  std::map<std::string, double> speeds;
  for (const auto& [name, total] : sums_and_counts) speeds[name] = total.first / total.second;
  add_speeds(file, job.name, speeds);
  if (!unmeasured.empty())
    print_notice(unmeasured + " got too little of the sample to be timed; raise sample.fraction");
  return fmt::format(
      "job {} ran a sample of {}; all {} would take {} on these {}devices, of which {} is fixed; "
      "their speeds are in '{}'",
      job.name, amount_text(static_cast<double>(sample.sampled_items), job.unit),
      amount_text(static_cast<double>(job.items), job.unit), duration_text(sample.seconds),
      is_emulated ? "emulated " : "", duration_text(sample.fixed_seconds), file);
}

}  // namespace yoke::detail
