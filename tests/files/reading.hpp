#pragma once

// Reads text sources piece by piece, and says what they should give.

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include <yoke/api/file_sources.hpp>

#include "data/reading.hpp"
#include "data/text_split.hpp"
#include "support/reference.hpp"

namespace yoke::test {

using Strings = std::vector<std::string>;

struct TextRead {
  Strings items;
  std::size_t bad_rows = 0;

  bool operator==(const TextRead&) const = default;
};

/// `cuts` may be any numbers, in any order.
inline TextRead read_cut(const Dataset<Text>& text, std::vector<std::uint64_t> cuts) {
  for (std::uint64_t& cut : cuts) cut %= text.size() + 1;
  cuts.push_back(text.size());
  std::ranges::sort(cuts);
  TextRead read;
  detail::HostBatch batch;
  std::uint64_t begin = 0;
  for (const std::uint64_t end : cuts) {
    detail::read_batch(*untyped(text), {begin, end}, batch);
    detail::split_text(batch);
    const auto columns = batch.views();
    for (std::uint64_t row = 0; row < batch.rows(); ++row) {
      read.items.emplace_back(detail::read_item<Text>(columns.data(), row));
    }
    read.bad_rows += batch.bad_rows.size();
    begin = end;
  }
  return read;
}

/// Adds what lines(file, item_lines) gives for UTF-8 text.
inline void add_reference_groups(std::string file, std::size_t item_lines, TextRead& read) {
  if (file.find('\n') == std::string::npos) std::ranges::replace(file, '\r', '\n');
  const Strings all = reference_lines(file);
  const auto is_blank = [](const std::string& line) {
    return line.find_first_not_of(" \t\n\v\f\r") == std::string::npos;
  };
  std::size_t starts_end = all.size();
  while (item_lines > 1 && starts_end > 0 && is_blank(all[starts_end - 1])) --starts_end;
  for (std::size_t first = 0; first < starts_end; first += item_lines) {
    if (first + item_lines > all.size()) {
      ++read.bad_rows;
      return;
    }
    std::string& item = read.items.emplace_back(all[first]);
    for (std::size_t i = 1; i < item_lines; ++i) item += '\n' + all[first + i];
  }
}

}  // namespace yoke::test
