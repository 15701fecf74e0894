#pragma once

#include <string>

#include "job/steps.hpp"

namespace yoke::detail {

/// Appends the bytes of `rows`, which are spelled out. Throws InputError for a field that plain
/// text cannot hold, and names its item as `source` does.
void format_rows(const FormatRows& format, const HostBatch& rows, const SourceCore& source,
                 Buffer& out);

/// A line of the names, if the style has one and there are any. Throws InputError.
std::string format_header(const FormatRows& format);

}  // namespace yoke::detail
