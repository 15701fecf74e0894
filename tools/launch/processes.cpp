#include "launch/processes.hpp"

#include <array>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <system_error>
#include <thread>
#include <tuple>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <yoke/api/error.hpp>

namespace yoke::tools {
namespace {

/// A process that waits for a dead disk cannot be killed.
constexpr double kill_patience_seconds = 10;

std::vector<pid_t> own_children() {
  std::vector<pid_t> children;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
    std::string status;  // "PID (NAME) STATE PARENT ..."
    std::getline(std::ifstream(entry.path() / "stat"), status, '\0');
    char state = 0;
    pid_t parent = 0;
    std::istringstream(status.substr(status.rfind(')') + 1)) >> state >> parent;
    if (parent == ::getpid()) children.push_back(std::stoi(status));
  }
  return children;
}

bool has_children() {
  pid_t reaped = 0;
  while ((reaped = ::waitpid(-1, nullptr, WNOHANG)) > 0) {
  }
  return reaped == 0;
}

pid_t fork_or_throw() {
  // Orphans then come to this process, where they can be found.
  ::prctl(PR_SET_CHILD_SUBREAPER, 1UL);
  const pid_t id = ::fork();
  if (id < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (id == 0) ::setpgid(0, 0);
  return id;
}

/// All but stdin, stdout, stderr and `kept`.
void close_descriptors(int kept) {
  std::vector<int> numbers;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd"))
    numbers.push_back(std::stoi(entry.path().filename()));
  for (const int number : numbers) {
    if (number > STDERR_FILENO && number != kept) ::close(number);
  }
}

}  // namespace

bool read_to_end(const Descriptor& from, std::string& text) {
  std::array<char, 4096> piece{};
  while (const ssize_t count = ::read(from.number(), piece.data(), piece.size())) {
    if (count > 0) text.append(piece.data(), static_cast<std::size_t>(count));
    if (count < 0 && errno != EINTR) return false;
  }
  return true;
}

void kill_all_children() {
  const detail::TimePoint deadline =
      detail::seconds_after(detail::Clock::now(), kill_patience_seconds);
  while (has_children() && detail::Clock::now() < deadline) {
    for (const pid_t child : own_children()) {
      if (!detail::PathGuard::is_shell(child)) ::kill(child, SIGKILL);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

Pipe::Pipe() { std::tie(reading, writing) = detail::make_pipe(); }

Child::Child(const std::vector<std::string>& command, int in, int out, int err) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);

  Pipe failure;
  id_ = fork_or_throw();
  if (id_ == 0) {
    ::prctl(PR_SET_PDEATHSIG, static_cast<unsigned long>(SIGTERM));
    std::signal(SIGPIPE, SIG_DFL);
    ::dup2(in, STDIN_FILENO);
    ::dup2(out, STDOUT_FILENO);
    ::dup2(err, STDERR_FILENO);
    ::execvp(words.front(), words.data());
    const int cause = errno;
    ::_exit(::write(failure.writing.number(), &cause, sizeof cause) > 0 ? 127 : 126);
  }
  failure.writing = Descriptor();
  if (int cause = 0; ::read(failure.reading.number(), &cause, sizeof cause) > 0) {
    ::waitpid(id_, nullptr, 0);
    throw InputError(fmt::format("cannot start '{}': {}", command.front(),
                                 std::generic_category().message(cause)));
  }
}

Child::~Child() { kill_all_children(); }

void Child::signal(int number) const {
  if (!exit_code_) ::kill(id_, number);
}

std::optional<int> Child::exit_code() {
  if (int status = 0; !exit_code_ && ::waitpid(id_, &status, WNOHANG) == id_) {
    exit_code_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  }
  return exit_code_;
}

ForkedCall::ForkedCall(const std::function<std::string()>& function) : id_(fork_or_throw()) {
  if (id_ == 0) {
    ::prctl(PR_SET_PDEATHSIG, static_cast<unsigned long>(SIGKILL));
    try {
      // A copy of a pipe's end would keep its reader from the end of the stream.
      close_descriptors(pipe_.writing.number());
      const std::string result = function();
      std::ignore = ::write(pipe_.writing.number(), result.data(), result.size());
    } catch (...) {
      detail::print_notice(detail::Failure::current().message);
    }
    ::_exit(0);
  }
  pipe_.writing = Descriptor();
  ::fcntl(pipe_.reading.number(), F_SETFL, O_NONBLOCK);
}

ForkedCall::~ForkedCall() {
  // kill_all_children() may have reaped it, and then its id is no longer ours to signal.
  if (::waitpid(id_, nullptr, WNOHANG) != 0) return;
  ::kill(id_, SIGKILL);
  ::waitpid(id_, nullptr, 0);
}

std::optional<std::string> ForkedCall::result() {
  return read_to_end(pipe_.reading, result_) ? std::optional(result_) : std::nullopt;
}

std::string output_of(const std::vector<std::string>& command) {
  Pipe pipe;
  const Descriptor nothing = Descriptor::for_reading("/dev/null");
  const Child child(command, nothing.number(), pipe.writing.number(), pipe.writing.number());
  pipe.writing = Descriptor();
  std::string output;
  read_to_end(pipe.reading, output);
  return output;
}

}  // namespace yoke::tools
