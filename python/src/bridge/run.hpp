#pragma once

#include <future>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "bridge/interpreter.hpp"
#include "tooling/processes.hpp"

namespace yoke::python {

/// This process's part in a run. The rank gets a thread of its own, and so does a driver that only
/// waits, while Python's driver keeps the main thread. There is one at a time. Call with the GIL.
class Run {
 public:
  Run(std::vector<std::string> command_line, std::vector<std::string> child_command);
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  /// Returns false, once the run has ended, on a worker and where start-up fails.
  bool wait_for_driver();
  /// Ends the driver, if it ran here, and returns the run's exit code. `error` is for the report,
  /// and has been printed.
  int finish(int exit_code, const std::string& error);

  static bool has_driver() { return running_driver != nullptr; }
  /// Calls `work(session)` without the GIL. Throws Error outside a driver.
  static auto with_session(const auto& work) {
    const std::shared_ptr<const Driver> driver = current_driver();
    return without_gil([&] {
      const ThreadsHosts hosts(driver->hosts);
      return work(*driver->session);
    });
  }

  /// Keeps `object` until the driver ends, or until the result is dropped. It is freed without the
  /// GIL.
  static std::shared_ptr<std::shared_ptr<void>> hold(std::shared_ptr<void> object);

 private:
  struct Driver {
    detail::DriverSession* session;
    std::shared_ptr<detail::Hosts> hosts;
  };
  struct ThreadsHosts {
    explicit ThreadsHosts(std::shared_ptr<detail::Hosts> hosts) {
      before = std::exchange(detail::drivers_hosts, std::move(hosts));
    }
    ~ThreadsHosts() { detail::drivers_hosts = std::move(before); }
    std::shared_ptr<detail::Hosts> before;
  };
  struct Ending {
    int exit_code = 0;
    std::string error;
  };

  static std::shared_ptr<const Driver> current_driver();
  int run_rank(std::vector<std::string> command_line);

  /// Under the GIL.
  static inline std::shared_ptr<const Driver> running_driver;
  static inline std::vector<std::weak_ptr<std::shared_ptr<void>>> held_objects;

  /// Null if the driver never starts.
  std::promise<std::shared_ptr<const Driver>> started_;
  std::promise<Ending> ended_;
  std::future<int> exit_code_;
};

/// What Python has of an object that must not outlast the driver.
template <class T>
class Held {
 public:
  explicit Held(std::shared_ptr<T> object)
      : object_(Run::hold(std::const_pointer_cast<std::remove_const_t<T>>(std::move(object)))) {}

  std::shared_ptr<T> get() const {
    if (!*object_) throw Error("a dataset cannot be used after its driver has returned");
    return std::static_pointer_cast<T>(*object_);
  }

 private:
  std::shared_ptr<std::shared_ptr<void>> object_;
};

using Source = Held<const detail::SourceCore>;

}  // namespace yoke::python
