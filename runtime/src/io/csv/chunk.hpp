#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/csv/file_text.hpp"
#include "io/csv/marks.hpp"
#include "io/csv/table.hpp"

namespace yoke::detail::csv {

struct Row {
  std::uint32_t begin;
  /// The mark that ends its first cell.
  std::uint32_t first_mark;
};

struct Rejected {
  /// Of the row, in the chunk.
  std::uint32_t begin;
  std::string cause;
};

/// Finds the cells of one column.
struct CellFinder {
  const char* text;
  const std::uint32_t* ends;
  std::uint32_t cell;

  /// As it lies in the file. 8 bytes before it can be read, and 64 past it.
  std::string_view operator()(Row row) const {
    const std::uint32_t* const end = ends + cell + row.first_mark;
    const std::uint32_t begin = cell == 0 ? row.begin : end[-1] + 1;
    return {text + begin, *end - begin};
  }

  /// Calls `visit(i, cell)` for each row `i`, in a loop that knows whether it is the first cell.
  template <class Visit>
  [[gnu::always_inline]] void for_each(std::span<const Row> rows, Visit visit) const {
    const CellFinder find = *this;
    if (find.cell == 0) {
      const CellFinder first{text, ends, 0};
      for (std::size_t i = 0; i < rows.size(); ++i) visit(i, first(rows[i]));
    } else {
      for (std::size_t i = 0; i < rows.size(); ++i) visit(i, find(rows[i]));
    }
  }
};

/// A stretch of a file that is small enough to stay in cache, cut into rows.
class Chunk {
 public:
  /// A row may start at `offset`. Drops the rows of the stretch before.
  void load(const FileText& file, std::uint64_t offset, std::size_t bytes, const Table& table);

  struct Cut {
    /// Up to the first row that was not taken.
    std::size_t bytes;
    bool is_next_too_long;
  };
  /// Takes the whole rows that start in the first `owned_bytes`.
  Cut cut_rows(const Table& table, std::uint64_t owned_bytes, std::uint64_t most_row_bytes);

  /// Those that are data, and have the right number of cells.
  std::span<const Row> rows() const { return {rows_.as<Row>(), rows_.size() / sizeof(Row)}; }
  CellFinder cells(std::uint32_t cell) const {
    return {&text_.front(), marks_.ends().data(), cell};
  }
  std::size_t bytes() const { return text_.size(); }
  const Marks& marks() const { return marks_; }

  void reject(Row row, std::string cause) { rejected_.push_back({row.begin, std::move(cause)}); }
  /// Takes the rejected rows out of rows(), and says whether there were any.
  bool drop_rejected();
  /// After drop_rejected() in order, with the first cause found for each.
  std::span<Rejected> rejected() { return rejected_; }
  /// Whether it has skipped an empty row that the user should hear of.
  bool has_skipped_row() const { return has_skipped_row_; }

 private:
  /// Takes all rows, if each is seen at a glance to be data. Returns what follows the last
  /// taken.
  std::optional<Row> take_regular_rows(const Table& table, std::uint64_t owned_bytes);
  Row take_rows_one_by_one(const Table& table, std::uint64_t owned_bytes,
                           std::uint64_t most_row_bytes);
  /// Whether a row that is out of the ordinary is data. It rejects one that is bad.
  bool admit(const Table& table, Row row, std::uint32_t last_mark);
  bool admit_empty(const Table& table, Row row);
  /// A stray quote may have swallowed good rows, so each line of `row` counts as a bad one.
  void reject_lines(std::string_view row, const std::string& cause);

  Buffer memory_;
  std::string_view text_;
  Marks marks_;
  Buffer rows_;
  std::vector<Rejected> rejected_;
  std::uint64_t offset_ = 0;
  bool ends_file_ = false;
  bool has_empty_lines_ = false;
  bool has_skipped_row_ = false;
};

}  // namespace yoke::detail::csv
