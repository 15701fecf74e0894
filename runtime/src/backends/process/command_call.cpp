#include "backends/process/command_call.hpp"

#include <array>
#include <cerrno>
#include <string_view>
#include <utility>

#include <unistd.h>

#include "base/console.hpp"

namespace yoke::detail {
namespace {

constexpr std::size_t most_printed_bytes = std::size_t{1} << 30;

/// Calls run side by side, so their stderr goes out in whole lines.
class StderrLines {
 public:
  void add(std::string_view bytes) {
    constexpr std::size_t most_line_bytes = std::size_t{1} << 16;
    constexpr std::size_t most_kept_bytes = 400;
    last_bytes_.append(bytes);
    last_bytes_.erase(0, last_bytes_.size() - std::min(last_bytes_.size(), most_kept_bytes));
    unfinished_.append(bytes);
    // A progress bar ends its lines with CR.
    if (const std::size_t end = unfinished_.find_last_of("\r\n"); end != std::string::npos) {
      print_lines(std::string_view(unfinished_).substr(0, end + 1));
      unfinished_.erase(0, end + 1);
    }
    if (unfinished_.size() > most_line_bytes) end_line();
  }

  void end_line() {
    if (!unfinished_.empty()) print_lines(std::exchange(unfinished_, {}) + '\n');
  }

  std::string last_words() const {
    return last_bytes_.substr(0, last_bytes_.find_last_not_of(" \r\n") + 1);
  }

 private:
  std::string unfinished_;
  std::string last_bytes_;
};

/// Reads what is ready, if anything is. At the end, poll() is told to pass over the pipe.
std::string_view read_ready(pollfd& pipe, std::span<char> buffer) {
  if (pipe.revents == 0) return {};
  const ssize_t bytes = ::read(pipe.fd, buffer.data(), buffer.size());
  if (bytes > 0) return {buffer.data(), static_cast<std::size_t>(bytes)};
  if (bytes == 0 || errno != EINTR) pipe.fd = -1;
  return {};
}

}  // namespace

CommandResult call_command(std::vector<std::string> words, const ChildPlace& place,
                           const GuardedGroup& group, double limit_seconds,
                           const std::function<void()>& on_step) {
  auto [output, output_in_child] = make_pipe();
  auto [errors, errors_in_child] = make_pipe();
  const std::unique_ptr<Child> child = place.start(
      std::move(words), {-1, output_in_child.number(), errors_in_child.number()}, group);
  output_in_child = Descriptor();
  errors_in_child = Descriptor();

  CommandResult result;
  StderrLines lines;
  ChildWatch watch(*child, limit_seconds, on_step);
  std::array<pollfd, 2> pipes{{{output.number(), POLLIN, 0}, {errors.number(), POLLIN, 0}}};
  std::vector<char> buffer(std::size_t{1} << 16);
  while ((pipes[0].fd >= 0 || pipes[1].fd >= 0) && result.printed.size() <= most_printed_bytes &&
         watch.wait(pipes)) {
    result.printed.append(read_ready(pipes[0], buffer));
    lines.add(read_ready(pipes[1], buffer));
  }
  lines.end_line();
  if (result.printed.size() > most_printed_bytes)
    return {"", "printed more than 1 GiB; have it write to a file"};

  watch.wait_for_end();
  if (child->has_succeeded()) return result;
  const std::string last_words = lines.last_words();
  result.failure = watch.ending() + (last_words.empty() ? "" : ": " + last_words);
  return result;
}

}  // namespace yoke::detail
