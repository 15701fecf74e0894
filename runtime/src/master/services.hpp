#pragma once

#include <memory>
#include <string>
#include <vector>

#include "master/background_tasks.hpp"
#include "master/leases.hpp"
#include "master/tile_speeds.hpp"
#include "net/heartbeats.hpp"
#include "net/parts.hpp"
#include "report/observer.hpp"

namespace yoke::detail {

/// What rank 0 lends to its master. All of it outlives the master.
struct MasterServices {
  const Settings& settings;
  const std::vector<std::string>& command_line;
  Messenger& messenger;
  Heartbeats& heartbeats;
  BackgroundTasks& background;
  std::shared_ptr<EventLoop> loop;
  std::shared_ptr<Parts> parts;
  Leases& leases;
  /// Has the roster.
  RunReport& report;
  Observer& observer;
  std::shared_ptr<TileSpeeds> tile_speeds;

  /// On the clock of the schedulers, which starts with the first job.
  double now() const { return report.seconds_at(Clock::now()); }
};

}  // namespace yoke::detail
