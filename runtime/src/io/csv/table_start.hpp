#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/csv/header.hpp"
#include "io/files.hpp"

namespace yoke::detail::csv {

/// Finds a file's header, or its first row if it has none, below any comments. Reads ever more of
/// the file into `start`, which the result views, until it has rows enough. Nothing if the file has
/// no row. Throws InputError.
std::optional<Header> read_header(const FileEntry& entry, const std::vector<std::string>& wanted,
                                  const CsvOptions& options, std::string& start);

}  // namespace yoke::detail::csv
