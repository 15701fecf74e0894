#pragma once

#include "job/steps.hpp"

namespace yoke::detail {

/// As format_rows(), for the style json.
void format_json(const FormatRows& format, const HostBatch& rows, const SourceCore& source,
                 Buffer& out);

/// JSON and Parquet hold no other text. Throws an InputError that names the item as `source` does.
void require_utf8(const FormatRows& format, const HostBatch& rows, const SourceCore& source);

}  // namespace yoke::detail
