#pragma once

// Child processes that end with their rank, however that ends.

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sys/types.h>

#include "io/local_file.hpp"

namespace yoke::detail {

/// What to start.
struct Launch {
  /// The first is looked for in PATH. No shell sees them.
  std::vector<std::string> words;
  std::vector<std::string> environment{};
  /// Descriptor i of the child is a copy of the ith, or /dev/null for -1. It gets no others.
  std::vector<int> descriptors{};
};

/// One process, which is killed with this unless it has ended.
class Child {
 public:
  /// It joins the process group `group`, or with 0 leads a new one. It runs where the calling
  /// thread may. Throws std::system_error.
  Child(const Launch& launch, pid_t group);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  pid_t id() const { return id_; }

  /// Neither waits.
  bool has_ended();
  bool has_succeeded() { return has_ended() && status_ == 0; }
  /// Returns whether it has ended by then.
  bool wait_for(double seconds);
  /// For one that has ended: "exited with code 3", or "was killed by SIGSEGV".
  std::string ending() const;

  double cpu_seconds() const;
  std::uint64_t resident_bytes() const;

 private:
  pid_t id_ = 0;
  /// As waitpid gives it.
  std::optional<int> status_;
};

/// A process group that is killed with this, and also if this process is killed. Its leader is a
/// shell that does nothing but wait for a socket from this process to close.
class GuardedGroup {
 public:
  GuardedGroup();
  GuardedGroup(const GuardedGroup&) = delete;
  GuardedGroup& operator=(const GuardedGroup&) = delete;
  ~GuardedGroup();

  pid_t id() const { return guard_->id(); }
  /// For a member that may come to lead a group of its own, as `timeout` does. 0 for none.
  void also_guard(pid_t member) const;

 private:
  Descriptor lifeline_;
  std::optional<Child> guard_;
};

// Other children inherit neither end of these. They throw std::system_error.
/// The read end comes first.
std::pair<Descriptor, Descriptor> make_pipe();
std::pair<Descriptor, Descriptor> make_sockets();

}  // namespace yoke::detail
