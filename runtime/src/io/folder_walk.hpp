#pragma once

#include <string>
#include <vector>

#include "io/folder_filter.hpp"

namespace yoke::detail {

/// The regular files below `folder` that `filter` admits, sorted by path. Links are followed, but
/// no folder is read twice, and none that holds `folder`. Throws InputError, also for a link that
/// leads nowhere.
std::vector<std::string> files_below(const std::string& folder, FolderFilter& filter);

}  // namespace yoke::detail
