#include "backends/process/function_runner.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include <fmt/core.h>

#include <yoke/scheduler/model/batch_climber.hpp>

#include "backends/process/function_piece.hpp"
#include "backends/process/python_child.hpp"
#include "data/reading.hpp"
#include "job/process_jobs.hpp"
#include "node/host.hpp"

namespace yoke::detail {
namespace {

/// The second waits in the child while the first runs.
constexpr std::size_t most_calls_in_flight = 2;
/// A child can be killed from outside, so one crash is no evidence against a row, nor against code.
constexpr std::uint32_t crashes_to_blame = 2;
constexpr std::uint32_t crashes_to_give_up_loading = 3;
constexpr std::uint32_t most_notices = 3;
constexpr double seconds_between_efforts = 0.02;

class FunctionRunner final : public Runner {
 public:
  FunctionRunner(std::vector<std::string> command, ChildPlace place)
      : command_(std::move(command)), place_(std::move(place)) {}

  void load(const Stage& stage) override {
    sides_ = stage.sides();
    job_ = stage.plan.job.name;
    limit_seconds_ = stage.plan.faults.task_timeout_seconds;
    climber_ = BatchClimber(limit_seconds_ / 4);
    recent_ = {};
    last_call_seconds_.reset();
    load_code();
  }

  std::uint64_t next_piece(const Stage& stage, std::uint64_t positions) const override {
    if (recent_.rows == 0) return std::min(positions, first_read_items(stage.input->shape()));
    const double bytes = static_cast<double>(positions) * recent_.bytes / recent_.positions;
    const double row_bytes = recent_.bytes / recent_.rows;
    const double wanted_bytes = std::max(climber_.wanted_bytes(), row_bytes);
    const double most_bytes = std::max(climber_.most_bytes(), row_bytes);
    const double calls = std::max(std::round(bytes / wanted_bytes), std::ceil(bytes / most_bytes));
    const double pieces =
        std::max(std::ceil(calls / calls_per_piece(wanted_bytes / row_bytes)), 1.0);
    return clamp_items(std::ceil(static_cast<double>(positions) / pieces), 1, positions);
  }

  // A long call that waits here could have started in another child.
  bool works_ahead(bool is_only_child) const override {
    return pieces_.size() < most_calls_in_flight && last_call_seconds_ &&
           *last_call_seconds_ < (is_only_child ? 1 : long_item_seconds);
  }

  void start(TaskPiece piece) override {
    limit_seconds_ = piece.stage->plan.faults.task_timeout_seconds;
    if (pieces_.empty() && Clock::now() > seconds_after(last_reply_, seconds_between_efforts))
      restart_effort();
    const auto positions = static_cast<double>(piece.range.size());
    const std::uint64_t rows = piece.items.rows();
    const double bytes = pieces_.emplace_back(std::move(piece)).bytes_of({0, rows});
    recent_ = {recent_.positions / 2 + positions, recent_.rows / 2 + static_cast<double>(rows),
               recent_.bytes / 2 + bytes};
    send_calls();
  }

  PieceResult finish() override {
    FunctionPiece& piece = pieces_.front();
    const auto is_of_piece = [&](const Call& call) { return call.piece == &piece; };
    while (piece.has_rows_to_call() || std::ranges::any_of(calls_, is_of_piece)) {
      if (piece.stage().ended) throw Error("the stage has ended");
      send_calls();
      receive_reply();
    }
    if (const std::optional<std::string> cause = piece.unexplained_failure())
      notify("a batch failed, and its parts did not: " + *cause);
    PieceResult result = std::move(piece).finish();
    pieces_.pop_front();
    return result;
  }

  // The calls are left to end, since that keeps the model loaded.
  void abandon() override {
    for (; !calls_.empty() && child_; calls_.pop_front()) {
      const std::optional<ChildReply> reply = child_->receive(limit_seconds_);
      if (!reply || reply->status == ChildReply::Status::poisoned) child_.reset();
    }
    calls_.clear();
    pieces_.clear();
  }

 private:
  struct Call {
    FunctionPiece* piece;
    RowSpan span;
  };
  /// Sums over the last few pieces.
  struct PieceSizes {
    double positions = 0;
    double rows = 0;
    double bytes = 0;
  };

  /// A piece is cut by the mean size of a row, which says little about a few rows. So those of
  /// several short calls are read together, and then divided by their own sizes.
  double calls_per_piece(double rows_per_call) const {
    constexpr double few_rows = 32;
    constexpr double most_calls = 4;
    constexpr double most_piece_seconds = 0.4;
    if (rows_per_call > few_rows || !last_call_seconds_) return 1;
    return std::clamp(std::floor(most_piece_seconds / *last_call_seconds_), 1.0, most_calls);
  }

  void load_code() {
    const LoadCode request{std::string(FunctionSide::of(sides_->front()).code), place_.device};
    for (std::uint32_t crashes = 1;; ++crashes) {
      if (!child_) start_child();
      std::optional<ChildReply> reply;
      if (child_->send(request, limit_seconds_)) reply = child_->receive(limit_seconds_);
      if (reply && reply->status == ChildReply::Status::done) return restart_effort();
      const bool gives_up = reply || child_->has_hung() || crashes == crashes_to_give_up_loading;
      const std::string cause =
          reply ? with_details(reply->headline, reply->traceback) : loss_of_child();
      child_.reset();
      if (gives_up) throw KernelIncomplete("its code did not load: " + cause);
    }
  }

  void start_child() {
    try {
      child_ = std::make_unique<PythonChild>(command_, place_, [this] {
        place_.keep_alive();
        if (!calls_.empty()) report_effort();
      });
    } catch (const std::system_error& error) {
      throw KernelIncomplete(error.what());
    }
  }

  void send_calls() {
    while (calls_.size() < most_calls_in_flight) {
      const auto piece = std::ranges::find_if(pieces_, &FunctionPiece::has_rows_to_call);
      // Until the first call has been timed, the size of a second is a guess.
      if (piece == pieces_.end() || (!calls_.empty() && !last_call_seconds_)) return;
      if (!child_) load_code();
      const RowSpan span = piece->take(climber_.wanted_bytes(), climber_.most_bytes());
      calls_.push_back({&*piece, span});
      // If this fails, an earlier call's reply may still be there to read.
      if (!child_->send(piece->call_for(span.rows), limit_seconds_)) return;
    }
  }

  void receive_reply() {
    std::optional<ChildReply> reply =
        child_->has_hung() ? std::nullopt : child_->receive(limit_seconds_);
    last_reply_ = Clock::now();
    const Call call = calls_.front();
    calls_.pop_front();
    if (!reply) return on_loss(call);
    const double bytes = call.piece->bytes_of(call.span.rows);
    if (reply->status == ChildReply::Status::done) {
      climber_.observe(bytes, reply->seconds);
      last_call_seconds_ = reply->seconds;
      finished_bytes_ += bytes;
      call.piece->keep(call.span.rows, std::move(*reply));
      return report_effort();
    }
    if (reply->status == ChildReply::Status::poisoned) replace_child();
    reply->status == ChildReply::Status::out_of_memory ? on_out_of_memory(call, *reply)
                                                       : on_exception(call, *reply);
  }

  void on_exception(const Call& call, const ChildReply& reply) {
    const ItemRange rows = call.span.rows;
    if (rows.size() > 1) return call.piece->put_back_in_parts(rows, 2, reply.headline);
    call.piece->set_aside(rows.begin, with_details(reply.headline, reply.traceback));
  }

  void on_out_of_memory(const Call& call, const ChildReply& reply) {
    const ItemRange rows = call.span.rows;
    if (rows.size() > 1) {
      climber_.overflowed(call.piece->bytes_of(rows));
      return call.piece->put_back_in_parts(rows, 2, "");
    }
    climber_.forget_overflows();
    if (call.piece->stage().plan.faults.fails_large_items) return on_exception(call, reply);
    call.piece->fail(
        std::make_exception_ptr(ItemTooLarge("a row does not fit: " + reply.headline)));
  }

  /// Each halving would cost a hang a whole timeout, so its rows are tried one by one.
  void on_loss(Call call) {
    const std::string cause = loss_of_child();
    const bool has_hung = child_->has_hung();
    replace_child();
    const ItemRange rows = call.span.rows;
    const bool is_proven = ++call.span.lost_children >= crashes_to_blame || has_hung;
    if (is_proven && rows.size() == 1) return call.piece->set_aside(rows.begin, cause);
    notify(std::string(headline_of(cause)) + ", and is started again");
    if (rows.size() == 1) return call.piece->put_back(call.span);
    call.piece->put_back_in_parts(rows, has_hung ? rows.size() : 2, "");
  }

  /// The next call starts another.
  void replace_child() {
    child_.reset();
    for (const Call& call : std::exchange(calls_, {})) call.piece->put_back(call.span);
  }

  std::string loss_of_child() const {
    return with_details("the child process " + child_->ending(), "");
  }

  std::string with_details(const std::string& headline, const std::string& traceback) const {
    return fmt::format("{}{}{}, device {}:\n{}", headline, details_mark, host_name(),
                       place_.device.name, traceback);
  }

  void notify(const std::string& news) {
    if (notices_++ < most_notices)
      print_notice(
          fmt::format("job {} on {}, device {}: {}", job_, host_name(), place_.device.name, news));
  }

  void restart_effort() {
    last_effort_ = Clock::now();
    last_cpu_seconds_ = child_ ? child_->process().cpu_seconds() : 0;
  }

  void report_effort() {
    const double seconds = seconds_between(last_effort_, Clock::now());
    if (seconds < seconds_between_efforts) return;
    const double cpu_seconds_before = last_cpu_seconds_;
    restart_effort();
    place_.report_effort({seconds, std::max(last_cpu_seconds_ - cpu_seconds_before, 0.0),
                          std::exchange(finished_bytes_, 0), child_->process().resident_bytes()});
  }

  const std::vector<std::string> command_;
  const ChildPlace place_;
  SideBatches sides_;
  std::string job_;
  double limit_seconds_ = 0;
  /// Null from its loss until the next call.
  std::unique_ptr<PythonChild> child_;

  BatchClimber climber_{0};
  PieceSizes recent_;
  std::optional<double> last_call_seconds_;
  std::deque<FunctionPiece> pieces_;
  std::deque<Call> calls_;
  std::uint32_t notices_ = 0;

  TimePoint last_reply_;
  /// Since effort was last reported.
  TimePoint last_effort_;
  double last_cpu_seconds_ = 0;
  double finished_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Runner> make_function_runner(std::vector<std::string> command, ChildPlace place) {
  return std::make_unique<FunctionRunner>(std::move(command), std::move(place));
}

}  // namespace yoke::detail
