#pragma once

// The first pass over a chunk of text: where its cells end.

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include <yoke/detail/data/buffer.hpp>

#include "io/csv/syntax.hpp"

namespace yoke::detail::csv {

struct Marks {
  /// The offset of each delimiter and newline outside quotes, less the newlines that follow another
  /// or start the text.
  std::span<const std::uint32_t> ends() const {
    return {offsets.as<std::uint32_t>(), offsets.size() / sizeof(std::uint32_t)};
  }

  Buffer offsets;
  /// How many of them are newlines.
  std::size_t rows = 0;
  /// The offsets of text that follows a closing quote.
  std::vector<std::uint32_t> faults;
  bool has_quotes = false;
  /// If not, a quoted cell is just its text between two quotes.
  bool has_awkward_quotes = false;
  bool may_quote_newlines = false;
};

/// `text` starts where a row may, and 64 bytes past its end can be read.
void find_marks(std::string_view text, Syntax syntax, Marks& marks);

/// Makes a row of each empty line as well, and says whether there was one. `before` is the byte
/// that precedes `text` in its file.
bool mark_empty_lines(std::string_view text, char before, Marks& marks);

}  // namespace yoke::detail::csv
