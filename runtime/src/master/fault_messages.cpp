#include "master/fault_messages.hpp"

#include <algorithm>
#include <utility>

#include "base/shell_words.hpp"

namespace yoke::detail {

std::string FaultMessages::with_place(const std::string& cause, DeviceId device) const {
  return with_remark(cause, fmt::format(" ({})", context_.devices.place_of(device)));
}

std::string FaultMessages::items_text(ItemRange range) const {
  return range_text(range, job_.input_shape.counts_bytes ? Unit::bytes : Unit::items);
}

std::string FaultMessages::rerun_advice(ItemRange range) const {
  const std::vector<std::string>& words = context_.run.command_line;
  std::string command = fmt::format(
      "{} --yoke-set debug.job={} --yoke-set {}", shell_word(words.front()), job_.map_number,
      shell_word(range.size() == 1
                     ? fmt::format("debug.items={}", range.begin)
                     : fmt::format("debug.items=[{},{}]", range.begin, range.end - 1)));
  for (auto word = words.begin() + 1; word != words.end(); ++word)
    command += ' ' + shell_word(*word);
  return fmt::format("; to run just {} in one process, with no watchdog: {}",
                     range.size() == 1 ? "that" : "those", command);
}

void FaultMessages::on(const TaskFailed& failed, Unit unit) {
  std::string place = context_.devices.place_of(failed.task.device);
  if (!failed.task.range.empty()) place += ", " + range_text(failed.task.range, unit);
  last_fault_ = with_remark(failed.failure.message, fmt::format(" ({})", place));
  last_failures_[failed.task.device] = failed.failure.message;
}

void FaultMessages::on_unfit(DeviceId device, const std::string& cause) {
  last_fault_ = with_place(cause, device);
}

std::string FaultMessages::on(const DeviceLeft& command) {
  using enum DeviceLeft::Reason;
  const DeviceId device = command.device;
  const bool is_own_fault = command.reason != was_retired && command.reason != retired_during_stage;
  std::string cause =
      is_own_fault ? last_failures_.at(device) : context_.devices.retirement_of(device);
  if (command.reason != failed)
    last_fault_ =
        command.reason == was_retired ? "all have been retired" : with_place(cause, device);
  if (is_own_fault) notify_of_failure(command, cause);
  return cause;
}

void FaultMessages::notify_of_failure(const DeviceLeft& command, const std::string& cause) const {
  DevicePool& devices = context_.devices;
  const DeviceId device = command.device;
  const bool retires =
      command.reason == DeviceLeft::Reason::failure_did_not_repeat || retires_device(command.fault);
  if (retires) devices.explain_retirement(device, cause);
  if (!command.is_survived) return;
  if (retires) {
    devices.notify_fault(device, "retiring a device, whose work goes to others: " + last_fault_);
  } else if (command.reason == DeviceLeft::Reason::fails_where_another_passes) {
    devices.notify_fault(
        device,
        fmt::format("job {} goes on without a device that fails on {}, where another does not: {}",
                    job_.plan.name, items_text(command.items), last_fault_));
  } else if (command.fault == FaultKind::kernel_incomplete) {
    const std::string notice = fmt::format("job {} goes on without {}: {}", job_.plan.name,
                                           devices.place_of(device), cause);
    // A driver's loop meets the same kernel in every pass.
    if (!context_.run.report.has_notice(notice)) devices.notify_fault(device, notice);
  }
}

std::string FaultMessages::on(const ItemSetAside& command) const {
  const DevicePool& devices = context_.devices;
  return fmt::format(": {} ({}{}){}", last_failures_.at(command.device),
                     devices.place_of(command.device),
                     command.witness ? "; also " + devices.place_of(*command.witness) : "",
                     rerun_advice({command.position, command.position + 1}));
}

void FaultMessages::on(const ItemBlamed& command, Tallies tallies) {
  const std::string too_many = too_many_failed(max_failed_items_);
  if (command.fault) {
    const bool is_one_too_many = command.item.counts_as_failed && max_failed_items_ > 0;
    blamed_ = {Failure{*command.fault,
                       is_one_too_many ? too_many + before_first_item + last_fault_ : last_fault_}};
    return;
  }
  // The driver describes the item that is listed first.
  std::vector<SetAside>& items = tallies.set_aside;
  std::iter_swap(items.begin(), std::ranges::min_element(items, {}, &SetAside::position));
  const SetAside& first = items.front();
  Failure failure{first.kind(), too_many};
  if (max_failed_items_ == 0 && first.failed_devices)
    failure.message = items_text({first.position(), first.position() + 1}) + first.row.cause;
  blamed_ = {std::move(failure), std::move(tallies)};
}

JobOutcome FaultMessages::outcome_of(const JobEnded& ending) {
  using enum JobEnded::Reason;
  if (ending.reason == blamed_item) return std::move(blamed_).value();
  Failure failure{ending.fault, last_fault_};
  if (ending.reason == no_device_left) {
    failure.message = "no device is left that can run it: " + last_fault_;
  } else if (ending.reason == items_crash_devices) {
    failure.message =
        fmt::format("{} took down two devices; on the second, {}{}", items_text(ending.items),
                    last_fault_, rerun_advice(ending.items));
  }
  return {std::move(failure)};
}

}  // namespace yoke::detail
