#pragma once

#include <string_view>
#include <vector>

#include <yoke/detail/data/source_core.hpp>

namespace yoke::detail {

/// The SourceSpec::kind of a zip, whose two `inputs` are its halves.
inline constexpr std::string_view zip_kind = "zip";

/// None if `source` is no zip.
std::vector<SourcePtr> halves_of(const SourceCore& source);

}  // namespace yoke::detail
