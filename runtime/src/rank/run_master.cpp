#include "rank/run_master.hpp"

#include <cstdlib>
#include <iostream>
#include <thread>
#include <utility>

#include <yoke/comm/run_marks.hpp>

#include "base/console.hpp"
#include "base/exit_watch.hpp"
#include "base/last_words.hpp"
#include "driver/session.hpp"
#include "io/output_file.hpp"
#include "master/balance/speeds_file.hpp"
#include "master/balance/weights.hpp"
#include "master/master.hpp"
#include "rank/last_roll_call.hpp"
#include "rank/rank_loop.hpp"
#include "rank/slurm.hpp"

namespace yoke::detail {
namespace {

struct Ending {
  int exit_code = 0;
  std::string error;
  /// Whether run() is to return, and the process to go on.
  bool returns = true;

  static Ending of(const Failure& failure) { return {failure.exit_code(), failure.message}; }
};

Ending call_driver(const Driver& driver, Session& session, Journal* journal) {
  allow_exit_on_this_thread();
  try {
    Cluster cluster(session);
    const int exit_code = driver(cluster);
    flush_stdout();
    if (exit_code == 0 && journal != nullptr) journal->require_outputs();
    return {exit_code, ""};
  } catch (...) {
    std::cout.flush();
    return Ending::of(Failure::current());
  }
}

class MasterRank {
 public:
  MasterRank(Transport& transport, const Program& program)
      : transport_(transport),
        program_(program),
        options_(parse_options({program.command_line.begin() + 1, program.command_line.end()})),
        loop_(transport),
        leases_(loop_.events(), loop_.messenger()),
        background_(loop_.events()) {
    report_.entered = program.entered;
    if (program.provide) program.provide(loop_.parts());
  }

  int run() {
    try {
      start_up();
    } catch (const RankLost&) {
      abort();
    } catch (...) {
      const int exit_code = dismiss_ranks(Ending::of(Failure::current()));
      close();
      return exit_code;
    }

    const auto journal = settings_.checkpoint_dir.empty()
                             ? nullptr
                             : std::make_shared<Journal>(settings_, options_.args);
    const auto tile_speeds = std::make_shared<TileSpeeds>(report_.roster, settings_.stream_count());
    Master& master = master_.emplace(
        MasterServices{settings_, program_.command_line, loop_.messenger(), loop_.heartbeats(),
                       background_, loop_.events(), loop_.parts(), leases_, report_, *observer_,
                       tile_speeds},
        journal,
        [this](int exit_code, const std::string& message) { end_at_once(exit_code, message); });
    const auto post = [&master, events = loop_.events()]<class Wish>(Wish wish) {
      events->post([&master, shared = std::make_shared<Wish>(std::move(wish))] {
        master.on(std::move(*shared));
      });
    };
    DriverSession session(options_.args, settings_, report_.roster, loop_.parts(), leases_, journal,
                          tile_speeds, post, post);
    if (program_.twin) session.check_globals(program_.twin);
    const std::jthread driver([&] {
      drivers_hosts = loop_.parts();
      if (journal)
        drivers_hosts->resumes_old_checkpoint = [it = journal.get()] {
          return it->has_old_listings();
        };
      const Ending ending = call_driver(program_.driver, session, journal.get());
      if (journal) journal->stop_reading();
      loop_.events()->post([this, ending] { call_roll(ending); });
    });
    try {
      const int exit_code = loop_.serve(
          {[&](Received& received) { on(received); }, [&](Rank rank) { on_silent(rank); },
           [&] { return roll_call_ ? TimePoint::max() : master.on_round(); }});
      close();
      return exit_code;
    } catch (...) {
      abort();
    }
  }

 private:
  void start_up() {
    report_.roster = greet_workers(loop_.messenger(), program_.command_line.front());
    loop_.parts()->set_host_names(report_.roster.hosts);
    if (!options_.mistake.empty()) throw InputError(options_.mistake);
    if (!options_.report_file.empty()) {
      const std::string path = std::exchange(options_.report_file, "");
      check_report_path(path);
      options_.report_file = path;
    }
    const auto configure = [this] {
      Settings settings = program_.configure(options_);
      report_.policy = settings.balance.policy;
      if (settings.sample.fraction > 0) check_speeds_file(settings.sample.file);
      settings.log.progress = resolve_progress(settings.log);
      return settings;
    };
    settings_ = set_up_cluster(loop_.messenger(), loop_.heartbeats(), configure,
                               loop_.device_opener(), report_);
    if (program_.inspect) program_.inspect(settings_, report_.roster);
    require_devices(settings_, report_.roster);
    for (const std::string& notice : check_weights(settings_, report_.roster))
      report_.notify(notice);
    for (const std::string& notice : slurm_notices(report_.roster.hosts)) report_.notify(notice);
    observer_.emplace(settings_.log, report_);
    if (!settings_.checkpoint_dir.empty()) mark_for_launcher(saving_mark);
    mark_for_launcher(running_mark);
  }

  void on(Received& received) {
    if (!roll_call_) return master_->on(received);
    if (std::holds_alternative<Ping>(received.message)) roll_call_->strike_off(received.from);
  }

  void on_silent(Rank rank) {
    const std::string reason = silent_for(loop_.heartbeats(), rank);
    if (!roll_call_) return master_->on_loss(rank, reason);
    give_up_on(rank, reason, loop_.messenger(), report_);
    // Otherwise a worker that was sending to it would never be done.
    loop_.messenger().broadcast(RankGone{rank});
    roll_call_->strike_off(rank);
  }

  /// Once the driver has ended.
  void call_roll(const Ending& ending) {
    abandon_jobs(ending);
    roll_call_.emplace(loop_.messenger(), [this, ending] { dismiss_ranks(ending); });
  }

  void abandon_jobs(const Ending& ending) {
    master_->abandon_jobs(ending.error.empty() ? "the driver did not wait for it"
                                               : "the run ended");
  }

  /// Returns the exit code. Each is told directly, since one may be dead and not yet missed.
  int dismiss_ranks(const Ending& ending) {
    const int exit_code = conclude(ending);
    for (std::uint32_t rank = 0; rank < transport_.rank_count(); ++rank)
      loop_.messenger().send(Rank{rank}, Shutdown{exit_code});
    return exit_code;
  }

  void close() {
    if (!loop_.close())
      print_notice("a rank did not shut down, which leaves the results as they are");
  }

  /// The driver cannot be interrupted, so the process ends under it.
  [[noreturn]] void end_at_once(int exit_code, const std::string& message) {
    if (settings_.debug.job > 0) std::cout.flush();
    if (exit_code == 0) print_notice(message);
    exit_code = dismiss_ranks({exit_code, exit_code == 0 ? "" : message, false});
    if (!loop_.close() || loop_.messenger().peers().size() + 1 < transport_.rank_count())
      transport_.abort(exit_code);
    std::_Exit(exit_code);
  }

  /// Done before any other rank may exit, because mpirun then ends the rest.
  int conclude(Ending ending) {
    if (master_) {
      abandon_jobs(ending);
      if (ending.exit_code == 0 && ending.returns) master_->finish();
    }
    if (observer_) observer_->finish();
    report_.error = ending.error;
    if (program_.take_report) program_.take_report(report_);
    if (!ending.error.empty()) tell(ending.error, ending.returns);
    try {
      if (!options_.report_file.empty()) write_report(report_, options_.report_file);
    } catch (const Error& error) {
      tell(error.what(), ending.returns && ending.exit_code == 0);
      if (ending.exit_code == 0) ending.exit_code = 1;
    }
    if (ending.exit_code == 0 && ending.returns) print_summary();
    note_run_concluded();
    return ending.exit_code;
  }

  void tell(const std::string& error, bool may_be_taken) const {
    if (may_be_taken && program_.take_error) return program_.take_error(error);
    print_notice(error);
  }

  void print_summary() const {
    if (!report_.summary || settings_.log.level == LogLevel::quiet || !is_console_ready()) return;
    for (const std::string& line : report_.summary->lines) print_notice(line);
  }

  /// For when an orderly shutdown could hang. Call inside a catch block.
  [[noreturn]] void abort() {
    Ending ending = Ending::of(Failure::current());
    ending.returns = false;
    transport_.abort(conclude(ending));
    std::abort();
  }

  Transport& transport_;
  const Program& program_;
  Options options_;
  Settings settings_;
  RunReport report_;
  RankLoop loop_;
  Leases leases_;
  BackgroundTasks background_;
  std::optional<Observer> observer_;
  std::optional<Master> master_;
  std::optional<LastRollCall> roll_call_;
};

}  // namespace

int run_master(Transport& transport, const Program& program) {
  return MasterRank(transport, program).run();
}

}  // namespace yoke::detail
