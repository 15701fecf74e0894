#pragma once

// Amounts as people type them. Each is finite and 0 or more, or else unset.

#include <optional>
#include <string_view>

namespace yoke::tools {

/// From "90", "45min", "1.5h" or "1d 12h".
std::optional<double> seconds_in(std::string_view text);
/// From "4096", "2GB" or "1.5 GiB".
std::optional<double> bytes_in(std::string_view text);
/// The same, with or without "/s".
std::optional<double> bytes_per_second_in(std::string_view text);
/// From "1000000" or "1e6".
std::optional<double> count_in(std::string_view text);
/// From "12.50" or "$12.50".
std::optional<double> dollars_in(std::string_view text);

}  // namespace yoke::tools
