#include "planning/quantities.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <span>

#include "config/units.hpp"

namespace yoke::tools {
namespace {

constexpr auto time_units = std::to_array<detail::UnitName>(
    {{"s", 1}, {"sec", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86400}});

void skip_spaces(std::string_view& text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
}

/// Numbers with units add up. One that has no unit must stand alone.
std::optional<double> sum_in(std::string_view text, std::span<const detail::UnitName> units) {
  std::optional<double> sum;
  for (skip_spaces(text); !text.empty(); skip_spaces(text)) {
    double amount = 0;
    const auto [stop, error] = std::from_chars(text.begin(), text.end(), amount);
    if (error != std::errc{} || std::signbit(amount)) return std::nullopt;
    text = {stop, text.end()};
    skip_spaces(text);
    const std::string_view name(text.begin(), std::ranges::find_if_not(text, [](unsigned char it) {
                                  return std::isalpha(it) != 0;
                                }));
    text.remove_prefix(name.size());
    const auto unit = std::ranges::find_if(units, [&](const detail::UnitName& it) {
      return std::ranges::equal(it.name, name, [](unsigned char left, unsigned char right) {
        return std::tolower(left) == std::tolower(right);
      });
    });
    if (unit == units.end() && (sum || !name.empty() || !text.empty())) return std::nullopt;
    sum = sum.value_or(0) + amount * (unit != units.end() ? unit->factor : 1);
  }
  return sum && *sum <= 1e18 ? sum : std::nullopt;
}

}  // namespace

std::optional<double> seconds_in(std::string_view text) { return sum_in(text, time_units); }

std::optional<double> bytes_in(std::string_view text) { return sum_in(text, detail::byte_units); }

std::optional<double> bytes_per_second_in(std::string_view text) {
  if (text.ends_with("/s")) text.remove_suffix(2);
  return bytes_in(text);
}

std::optional<double> count_in(std::string_view text) {
  const std::optional<double> count = sum_in(text, {});
  return count && *count == std::floor(*count) ? count : std::nullopt;
}

std::optional<double> dollars_in(std::string_view text) {
  if (text.starts_with('$')) text.remove_prefix(1);
  return sum_in(text, {});
}

}  // namespace yoke::tools
