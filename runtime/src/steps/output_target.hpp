#pragma once

// How every rank writes to its own places in an OutputFile of rank 0.

#include <cstdint>

#include "io/output_file.hpp"
#include "job/steps.hpp"

namespace yoke::detail {

/// On rank 0, once the file has its size.
OutputTarget target_of(const OutputFile& file);

/// On any rank. On return, committing the file is enough to keep the bytes through a power cut.
/// Throws DeviceUnfit if this rank cannot reach the file.
void write_to_target(const OutputTarget& target, std::uint64_t offset, Span<std::byte> bytes);

/// For a target that is a folder. Throws DeviceUnfit if this rank cannot reach it.
void require_shared_folder(const OutputTarget& target);

}  // namespace yoke::detail
