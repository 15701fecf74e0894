#include "io/table_batches.hpp"

#include <algorithm>
#include <limits>

#include <yoke/api/error.hpp>
#include <yoke/api/table_columns.hpp>

namespace yoke::detail {

const std::string& only_name(const TableColumn& column) {
  if (column.is_list)
    throw InputError(
        "a list of columns can be read only as yoke::Text or as a yoke::Span of numbers");
  return column.names.at(0);
}

Savepoint::Savepoint(BatchWriter out, std::size_t columns) : out_(out), sizes_(columns) {
  for (std::size_t i = 0; i < sizes_.size(); ++i)
    sizes_[i] = {out_.column(i).rows, out_.column(i).data.size()};
}

void Savepoint::restore() const {
  for (std::size_t i = 0; i < sizes_.size(); ++i) {
    Column& column = out_.column(i);
    column.rows = sizes_[i].rows;
    column.data.resize(sizes_[i].data_bytes);
    if (column.layout == Layout::ragged) column.extents.resize(column.rows * sizeof(Extent));
  }
}

Extent* add_spans(Column& column, std::size_t count) {
  // Rows of one length that are there already need extents too, which another length gives them.
  if (column.layout == Layout::even && column.rows > 0) column.extend(0, column.row_bytes + 1);
  column.layout = Layout::ragged;
  column.rows += count;
  return reinterpret_cast<Extent*>(column.extents.extend(count * sizeof(Extent)));
}

void require_extents_reach(std::uint64_t data_bytes) {
  if (data_bytes > std::numeric_limits<std::uint32_t>::max())
    throw Error("the text of a column fills more than 4 GiB in one batch");
}

void drop_last_row(Column& column) {
  column.data.resize(column.data.size() - column.cell(--column.rows).size());
  if (column.layout == Layout::ragged) column.extents.resize(column.rows * sizeof(Extent));
}

void append_as_csv(std::string_view text, Buffer& data) {
  const auto needs_quotes = [](char byte) {
    return byte == ',' || byte == '"' || byte == '\n' || byte == '\r';
  };
  if (std::ranges::none_of(text, needs_quotes)) return data.append(text.data(), text.size());
  data.append("\"", 1);
  for (const char& byte : text) {
    if (byte == '"') data.append("\"", 1);
    data.append(&byte, 1);
  }
  data.append("\"", 1);
}

}  // namespace yoke::detail
