#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <sys/types.h>

#include "tooling/basics.hpp"

namespace yoke::tools {

using detail::Descriptor;

struct Pipe {
  Pipe();

  Descriptor reading;
  Descriptor writing;
};

/// Appends what can be read without waiting, if `from` is non-blocking. Returns whether it got to
/// the end; if not, errno says why.
bool read_to_end(const Descriptor& from, std::string& text);

/// Kills and reaps every descendant of this process, but lets a PathGuard's shell finish.
void kill_all_children();

/// A process in a group of its own, so that Ctrl-C does not reach it. It gets SIGTERM if this
/// process dies. Its destructor calls kill_all_children(), which ends any other Child too.
class Child {
 public:
  /// The descriptors become its stdin, stdout and stderr. Throws InputError if it cannot start.
  Child(const std::vector<std::string>& command, int in, int out, int err);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  void signal(int number) const;
  /// As a shell gives it, once it has ended.
  std::optional<int> exit_code();

 private:
  pid_t id_;
  std::optional<int> exit_code_;
};

/// A function that runs in a copy of this process, which must have only one thread. Its own Child
/// objects then leave this process's alone. The destructor kills the copy.
class ForkedCall {
 public:
  explicit ForkedCall(const std::function<std::string()>& function);
  ForkedCall(const ForkedCall&) = delete;
  ForkedCall& operator=(const ForkedCall&) = delete;
  ~ForkedCall();

  /// What the function returned, once it has; empty if it threw. Does not wait.
  std::optional<std::string> result();

 private:
  Pipe pipe_;
  pid_t id_;
  std::string result_;
};

/// Runs `command`, and returns its stdout and stderr.
std::string output_of(const std::vector<std::string>& command);

}  // namespace yoke::tools
