#pragma once

// Values as TOML, in the forms that ConfigValue reads.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace yoke::detail {

/// Throws InputError unless `text` is UTF-8, which is all that TOML can hold.
std::string toml_string(std::string_view text);
/// One name of a dotted key, in quotes if it needs them.
std::string toml_name(std::string_view name);
/// Any bytes, made fit to follow a '#'.
std::string toml_comment(std::string_view text);

std::string toml_number(double number);
/// For a number that a change of unit has blurred in its last digits.
std::string toml_rounded(double number);
/// As "512MiB".
std::string toml_bytes(std::uint64_t bytes);
/// As "250MB/s".
std::string toml_bytes_per_second(double bytes_per_second);
/// As "80%".
std::string toml_share(double share);

std::string toml_list(const std::vector<std::string>& values);
/// Of "NAME = VALUE" entries, on one line.
std::string toml_table(const std::vector<std::string>& entries);

}  // namespace yoke::detail
