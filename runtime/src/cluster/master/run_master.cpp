#include "cluster/master/run_master.hpp"

#include <cerrno>
#include <cstdio>
#include <iostream>
#include <system_error>
#include <thread>
#include <utility>

#include "balance/weights.hpp"
#include "cluster/master/driver_session.hpp"
#include "cluster/master/master.hpp"
#include "cluster/rank_loop.hpp"

namespace yoke::detail {
namespace {

struct Ending {
  int exit_code = 0;
  std::string error;

  static Ending of(const Failure& failure) { return {failure.exit_code(), failure.message}; }
};

Ending call_driver(const Driver& driver, Session& session) {
  try {
    Cluster cluster(session);
    const int exit_code = driver(cluster);
    if (!std::cout.flush() || std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      throw Error("cannot write the results to stdout: " + std::generic_category().message(errno));
    }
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
        silent_seconds_(transport.rank_count()) {}

  int run() {
    try {
      start_up();
    } catch (const RankLost&) {
      abort();
    } catch (...) {
      const int exit_code = conclude(Ending::of(Failure::current()));
      for (std::uint32_t rank = 1; rank < transport_.rank_count(); ++rank) {
        loop_.messenger().send(Rank{rank}, Shutdown{exit_code});
      }
      return exit_code;
    }

    Master& master = master_.emplace(settings_, loop_.messenger(), loop_.parts(), leases_, report_);
    DriverSession session(
        options_.args, report_.roster, loop_.parts(), leases_, [&](SubmittedJob job) {
          loop_.events()->post([&master, shared = std::make_shared<SubmittedJob>(std::move(job))] {
            master.submit(std::move(*shared));
          });
        });
    const std::jthread driver([&] {
      current_hosts = loop_.parts();
      loop_.events()->post([this, ending = call_driver(program_.driver, session)] {
        loop_.messenger().broadcast(Shutdown{conclude(ending)});
      });
    });
    try {
      return loop_.serve({[this](Received& received) { on_message(received); },
                          [this](double seconds) { on_tick(seconds); },
                          [&master] { return master.on_round(); }});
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
    settings_ = program_.configure(options_);
    report_.policy = settings_.balance.policy;
    set_up_cluster(loop_.messenger(), settings_, loop_.device_opener(), report_);
    if (program_.inspect) program_.inspect(settings_, report_.roster);
    require_devices(settings_, report_.roster);
    for (const std::string& notice : check_weights(settings_, report_.roster)) {
      print_notice(report_.notices.emplace_back(notice));
    }
  }

  void on_message(Received& received) {
    silent_seconds_[index_of(received.from)] = 0;
    master_->on(received);
  }

  void on_tick(double seconds) {
    // A frozen rank also silences those below it in the tree, whose numbers are all higher.
    for (std::uint32_t rank = 1; rank < silent_seconds_.size(); ++rank) {
      silent_seconds_[rank] += seconds;
    }
    const double limit = silence_limit_seconds(settings_);
    if (std::ranges::max(silent_seconds_) > limit) {
      const auto lost =
          std::ranges::find_if(silent_seconds_, [&](double it) { return it > limit / 2; });
      throw RankLost(fmt::format(
          "{} has been silent for {} s (faults.task_timeout_seconds)",
          report_.roster.place_of(static_cast<Rank>(lost - silent_seconds_.begin())), limit));
    }
    loop_.messenger().broadcast(Ping{});
  }

  /// Done before any other rank may exit, because mpirun then ends the rest.
  int conclude(Ending ending) {
    if (master_) {
      master_->abandon_jobs(ending.error.empty() ? "the driver did not wait for it"
                                                 : "the run ended");
      if (ending.exit_code == 0) master_->finish();
    }
    report_.error = ending.error;
    if (!ending.error.empty()) print_notice(ending.error);
    try {
      if (!options_.report_file.empty()) write_report(report_, options_.report_file);
    } catch (const Error& error) {
      print_notice(error.what());
      if (ending.exit_code == 0) ending.exit_code = 1;
    }
    return ending.exit_code;
  }

  /// For when an orderly shutdown could hang. Call inside a catch block.
  [[noreturn]] void abort() {
    transport_.abort(conclude(Ending::of(Failure::current())));
    std::abort();
  }

  Transport& transport_;
  const Program& program_;
  Options options_;
  Settings settings_;
  RunReport report_;
  RankLoop loop_;
  Leases leases_;
  std::optional<Master> master_;
  std::vector<double> silent_seconds_;
};

}  // namespace

int run_master(Transport& transport, const Program& program) {
  return MasterRank(transport, program).run();
}

}  // namespace yoke::detail
