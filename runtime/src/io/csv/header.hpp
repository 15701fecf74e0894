#pragma once

#include <optional>
#include <string>
#include <vector>

#include <yoke/api/csv.hpp>

#include "io/csv/sample.hpp"

namespace yoke::detail::csv {

struct Header {
  /// Under the file's delimiter.
  Sample sample;
  /// In the sample. Where the file has no header, its first row.
  std::size_t row = 0;
  /// A later line that has all the wanted names, where this row has not.
  std::optional<std::uint64_t> rival_line;
  bool follows_comments = false;
  /// The cells of the last comment, if it is as wide as the table.
  std::vector<std::string> names_in_comment{};

  /// Whether that row has all of `names`.
  bool has(const std::vector<std::string>& names) const;
};

/// Finds the delimiter and the header, with the help of the names that are `wanted`, which it may
/// yet lack. Nothing if there is no whole row. Throws InputError where the delimiter is unclear.
std::optional<Header> find_header(const std::string& file, const SampleText& text,
                                  const std::vector<std::string>& wanted,
                                  const CsvOptions& options);

/// For text in which find_header() sees one column: its first row, if runs of spaces part columns.
std::optional<Header> header_under_spaces(const SampleText& text,
                                          const std::vector<std::string>& wanted,
                                          const CsvOptions& options);

}  // namespace yoke::detail::csv
