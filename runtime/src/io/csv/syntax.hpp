#pragma once

// The grammar of a row, a byte at a time. The vector code and the look-back must agree with it.

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace yoke::detail::csv {

/// CRLF is two of these with an empty row between, and empty rows are skipped.
constexpr bool is_newline(char byte) { return byte == '\n' || byte == '\r'; }

inline constexpr std::string_view dos_end_of_file = "\x1a";

struct Syntax {
  char delimiter = ',';
  bool quotes = true;
  /// Whether unquoted text loses its padding.
  bool trim = false;
  /// FileText hides any other than a quote from the scanners.
  char escape = '"';

  bool ends_cell(char byte) const { return byte == delimiter || is_newline(byte); }
  /// Then the first space after a cell ends it, and the others pad the next.
  constexpr bool has_runs_of_spaces() const { return delimiter == ' '; }
};

/// Whether the delimiter at `mark` has only spaces between it and the row's `end`, and so starts no
/// cell.
constexpr bool is_trailing_space(std::string_view text, std::size_t mark, std::size_t end,
                                 Syntax syntax) {
  return syntax.has_runs_of_spaces() &&
         std::min(text.find_first_not_of(' ', mark), text.size()) == end && mark < end;
}

/// A quote opens a cell if only spaces stand before it in the cell. Elsewhere it is plain text.
class Scanner {
 public:
  enum class Event : std::uint8_t { none, cell_end, row_end, text_after_quote };

  explicit Scanner(Syntax syntax, bool inside_quotes = false)
      : syntax_(syntax), state_(inside_quotes ? State::quoted : State::cell_start) {}

  bool inside_quotes() const { return state_ == State::quoted; }

  Event step(char byte) {
    if (state_ == State::quoted) {
      if (byte == '"') state_ = State::after_quote;
      return Event::none;
    }
    if (state_ == State::cell_start && byte == ' ') return Event::none;
    if (syntax_.ends_cell(byte)) {
      state_ = State::cell_start;
      return is_newline(byte) ? Event::row_end : Event::cell_end;
    }
    if (state_ == State::plain) return Event::none;
    const bool closed = state_ != State::cell_start;
    if (byte == '"' && syntax_.quotes && state_ != State::closed) {
      state_ = State::quoted;
    } else if (byte == ' ') {
      state_ = State::closed;
    } else {
      state_ = State::plain;
      if (closed) return Event::text_after_quote;
    }
    return Event::none;
  }

 private:
  enum class State : std::uint8_t { cell_start, plain, quoted, after_quote, closed };

  Syntax syntax_;
  State state_;
};

}  // namespace yoke::detail::csv
