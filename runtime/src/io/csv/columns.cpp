#include "io/csv/columns.hpp"

#include <algorithm>
#include <cstring>

#include "base/utf8.hpp"
#include "io/csv/cells.hpp"
#include "io/csv/number_column.hpp"

namespace yoke::detail::csv {
namespace {

[[gnu::noinline]] void write_text(const Chunk& chunk, Syntax syntax, std::uint32_t index,
                                  Column& column) {
  Extent* const extents = add_spans(column, chunk.rows().size());
  std::size_t size = column.data.size();
  column.data.extend(chunk.bytes());
  std::byte* const data = column.data.data();
  const auto add_extent = [&](std::size_t row, std::size_t bytes) {
    extents[row] = {static_cast<std::uint32_t>(size), static_cast<std::uint32_t>(size + bytes)};
    size += bytes;
  };
  // Copying a little too much costs less than copying by length.
  const auto add_from_chunk = [&](std::size_t row, std::string_view text) {
    constexpr std::size_t step = 16;
    std::memcpy(data + size, text.data(), step);
    for (std::size_t at = step; at < text.size(); at += step) {
      std::memcpy(data + size + at, text.data() + at, step);
    }
    add_extent(row, text.size());
  };

  const CellFinder find = chunk.cells(index);
  if (syntax.trim || chunk.marks().has_awkward_quotes) {
    std::string spare;
    find.for_each(chunk.rows(), [&](std::size_t row, std::string_view cell) {
      const std::string_view text = cell_text(cell, syntax, spare);
      std::memcpy(data + size, text.data(), text.size());
      add_extent(row, text.size());
    });
  } else if (chunk.marks().has_quotes) {
    find.for_each(chunk.rows(), [&](std::size_t row, std::string_view cell) {
      const std::size_t quoted = *cell.data() == '"';
      add_from_chunk(row, {cell.data() + quoted, cell.size() - 2 * quoted});
    });
  } else {
    find.for_each(chunk.rows(), add_from_chunk);
  }
  column.data.resize(size);
}

void write_list(const Chunk& chunk, Syntax syntax, std::span<const std::uint32_t> indexes,
                Column& column) {
  const bool is_verbatim = !syntax.trim && !chunk.marks().has_quotes;
  const bool is_canonical = is_verbatim && syntax.quotes && syntax.delimiter == ',';
  Extent* extent = add_spans(column, chunk.rows().size());
  std::string spare;
  for (const Row row : chunk.rows()) {
    const auto begin = static_cast<std::uint32_t>(column.data.size());
    for (std::size_t i = 0; i < indexes.size(); ++i) {
      if (i > 0) column.data.append(",", 1);
      const std::string_view cell = chunk.cells(indexes[i])(row);
      if (is_canonical) {
        // Neighbours go in one copy.
        while (i + 1 < indexes.size() && indexes[i + 1] == indexes[i] + 1) ++i;
        const std::string_view last = chunk.cells(indexes[i])(row);
        column.data.append(cell.data(),
                           static_cast<std::size_t>(last.data() - cell.data()) + last.size());
      } else {
        append_as_csv(is_verbatim ? cell : cell_text(cell, syntax, spare), column.data);
      }
    }
    *extent++ = {begin, static_cast<std::uint32_t>(column.data.size())};
  }
}

/// For the text that the chunk's rows have just added to `column`.
void check_text(Chunk& chunk, const Request& request, const TableField& field, Column& column) {
  const std::span<const Row> rows = chunk.rows();
  if (rows.empty()) return;
  const std::span extents(column.extents.as<Extent>() + column.rows - rows.size(), rows.size());
  const auto text_in = [&](Extent extent) {
    return std::string_view(column.data.as<char>() + extent.begin, extent.end - extent.begin);
  };
  if (request.needs_utf8 && !is_utf8(text_in({extents.front().begin, extents.back().end}))) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (!is_utf8(text_in(extents[i]))) chunk.reject(rows[i], not_utf8(text_in(extents[i])));
    }
  }
  if (request.missing.empty() || field.kind != TableField::Kind::text) return;
  for (Extent& extent : extents) {
    if (std::ranges::count(request.missing, trimmed(text_in(extent))) > 0)
      extent.end = extent.begin;
  }
}

void write_all(Chunk& chunk, const Table& table, const Request& request, BatchWriter out) {
  for (std::size_t i = 0; i < request.columns.size(); ++i) {
    Column& column = out.column(i);
    const TableField& field = request.columns[i];
    if (!field.is_text()) {
      write_numbers(chunk, table, request, i, column);
      continue;
    }
    if (field.kind == TableField::Kind::text) {
      write_text(chunk, table.syntax, table.cells_read[i].front(), column);
    } else {
      write_list(chunk, table.syntax, table.cells_read[i], column);
    }
    require_extents_reach(column.data.size());
    check_text(chunk, request, field, column);
  }
}

}  // namespace

void write_columns(Chunk& chunk, const Table& table, const Request& request, BatchWriter out) {
  const Savepoint before(out, request.columns.size());
  write_all(chunk, table, request, out);
  if (!chunk.drop_rejected()) return;
  before.restore();
  write_all(chunk, table, request, out);
}

}  // namespace yoke::detail::csv
