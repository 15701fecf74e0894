#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include <simdjson.h>

#include <yoke/detail/data/source_core.hpp>
#include <yoke/scheduler/types.hpp>

namespace yoke::detail::json {

namespace dom = simdjson::dom;

/// The parser takes several times a line's size.
inline constexpr std::uint64_t most_line_bytes = std::uint64_t{64} << 20;

/// What is done with each line that is not blank.
struct LineVisitor {
  /// The object lasts for the call.
  std::function<void(const Position&, dom::object)> object;
  std::function<void(Position, std::string cause)> bad_line;
};

/// Parses the lines that start in `bytes` of a source of lines.
void parse_lines(const SourceCore& lines, ItemRange bytes, const LineVisitor& visitor);

/// Such as "string", for a message.
std::string_view type_name(dom::element value);

}  // namespace yoke::detail::json
