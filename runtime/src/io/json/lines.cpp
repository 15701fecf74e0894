#include "io/json/lines.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "data/reading.hpp"
#include "data/text_split.hpp"
#include "io/csv/cells.hpp"

namespace yoke::detail::json {
namespace {

static_assert(Buffer::slack_bytes >= simdjson::SIMDJSON_PADDING);

std::string explain(simdjson::error_code error, std::string_view line) {
  std::string_view cause = "is not valid JSON";
  if (error == simdjson::UTF8_ERROR) {
    cause = "is not UTF-8";
  } else if (error == simdjson::INCORRECT_TYPE) {
    cause = "is not a JSON object";
  } else if (error == simdjson::DEPTH_ERROR) {
    cause = "is nested over 1,024 deep";
  } else if (error == simdjson::CAPACITY) {
    cause = "has more than 64 MiB";
  } else if (line.find("NaN") != std::string_view::npos ||
             line.find("Infinity") != std::string_view::npos) {
    cause = "is not valid JSON, which has null in place of NaN and Infinity";
  } else if (error == simdjson::NUMBER_ERROR) {
    cause = "has a number that is malformed, or an integer of over 64 bits";
  }
  return fmt::format("{} {}", csv::shown(line), cause);
}

}  // namespace

void parse_lines(const SourceCore& lines, ItemRange bytes, const LineVisitor& visitor) {
  // So much text stays in a core's cache.
  constexpr std::uint64_t step_bytes = 128 << 10;
  dom::parser parser(most_line_bytes);
  HostBatch text;
  for (; !bytes.empty(); bytes.begin += std::min(step_bytes, bytes.size())) {
    read_batch(lines, {bytes.begin, bytes.begin + std::min(step_bytes, bytes.size())}, text);
    split_text(text);
    const OriginsView origins = text.origins_view();
    for (std::uint32_t row = 0; row < text.rows(); ++row) {
      const Span<std::byte> cell = text.columns.front().cell(row);
      const std::string_view line(reinterpret_cast<const char*>(cell.data()), cell.size());
      dom::object object;
      const simdjson::error_code error = parser.parse(line.data(), line.size(), false).get(object);
      if (error == simdjson::SUCCESS) {
        visitor.object(origins.position_of(row), object);
      } else if (!csv::trimmed(line).empty()) {
        visitor.bad_line(origins.position_of(row), explain(error, line));
      }
    }
  }
}

std::string_view type_name(dom::element value) {
  if (value.is_number()) return "number";
  if (value.is_string()) return "string";
  if (value.is_bool()) return "boolean";
  if (value.is_array()) return "array";
  return value.is_object() ? "object" : "null";
}

}  // namespace yoke::detail::json
