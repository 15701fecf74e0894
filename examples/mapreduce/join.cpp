// join LEFT RIGHT --on COLUMN [--right-on COLUMN] [--left]: prints CSV with the columns of LEFT and
// then those of RIGHT, sorted by its bytes.

#include <algorithm>
#include <iomanip>
#include <sstream>
#include <string>
#include <vector>

#include <yoke/yoke.hpp>

#include "failed_items.hpp"
#include "options.hpp"
#include "read_table.hpp"

namespace {

using yoke::Text;
using Names = std::vector<std::string>;

/// As in SQL, an empty key matches nothing.
struct DropEmptyKeys {
  using Value = yoke::Tuple<Text, Text>;

  YOKE_HD void map(Value row, auto& emit) const {
    if (!get<0>(row).empty()) emit(row);
  }
};

/// Leaves the two rows of a match.
struct DropKey {
  using Value = yoke::Tuple<Text, Text>;

  YOKE_HD void map(yoke::Tuple<Text, Text, Text> match, auto& emit) const {
    emit(Value(get<1>(match), get<2>(match)));
  }
  YOKE_HD void map(yoke::Tuple<Text, Text, Text, bool> match, auto& emit, Text empty_row) const {
    const auto& [key, left, right, matched] = match;
    emit(Value(left, matched ? right : empty_row));
  }
};

bool is_number(const std::string& column) {
  return column.size() > 1 && column.front() == '#' &&
         column.find_first_not_of("0123456789", 1) == std::string::npos;
}

/// A key, and the whole row as CSV.
auto keyed_rows(const std::string& file, const std::string& key, const Names& header,
                const yoke::CsvOptions& options) {
  Names columns = header;
  for (std::size_t i = 0; i < header.size(); ++i) {
    // A key that is chosen by its number leaves it to the rows to show whether there is a header.
    const bool is_clear =
        !is_number(key) && !header[i].empty() && std::ranges::count(header, header[i]) == 1;
    if (!is_clear) columns[i] = "#" + std::to_string(i + 1);
  }
  return read_table<Text, Text>(file, {key, columns}, options);
}

std::string as_cell(const std::string& name) {
  if (name.find_first_of(",\"\r\n") == std::string::npos) return name;
  return (std::ostringstream() << std::quoted(name, '"', '"')).str();
}

}  // namespace

int main(int argc, char** argv) {
  return yoke::main(argc, argv, [](yoke::Cluster& cluster) {
    const auto options = parse_join_options(cluster.args());
    if (!options) return;
    const Names left_header = table_columns(options->left, options->csv);
    const Names right_header = table_columns(options->right, options->csv);
    const auto left = keyed_rows(options->left, options->left_key, left_header, options->csv);
    const auto right = cluster.run(DropEmptyKeys{}, keyed_rows(options->right, options->right_key,
                                                               right_header, options->csv));

    const std::vector<char> empty_row(std::max<std::size_t>(right_header.size(), 1) - 1, ',');
    const auto pairs = options->keeps_unmatched
                           ? cluster.run(DropKey{}, cluster.left_join(left, right), empty_row)
                           : cluster.run(DropKey{}, cluster.join(left, right));

    // Both rows are CSV already, so they are written as they are.
    yoke::TextFormat format{.separator = ',', .raw = true};
    for (const std::string& name : left_header) format.header.push_back(as_cell(name));
    for (const std::string& name : right_header) format.header.push_back(as_cell(name));
    cluster.write(cluster.sort(pairs), options->output, format);
    print_failed_items(cluster);
  });
}
