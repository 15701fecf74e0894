#include "worker/inputs.hpp"

#include <algorithm>

#include <yoke/api/sources.hpp>

#include "data/sharded_source.hpp"
#include "net/stored_sources.hpp"
#include "worker/prepare/reader.hpp"
#include "worker/prepare/service.hpp"

namespace yoke::detail {
namespace {

/// The input of a job that has a `prepare`.
class PreparedFeed final : public InputFeed {
 public:
  explicit PreparedFeed(const std::shared_ptr<const PreparedReader>& reader)
      : InputFeed(reader), reader_(*reader) {}
  PreparedFeed(const PreparedFeed&) = delete;
  PreparedFeed& operator=(const PreparedFeed&) = delete;
  ~PreparedFeed() override { reader_.close(); }

  void expect(std::uint32_t device, ItemRange task) override { reader_.expect(device, task); }
  void forget(std::uint32_t device, ItemRange task) override { reader_.forget(device, task); }
  bool take_progress() override { return reader_.take_progress() || InputFeed::take_progress(); }
  void add_counts(TasksDone& message) override { message.prepared += reader_.take_counts(); }

 private:
  const PreparedReader& reader_;
};

}  // namespace

bool InputFeed::take_progress() {
  const ShardedSource* const sharded = ShardedSource::in(*source);
  return sharded != nullptr && sharded->take_progress();
}

Inputs::Inputs(const Settings& settings, const Share& share, std::shared_ptr<Parts> parts)
    : parts_(std::move(parts)) {
  const std::uint32_t threads =
      settings.prepare_threads.value_or(std::max(share.thread_budget, 1U));
  preparers_ = std::make_shared<Preparers>(parts_, threads,
                                           settings.bind ? share.cpu_place(threads) : Place{});
  service_ = std::make_shared<PrepareService>(preparers_);
}

std::unique_ptr<InputFeed> Inputs::open(const StagePlan& plan) const {
  if (const RunLayout* runs = partitions_of(plan.step))
    return std::make_unique<InputFeed>(untyped(range(runs->partitions())));
  const InputPlan& input = plan.input;
  if (input.source.kind != prepared_kind)
    return std::make_unique<InputFeed>(restore_source(input.source, parts_));
  return std::make_unique<PreparedFeed>(std::make_shared<PreparedReader>(
      input.source, plan.id, plan.faults.label, input.prepare_place, preparers_));
}

void Inputs::on(Rank from, Fetch request) {
  auto* const to_prepare = std::get_if<PrepareRequest>(&request.wanted);
  if (to_prepare == nullptr) return parts_->on(from, std::move(request));
  service_->on(from, request.id, std::move(*to_prepare));
}

void Inputs::close() { preparers_->close(); }

}  // namespace yoke::detail
