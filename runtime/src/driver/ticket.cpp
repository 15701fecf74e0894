#include "driver/ticket.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "data/item_names.hpp"

namespace yoke::detail {

void FailedItems::add(const std::vector<FailedItem>& items) {
  const std::lock_guard lock(mutex_);
  items_.insert(items_.end(), items.begin(), items.end());
}

std::vector<FailedItem> FailedItems::list() const {
  const std::lock_guard lock(mutex_);
  return items_;
}

Ticket::~Ticket() {
  if (was_heeded_ || !Ticket::done()) return;
  try {
    if (const std::optional<Failure>& failure = result_.get().failure)
      print_notice(failure_text(job_, failure->message) + "; the driver never waited for this job");
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the run has ended
  }
}

bool Ticket::cancel() const {
  was_heeded_ = true;
  return ask(JobCommand::Kind::cancel) > 0;
}

bool Ticket::done() const {
  return std::shared_future(result_).wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

double Ticket::ask(JobCommand::Kind kind) const {
  if (done()) return 0;
  JobCommand command{id_, kind};
  std::future<double> answer = command.answer->get_future();
  send_(std::move(command));
  try {
    return answer.get();
  } catch (const std::future_error&) {
    return 0;  // the run has ended
  }
}

void Ticket::suspend() const {
  was_suspended_ = true;
  ask(JobCommand::Kind::suspend);
}

void Ticket::resume() const {
  if (was_suspended_) ask(JobCommand::Kind::resume);
}

const JobResult& Ticket::result() const {
  was_heeded_ = true;
  resume();
  const JobResult& result = std::shared_future(result_).get();
  const std::vector<SetAside>& set_aside = result.tallies.set_aside;
  if (result.failure) {
    Failure failure = *result.failure;
    if (!set_aside.empty()) {
      const std::string item =
          describe(locate({set_aside.front()}, *result.input).front(), *result.input);
      const bool is_the_cause = set_aside.front().failed_devices &&
                                failure.message.ends_with(set_aside.front().row.cause);
      failure.message = is_the_cause ? item : failure.message + before_first_item + item;
    }
    failure.message = failure_text(job_, failure.message);
    std::rethrow_exception(failure.to_exception());
  }
  const std::lock_guard lock(listing_);
  if (!listed_ && !set_aside.empty()) list_failed_items(result);
  listed_ = true;
  return result;
}

std::uint64_t Ticket::counter(std::uint64_t index) const {
  if (index >= counter_count) {
    throw Error(fmt::format("job {} has no counter {}; counters are 0 to {}", job_,
                            static_cast<std::int64_t>(index), counter_count - 1));
  }
  const std::vector<std::uint64_t>& counters = result().tallies.counters;
  return index < counters.size() ? counters[index] : 0;
}

void Ticket::list_failed_items(const JobResult& result) const {
  std::vector<SetAside> sorted = locate(result.tallies.set_aside, *result.input);
  std::ranges::stable_sort(sorted, {}, &SetAside::position);
  const std::vector<std::string> files = result.input->files();
  std::vector<Position> in_files;
  for (const SetAside& item : sorted) {
    if (item.row.position.file < files.size()) in_files.push_back(item.row.position);
  }
  const std::vector<std::uint64_t> lines = result.input->lines_at(in_files);

  std::vector<FailedItem> items;
  auto next_line = lines.begin();
  for (const SetAside& item : sorted) {
    const Position position = item.row.position;
    const bool in_file = position.file < files.size();
    const std::uint64_t line = in_file ? *next_line++ : 0;
    items.push_back({job_, position, in_file ? files[position.file] : "",
                     line == offset_is_row ? 0 : line, item.code.value_or(0),
                     describe(item, files, line)});
  }
  failed_->add(items);
  print_notice(
      fmt::format("job {} set aside {}: {}", job_,
                  items.size() == 1 ? "an item" : fmt::format("{} items, and first", items.size()),
                  items.front().message));
}

}  // namespace yoke::detail
