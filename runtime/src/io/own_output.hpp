#pragma once

// Keeps a run from taking its own earlier output for input. That happens when it writes into a
// folder that it reads, and is run again. A file that the user names is always meant as input.
// Any thread may call.

#include <filesystem>

namespace yoke::detail {

/// For a path that a folder or a pattern has led to. False if it is where this run's stdout, stderr
/// or report goes, and so is no input.
bool note_found_input(const std::filesystem::path& path);

/// For a file that this run will write whatever its jobs do.
void note_report(const std::filesystem::path& path);
/// For a file or a folder that this run has just written, and may read and write again.
void note_written(const std::filesystem::path& path);
/// Throws InputError if that file or folder was found as input, and an earlier run had written it.
void refuse_to_replace_input(const std::filesystem::path& path);

}  // namespace yoke::detail
