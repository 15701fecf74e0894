#pragma once

#include <string_view>
#include <vector>

#include <yoke/detail/data/source_core.hpp>

namespace yoke::detail {

/// The SourceSpec::kind of a zip, whose two `inputs` are its halves.
inline constexpr std::string_view zip_kind = "zip";

/// The sources whose columns lie side by side in `source`: itself, unless it is a zip.
std::vector<SourcePtr> unzip(const SourcePtr& source);

}  // namespace yoke::detail
