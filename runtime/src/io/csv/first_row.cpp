#include "io/csv/first_row.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <string_view>

#include <strings.h>

#include "io/csv/numbers.hpp"

namespace yoke::detail::csv {
namespace {

/// What programs write in place of a number, and so no evidence of a header.
bool stands_for_number(const std::string& cell, const std::vector<std::string>& missing) {
  constexpr std::array usual{"",    "na",   "n/a", "nan", "null", "none",
                             "inf", "-inf", "-",   "?",   "\\N"};
  return std::ranges::count(missing, cell) > 0 || std::ranges::any_of(usual, [&](const char* word) {
           return ::strcasecmp(word, cell.c_str()) == 0;
         });
}

/// Rising whole numbers may be years or pandas' default names, and a longer rise wavelengths.
bool could_be_names(const std::vector<std::string>& cells) {
  constexpr std::size_t least_telling_rise = 4;
  std::vector<double> numbers;
  for (const std::string& cell : cells) {
    if (double number = 0; read_number(cell, Decimal::point, number) == NumberFault::none)
      numbers.push_back(number);
  }
  const bool are_whole = std::ranges::all_of(cells, [](const std::string& cell) {
    return cell.find_first_of(".,eE") == std::string::npos;
  });
  return are_whole || (numbers.size() >= least_telling_rise && std::ranges::is_sorted(numbers));
}

/// What the rows below the first show of one of its cells.
struct Evidence {
  std::size_t numbers_below = 0;
  std::size_t texts_below = 0;
  bool recurs_below = false;
  bool recurs_anywhere = false;
};

std::vector<Evidence> evidence_on(const std::vector<std::string>& first, const Header& found,
                                  const std::vector<std::string>& missing) {
  std::vector<Evidence> evidence(first.size());
  std::multimap<std::string_view, std::size_t> columns_by_cell;
  for (std::size_t i = 0; i < first.size(); ++i) columns_by_cell.emplace(first[i], i);
  for (const SampleRow& row : std::span(found.sample.rows).subspan(found.row + 1)) {
    const std::vector<std::string> cells = found.sample.texts(row);
    // That is a repeated header, or else the reader will refuse it as one.
    if (cells == first && first.size() > 1) continue;
    for (std::size_t i = 0; i < std::min(cells.size(), first.size()); ++i) {
      if (stands_for_number(cells[i], missing)) continue;
      ++(looks_like_number(cells[i]) ? evidence[i].numbers_below : evidence[i].texts_below);
      evidence[i].recurs_below |= cells[i] == first[i];
      if (const auto same = columns_by_cell.find(cells[i]); same != columns_by_cell.end())
        evidence[same->second].recurs_anywhere = true;
    }
  }
  return evidence;
}

}  // namespace

FirstRow judge_first_row(const Header& found, const std::vector<std::string>& missing) {
  const std::vector<std::string> first = found.sample.texts(found.sample.rows[found.row]);
  const std::vector<Evidence> evidence = evidence_on(first, found, missing);
  bool has_number = false;
  bool has_text = false;
  bool recurs_below = false;
  bool recurs_anywhere = false;
  for (std::size_t i = 0; i < first.size(); ++i) {
    if (stands_for_number(first[i], missing)) {
      has_number |= !first[i].empty() && evidence[i].numbers_below > evidence[i].texts_below;
      continue;
    }
    if (looks_like_number(first[i])) {
      has_number = true;
      continue;
    }
    if (evidence[i].numbers_below > evidence[i].texts_below) return FirstRow::header;
    has_text = true;
    recurs_below |= evidence[i].recurs_below;
    recurs_anywhere |= evidence[i].recurs_anywhere;
  }
  if (!has_text) {
    // Programs that write comments or runs of spaces put any names into a comment.
    const bool has_no_names = found.follows_comments || found.sample.syntax.has_runs_of_spaces();
    return has_no_names || !could_be_names(first) ? FirstRow::data : FirstRow::unclear_numbers;
  }
  if (has_number) return recurs_below ? FirstRow::data : FirstRow::unclear_text;
  return recurs_anywhere ? FirstRow::unclear_text : FirstRow::likely_header;
}

}  // namespace yoke::detail::csv
