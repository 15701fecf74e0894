#include "io/child.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <ctime>
#include <fstream>
#include <system_error>
#include <thread>

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.hpp"

namespace yoke::detail {
namespace {

/// For a child that something else in this process has waited for.
constexpr int unknown_status = -1;

std::vector<char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (const std::string& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Child::Child(const Launch& launch, pid_t group) {
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  int next = 0;
  for (const int given : launch.descriptors) {
    given < 0 ? ::posix_spawn_file_actions_addopen(&actions, next++, "/dev/null", O_RDWR, 0)
              : ::posix_spawn_file_actions_adddup2(&actions, given, next++);
  }
  ::posix_spawn_file_actions_addclosefrom_np(&actions, next);

  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  // Python, for one, ignores SIGPIPE, and a child would inherit that.
  sigset_t signals;
  ::sigfillset(&signals);
  ::posix_spawnattr_setsigdefault(&attributes, &signals);
  // The group is not the terminal's own, and must not be stopped for using that.
  ::sigemptyset(&signals);
  ::sigaddset(&signals, SIGTTIN);
  ::sigaddset(&signals, SIGTTOU);
  ::posix_spawnattr_setsigmask(&attributes, &signals);
  ::posix_spawnattr_setpgroup(&attributes, group);
  ::posix_spawnattr_setflags(
      &attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);

  const int error_number =
      ::posix_spawnp(&id_, launch.words.front().c_str(), &actions, &attributes,
                     pointers_to(launch.words).data(), pointers_to(launch.environment).data());
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error_number != 0) {
    throw std::system_error(error_number, std::generic_category(),
                            fmt::format("cannot start '{}'", launch.words.front()));
  }
}

Child::~Child() {
  if (has_ended()) return;
  ::kill(-id_, SIGKILL);
  ::kill(id_, SIGKILL);
  while (::waitpid(id_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

bool Child::has_ended() {
  if (status_) return true;
  int status = 0;
  const pid_t ended = ::waitpid(id_, &status, WNOHANG);
  if (ended != 0) status_ = ended > 0 ? status : unknown_status;
  return status_.has_value();
}

bool Child::wait_for(double seconds) {
  constexpr std::chrono::microseconds longest_pause{5000};
  const TimePoint deadline = seconds_after(Clock::now(), seconds);
  for (std::chrono::microseconds pause{50}; !has_ended() && Clock::now() < deadline;
       pause = std::min(2 * pause, longest_pause))
    std::this_thread::sleep_for(pause);
  return has_ended();
}

std::string Child::ending() const {
  const int status = status_.value();
  if (status == unknown_status) return "ended";
  if (WIFEXITED(status)) return fmt::format("exited with code {}", WEXITSTATUS(status));
  const char* const name = ::sigabbrev_np(WTERMSIG(status));
  return name != nullptr ? fmt::format("was killed by SIG{}", name)
                         : fmt::format("was killed by signal {}", WTERMSIG(status));
}

double Child::cpu_seconds() const {
  clockid_t clock{};
  timespec time{};
  if (::clock_getcpuclockid(id_, &clock) != 0 || ::clock_gettime(clock, &time) != 0) return 0;
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

std::uint64_t Child::resident_bytes() const {
  std::uint64_t mapped_pages = 0;
  std::uint64_t resident_pages = 0;
  std::ifstream(fmt::format("/proc/{}/statm", id_)) >> mapped_pages >> resident_pages;
  return resident_pages * static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
}

GuardedGroup::GuardedGroup() {
  constexpr const char* script =
      "trap '' HUP INT QUIT TERM USR1 USR2; while read -r id; do last=$id; done; "
      "kill -9 ${last:+-$last} 0";
  auto [own_end, far_end] = make_sockets();
  lifeline_ = std::move(own_end);
  guard_.emplace(
      Launch{.words = {"/bin/sh", "-c", script}, .descriptors = {far_end.number(), -1, -1}}, 0);
}

void GuardedGroup::also_guard(pid_t member) const {
  const std::string line = (member > 0 ? std::to_string(member) : "") + '\n';
  ::send(lifeline_.number(), line.data(), line.size(), MSG_NOSIGNAL);
}

// The guard has not been waited for, so no other group can have its number.
GuardedGroup::~GuardedGroup() { ::kill(-id(), SIGKILL); }

std::pair<Descriptor, Descriptor> make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot make a pipe for a child");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::pair<Descriptor, Descriptor> make_sockets() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot make a socket for a child");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

}  // namespace yoke::detail
