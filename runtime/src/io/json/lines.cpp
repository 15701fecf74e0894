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

std::string_view line_at(const Column& lines, std::uint32_t row) {
  const Span<std::byte> cell = lines.cell(row);
  return {reinterpret_cast<const char*>(cell.data()), cell.size()};
}

/// Parses all the lines as one stream, which is far quicker than each by itself, for as long as
/// each holds just one object. Returns the first row that it has not visited.
[[gnu::flatten]] std::uint32_t parse_plain_lines(dom::parser& parser, const HostBatch& text,
                                                 const LineVisitor& visitor) {
  const Column& lines = text.columns.front();
  const OriginsView origins = text.origins_view();
  const std::size_t bytes = lines.data.size();
  dom::document_stream stream;
  if (text.rows() == 0 || bytes > most_line_bytes ||
      parser.parse_many(lines.data.as<char>(), bytes, bytes).get(stream) != simdjson::SUCCESS)
    return 0;
  std::uint32_t row = 0;
  for (auto next = stream.begin(); row < text.rows() && next != stream.end(); ++next, ++row) {
    while (line_at(lines, row).empty() && row + 1 < text.rows()) ++row;
    const std::string_view line = line_at(lines, row);
    dom::object object;
    if ((*next).get(object) != simdjson::SUCCESS) break;
    const std::string_view source = next.source();
    if (source.data() != line.data() || source.size() != line.size()) break;
    visitor.object(origins.position_of(row), object);
  }
  return row;
}

}  // namespace

void parse_lines(const SourceCore& lines, ItemRange bytes, const LineVisitor& visitor) {
  // So much text stays in a core's cache, with the parser's index of it.
  constexpr std::uint64_t step_bytes = 64 << 10;
  dom::parser parser(most_line_bytes);
#ifdef SIMDJSON_THREADS_ENABLED
  parser.threaded = false;
#endif
  HostBatch text;
  for (; !bytes.empty(); bytes.begin += std::min(step_bytes, bytes.size())) {
    read_batch(lines, {bytes.begin, bytes.begin + std::min(step_bytes, bytes.size())}, text);
    split_text(text);
    const OriginsView origins = text.origins_view();
    for (std::uint32_t row = parse_plain_lines(parser, text, visitor); row < text.rows(); ++row) {
      const std::string_view line = line_at(text.columns.front(), row);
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
