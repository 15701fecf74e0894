#include "bridge/parsed_lines.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "bridge/interpreter.hpp"
#include "tables/converted_rows.hpp"

namespace yoke::python {
namespace {

using namespace detail;

class ParsedLines final : public DerivedSource {
 public:
  ParsedLines(const SourcePtr& lines, const LineParser& parser)
      : DerivedSource({lines->shape().positions, parser.layout.columns(), false, true}, lines, kind,
                      to_state(parser)),
        parser_(parser) {}

  void read(std::uint64_t begin, std::uint64_t end, BatchWriter out) const override {
    const HostBatch lines = read_inner(inner(), {begin, end}, out);
    if (lines.rows() == 0) return;
    std::vector<std::uint32_t> kept;
    std::vector<std::pair<std::uint32_t, std::string>> bad;
    const ArrowOwner<ArrowArray> rows = with_gil([&] {
      const nb::object parsed =
          function_in("yoke._jsonl", "parse")(CellBatch{lines.copy()}, bytes_of(parser_.recipe));
      kept = nb::cast<decltype(kept)>(parsed[1]);
      bad = nb::cast<decltype(bad)>(parsed[2]);
      return take_array(parsed[0]);
    });
    for (auto& [line, cause] : bad)
      out.reject({lines.origins_view().position_of(line), std::move(cause)});
    std::ranges::sort(out.bad_rows(), {}, [](const BadRow& row) { return row.position.index; });
    std::uint64_t place = out.column(0).rows;
    for (const std::uint64_t line : kept) pass_positions_on(lines, {line, line + 1}, place++, out);
    add_arrow_rows(parser_.layout, rows, {0, kept.size()}, out);
  }

 private:
  static const std::string kind;

  LineParser parser_;
};

const std::string ParsedLines::kind =
    register_kind("parsed lines", [](const SourcePtr& lines, std::string_view state) {
      return parsed_lines(lines, from_state<LineParser>(state));
    });

}  // namespace

SourcePtr parsed_lines(const SourcePtr& lines, const LineParser& parser) {
  return std::make_shared<ParsedLines>(lines, parser);
}

}  // namespace yoke::python
