#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <yoke/detail/data/source_core.hpp>

namespace yoke::detail {

/// For a message: "item 7" or "the item at byte 80 of 'a.bin'", with its line if it has one.
std::string name_item(Position position, const SourceCore& source);

/// "'a.csv' line 3: " and the cause.
std::string describe_bad_row(const BadRow& row, const SourceCore& source);

}  // namespace yoke::detail
