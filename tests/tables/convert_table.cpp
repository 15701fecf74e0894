// convert_table INPUT OUTPUT FORMAT TYPE COLUMN: reads a column of a table as TYPE, and writes it
// as jsonl or parquet. The type "row" reads the five columns that test_parquet.py writes.

#include <cstdint>
#include <string>
#include <vector>

#include <yoke/yoke.hpp>

namespace {

template <class... Ts>
void convert(const yoke::Cluster& cluster, const yoke::TableColumn (&columns)[sizeof...(Ts)]) {
  const std::vector<std::string>& args = cluster.args();
  const auto rows = yoke::table_kind(args[0]) == yoke::TableKind::parquet
                        ? yoke::parquet<Ts...>(args[0], columns)
                        : yoke::jsonl<Ts...>(args[0], columns);
  std::vector<std::string> names;
  for (const yoke::TableColumn& column : columns) names.push_back(column.names.front());
  if (args[2] == "parquet") return cluster.write(rows, args[1], yoke::ParquetFormat{names});
  cluster.write(rows, args[1], yoke::JsonLinesFormat{names});
}

void convert_column(yoke::Cluster& cluster) {
  using yoke::Maybe;
  if (cluster.args().size() != 5) throw yoke::InputError("five arguments are needed");
  const std::string& type = cluster.args()[3];
  const std::string& name = cluster.args()[4];
  if (type == "text") return convert<yoke::Text>(cluster, {name});
  if (type == "int8") return convert<std::int8_t>(cluster, {name});
  if (type == "uint64") return convert<std::uint64_t>(cluster, {name});
  if (type == "int64?") return convert<Maybe<std::int64_t>>(cluster, {name});
  if (type == "double?") return convert<Maybe<double>>(cluster, {name});
  if (type == "doubles") return convert<yoke::Span<double>>(cluster, {name});
  convert<std::int64_t, yoke::Text, Maybe<double>, yoke::Span<float>, std::uint16_t>(
      cluster, {"id", "name", "price", "vector", "small"});
}

}  // namespace

int main(int argc, char** argv) { return yoke::main(argc, argv, convert_column); }
