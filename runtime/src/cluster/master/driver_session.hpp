#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <yoke/detail/job/submission.hpp>

#include "cluster/master/roster.hpp"
#include "cluster/master/ticket.hpp"
#include "cluster/store/parts.hpp"

namespace yoke::detail {

/// Prepares jobs on the driver's thread, where a mistake can be thrown straight at the caller.
class DriverSession final : public Session {
 public:
  using HandOver = std::function<void(SubmittedJob)>;

  DriverSession(std::vector<std::string> args, Roster roster, std::shared_ptr<Parts> parts,
                Leases& leases, HandOver hand_over)
      : args_(std::move(args)),
        roster_(std::move(roster)),
        parts_(std::move(parts)),
        leases_(leases),
        hand_over_(std::move(hand_over)) {}

  const std::vector<std::string>& args() const override { return args_; }
  std::shared_ptr<const JobTicket> submit(JobRequest request) override;
  SourcePtr cache(SourcePtr source) override;
  SourcePtr join(const JoinRequest& request, const CallOptions& options) override;
  void write(const WriteRequest& request, const CallOptions& options) override;
  std::vector<FailedItem> failed_items() const override { return failed_items_->list(); }

 private:
  /// A job of the runtime's own, named `name` unless `options` have one.
  SubmittedJob prepare(Step step, const std::string& name, SourcePtr input,
                       const CallOptions& options);
  /// Submits, then waits.
  JobResult run(SubmittedJob job) { return start(std::move(job))->result(); }

  void add_sides(std::vector<SideRequest> sides, const JobType& type, SubmittedJob& job);
  SourceSpec describe(const SourcePtr& source, SubmittedJob& job);
  std::shared_ptr<const Ticket> start(SubmittedJob job);

  std::vector<std::string> args_;
  Roster roster_;
  std::shared_ptr<Parts> parts_;
  Leases& leases_;
  HandOver hand_over_;
  std::shared_ptr<FailedItems> failed_items_ = std::make_shared<FailedItems>();
};

}  // namespace yoke::detail
