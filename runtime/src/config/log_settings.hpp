#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace yoke::detail {

/// Each adds to the one before. Errors and notices are printed at every level.
enum class LogLevel : std::uint8_t { quiet, info, debug, trace };
inline constexpr std::array<std::string_view, 4> log_level_names{"quiet", "info", "debug", "trace"};

enum class ProgressStyle : std::uint8_t { automatic, live, plain, off };
inline constexpr std::array<std::string_view, 4> progress_style_names{"auto", "live", "plain",
                                                                      "off"};

struct LogSettings {
  LogLevel level = LogLevel::info;
  ProgressStyle progress = ProgressStyle::automatic;
  /// Between plain lines of progress.
  double progress_seconds = 10;
  /// Empty for none.
  std::string trace_file;

  void fields(auto& archive) { archive(level, progress); }
};

}  // namespace yoke::detail
