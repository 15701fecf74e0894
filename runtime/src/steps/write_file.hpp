#pragma once

// Files that one thread writes from start to end.

#include <functional>
#include <string>

#include "data/sequential_reader.hpp"
#include "io/output_file.hpp"
#include "io/parted_rows.hpp"
#include "job/steps.hpp"

namespace yoke::detail {

/// Appends all that `reader` gives of `source`, after any header. Calls `on_progress` for each
/// batch.
void write_rows(const FormatRows& format, const SourceCore& source, SequentialReader& reader,
                const OutputFile& file, const std::function<void()>& on_progress);

/// The part appears in `folder` whole or not at all.
void write_part(const FormatRows& format, const PartedRows& parts, std::uint64_t index,
                const std::string& folder, const std::function<void()>& on_progress);

}  // namespace yoke::detail
