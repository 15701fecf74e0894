#pragma once

#include <string>
#include <vector>

#include "job/steps.hpp"

namespace yoke::detail {

/// Appends the bytes of `rows`, which are spelled out.
void format_rows(const FormatRows& format, const HostBatch& rows, Buffer& out);

/// A line of names, in the style of `format`; for no names, nothing.
std::string format_header(const FormatRows& format, const std::vector<std::string>& names);

}  // namespace yoke::detail
