#pragma once

// Files that people give to a source which cannot read them.

#include <string_view>

namespace yoke::detail {

/// In either case. `extension` has its dot.
bool has_extension(std::string_view name, std::string_view extension);

bool starts_like_parquet(std::string_view start);

/// Throws an InputError that says what the file is, if its name or its first `telling_bytes` show
/// an archive, a workbook, a binary table or a compression that yoke does not unpack.
void refuse_unless_text(std::string_view name, std::string_view start);

}  // namespace yoke::detail
