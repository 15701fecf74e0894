#pragma once

#include <string>
#include <string_view>

namespace yoke::tools {

/// What the page's scripts draw of one report, as JSON: every field checked, each device's figures
/// summed over the jobs, and a timeline whether or not the report has one. Throws InputError.
std::string page_data(std::string_view report, const std::string& path);

}  // namespace yoke::tools
