#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include <yoke/detail/job/submission.hpp>

#include "master/submitted_job.hpp"

namespace yoke::detail {

/// What the jobs of a run have set aside. Any thread may call.
class FailedItems {
 public:
  void add(const std::vector<FailedItem>& items);
  std::vector<FailedItem> list() const;

 private:
  mutable std::mutex mutex_;
  std::vector<FailedItem> items_;
};

/// Finding the lines of failed items reads files, so it is done here and not on the master's loop.
class Ticket final : public JobTicket {
 public:
  using Send = std::function<void(JobCommand)>;

  Ticket(SubmittedJob& job, Send send, std::shared_ptr<FailedItems> failed)
      : job_(job.plan.name),
        id_(job.id.value()),
        send_(std::move(send)),
        result_(job.result.get_future()),
        failed_(std::move(failed)),
        listed_(job.take_outputs != nullptr) {}
  /// Gives a notice if the job has failed and the driver never asked.
  ~Ticket() override;

  /// Blocks, and throws if the job failed.
  const JobResult& result() const;
  SourcePtr wait() const override { return result().rows; }
  std::uint64_t counter(std::uint64_t index) const override;

  bool done() const override;
  bool cancel() const override;
  void suspend() const override;
  void resume() const override;
  double seconds_left() const override { return ask(JobCommand::Kind::predict); }

 private:
  double ask(JobCommand::Kind kind) const;
  void list_failed_items(const JobResult& result) const;

  std::string job_;
  ClaimId id_;
  Send send_;
  mutable std::atomic<bool> was_suspended_ = false;
  /// The driver has asked for the result, or has said that it wants none.
  mutable std::atomic<bool> was_heeded_ = false;
  std::shared_future<JobResult> result_;
  std::shared_ptr<FailedItems> failed_;
  mutable std::mutex listing_;
  /// Whoever takes a command's outputs also names the calls that fail.
  mutable bool listed_;
};

}  // namespace yoke::detail
