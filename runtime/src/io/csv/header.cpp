#include "io/csv/header.hpp"

#include <algorithm>
#include <array>
#include <compare>
#include <span>
#include <utility>

#include <fmt/core.h>

#include <yoke/api/error.hpp>

#include "io/csv/cells.hpp"
#include "io/csv/names.hpp"
#include "io/csv/numbers.hpp"
#include "io/csv/quoting.hpp"

namespace yoke::detail::csv {
namespace {

bool row_has_names(const Sample& sample, std::size_t row, const std::vector<std::string>& wanted) {
  const std::vector<std::string> names = sample.texts(sample.rows[row]);
  const NameIndex index(names);
  return std::ranges::none_of(wanted, [&](const auto& name) { return index.find(name).empty(); });
}

/// Those of `delimiters` that `text` has outside quotes, where a quote may follow any of them.
std::string delimiters_in(std::string_view text, std::string delimiters, bool has_quotes) {
  std::array<bool, 256> is_seen{};
  Scanner scanner({.delimiter = ',', .quotes = has_quotes});
  for (const char byte : text) {
    if (!scanner.inside_quotes()) is_seen[static_cast<unsigned char>(byte)] = true;
    scanner.step(usual_delimiters.find(byte) != std::string_view::npos ? ',' : byte);
  }
  std::erase_if(delimiters, [&](char byte) { return !is_seen[static_cast<unsigned char>(byte)]; });
  return delimiters;
}

/// Text has spaces too, so they part columns only where the rows are alike in that, and where the
/// columns that are wanted or a table of numbers need it.
bool is_parted_by_spaces(const Header& found, const std::vector<std::string>& wanted) {
  const std::span<const SampleRow> rows = std::span(found.sample.rows).subspan(found.row);
  const std::size_t cells = found.sample.usual_cells(found.row);
  const auto fits = [&](const SampleRow& row) { return row.cells.size() == cells; };
  if (cells < 2 ||
      10 * static_cast<std::size_t>(std::ranges::count_if(rows, fits)) < 9 * rows.size())
    return false;
  if (std::ranges::any_of(wanted, [](const std::string& name) { return name != "#1"; }))
    return found.has(wanted);
  // "1 234" is one number.
  const auto is_numbers = [&](const SampleRow& row) {
    const std::string_view line(row.cells.front().begin(), row.cells.back().end());
    return std::ranges::all_of(found.sample.texts(row), looks_like_number) &&
           !looks_like_number(trimmed(line));
  };
  return 2 * static_cast<std::size_t>(std::ranges::count_if(rows, is_numbers)) >= rows.size();
}

struct Rank {
  bool has_names = false;
  /// More than one.
  bool has_columns = false;
  std::ptrdiff_t rows_that_fit = 0;

  auto operator<=>(const Rank&) const = default;
};

/// The best header under one delimiter.
class Candidate {
 public:
  Candidate(Sample sample, const std::vector<std::string>& wanted, bool is_first_row)
      : header{std::move(sample), 0, std::nullopt}, wanted_(&wanted) {
    if (!is_first_row) search();
    const SampleRow& chosen = rows()[header.row];
    const auto fits = [&](const SampleRow& row) {
      return row.cells.size() >= chosen.used && row.used <= chosen.cells.size();
    };
    rank = {has_names(header.row), chosen.cells.size() > 1,
            std::ranges::count_if(rows().subspan(header.row), fits)};
  }

  Header header;
  Rank rank;

 private:
  std::span<const SampleRow> rows() const { return header.sample.rows; }

  bool has_names(std::size_t row) const {
    return !wanted_->empty() && row_has_names(header.sample, row, *wanted_);
  }

  /// The first row that is shaped like the table's: a title is narrower, or mostly empty.
  std::size_t first_full_row(std::size_t searched) const {
    const std::size_t cells = header.sample.usual_cells(0);
    std::size_t used = 0;
    for (const SampleRow& row : rows()) {
      if (row.cells.size() == cells) used = std::max(used, row.used);
    }
    for (std::size_t i = 0; i < searched; ++i) {
      const SampleRow& row = rows()[i];
      const bool is_wider =
          row.used > cells && i + 1 < rows().size() && rows()[i + 1].follows_blank;
      if (row.cells.size() >= used && 2 * row.used > used && !is_wider) return i;
    }
    return 0;
  }

  void search() {
    const std::size_t searched = std::min(rows().size(), most_rows_above_header + 1);
    const std::size_t full = header.row = first_full_row(searched);
    if (wanted_->empty()) {
      // With no name to go by, the rows above may be data, unless they look like a title.
      const auto is_title = [](const SampleRow& row) { return row.filled <= 1; };
      if (!rows()[full].follows_blank && !std::ranges::all_of(rows().first(full), is_title))
        header.row = 0;
    }
    if (has_names(full)) return;
    for (std::size_t i = 0; i < searched; ++i) {
      if (!has_names(i)) continue;
      // Further down the names may be data, unless something sets them off from what is above.
      if (i < full || (is_set_off(i) && !has_number(full + 1, i + 1))) {
        header.row = i;
        return;
      }
      header.rival_line = rows()[i].line;
      break;
    }
    // With numbers in it, that is more likely data under a header that is too short.
    if (has_number(full, full + 1)) header.row = 0;
  }

  /// By a blank row, a comment, or headings that each span several columns.
  bool is_set_off(std::size_t row) const {
    const SampleRow& above = rows()[row - 1];
    return rows()[row].follows_blank || above.cells.front().starts_with('#') ||
           2 * above.filled <= rows()[row].filled;
  }

  bool has_number(std::size_t first_row, std::size_t end_row) const {
    return std::ranges::any_of(
        rows().subspan(first_row, end_row - first_row), [&](const SampleRow& row) {
          return std::ranges::any_of(header.sample.texts(row), looks_like_number);
        });
  }

  const std::vector<std::string>* wanted_;
};

}  // namespace

std::optional<Header> find_header(const std::string& file, const SampleText& text,
                                  const std::vector<std::string>& wanted,
                                  const CsvOptions& options) {
  std::vector<std::string> names = wanted;
  std::erase_if(names, is_column_number);
  std::vector<Candidate> candidates;
  const auto try_each = [&](const std::string& delimiters) {
    candidates.clear();
    for (const char delimiter : delimiters) {
      Sample sample(text, {.delimiter = delimiter, .quotes = options.quotes});
      if (options.header_line != 0U) sample.drop_empty_rows();
      if (sample.rows.empty()) continue;
      candidates.emplace_back(std::move(sample), names, options.header_line.has_value());
    }
  };
  const auto is_convincing = [&](const Candidate& candidate) {
    return candidate.rank.has_columns && (candidate.rank.has_names || names.empty());
  };
  const std::string delimiters =
      options.delimiter ? std::string{*options.delimiter} : std::string(usual_delimiters);
  const std::string present = delimiters_in(text.bytes, delimiters, options.quotes);
  try_each(present);
  if (std::ranges::none_of(candidates, is_convincing)) {
    // A delimiter that the text lacks matters only to a table of one column.
    const auto absent = std::ranges::find_if(
        delimiters, [&](char byte) { return text.bytes.find(byte) == std::string_view::npos; });
    if (absent != delimiters.end() || present.empty()) {
      std::string tried = present + (absent != delimiters.end() ? *absent : delimiters.front());
      std::ranges::sort(tried, {}, [&](char byte) { return delimiters.find(byte); });
      try_each(tried);
    }
  }
  if (candidates.empty()) return std::nullopt;

  const auto best = std::ranges::max_element(candidates, {}, &Candidate::rank);
  const auto rival = std::ranges::find(best + 1, candidates.end(), best->rank, &Candidate::rank);
  if (rival != candidates.end() && best->rank.has_columns) {
    throw InputError(fmt::format("'{}': the delimiter could be {} or {}; set {}", file,
                                 shown({&best->header.sample.syntax.delimiter, 1}),
                                 shown({&rival->header.sample.syntax.delimiter, 1}),
                                 option("delimiter")));
  }
  return std::move(best->header);
}

std::optional<Header> header_under_spaces(const SampleText& text,
                                          const std::vector<std::string>& wanted,
                                          const CsvOptions& options) {
  Header found{Sample(text, {.delimiter = ' ', .quotes = options.quotes}), 0, std::nullopt};
  if (found.sample.rows.empty() || !is_parted_by_spaces(found, wanted)) return std::nullopt;
  return found;
}

bool Header::has(const std::vector<std::string>& names) const {
  return row_has_names(sample, row, names);
}

}  // namespace yoke::detail::csv
