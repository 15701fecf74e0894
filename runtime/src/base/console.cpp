#include "base/console.hpp"

#include <cerrno>
#include <mutex>

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

namespace yoke::detail {
namespace {

constexpr std::string_view erase_below = "\x1b[J";

std::mutex mutex;
bool is_block_shown = false;
bool master_shows_block = false;

/// Not through stdio, where a worker's lines get a prefix.
void write_all(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(STDERR_FILENO, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN) {
      pollfd writable{STDERR_FILENO, POLLOUT, 0};
      ::poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return;
    }
  }
}

}  // namespace

std::string printable(std::string_view text) {
  const auto byte = [&](std::size_t at) {
    return at < text.size() ? static_cast<unsigned char>(text[at]) : 0;
  };
  std::string safe;
  for (std::size_t at = 0; at < text.size(); ++at) {
    // U+0080 to U+009F are control characters too.
    if (byte(at) == 0xc2 && byte(at + 1) >= 0x80 && byte(at + 1) < 0xa0) {
      safe += fmt::format("\\xc2\\x{:02x}", byte(++at));
    } else if (byte(at) < 0x20 || byte(at) == 0x7f) {
      safe += fmt::format("\\x{:02x}", byte(at));
    } else {
      safe += text[at];
    }
  }
  return safe;
}

void print_lines(std::string_view lines) {
  const std::lock_guard lock(mutex);
  write_all(is_block_shown || master_shows_block ? std::string(erase_below).append(lines)
                                                 : std::string(lines));
  is_block_shown = false;
}

bool is_console_ready() {
  pollfd console{STDERR_FILENO, POLLOUT, 0};
  return ::poll(&console, 1, 0) == 1 && console.revents == POLLOUT;
}

void show_block(const std::vector<std::string>& lines) {
  // Scrolls until there is room, saves the cursor, and turns wrapping off.
  std::string frame;
  for (std::size_t i = 0; i < lines.size(); ++i) frame += "\033D";
  frame += fmt::format("\x1b[{}A\0337\x1b[?7l", lines.size());
  for (const std::string& line : lines) frame += "\r\x1b[B\x1b[K" + line;
  frame.append(erase_below).append("\x1b[?7h\0338");

  const std::lock_guard lock(mutex);
  if (!is_console_ready()) return;
  write_all(frame);
  is_block_shown = true;
}

void hide_block() {
  const std::lock_guard lock(mutex);
  if (!is_block_shown || !is_console_ready()) return;
  write_all(erase_below);
  is_block_shown = false;
}

void expect_block_of_master() {
  const std::lock_guard lock(mutex);
  master_shows_block = true;
}

}  // namespace yoke::detail
