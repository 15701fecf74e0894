// Highway compiles this file once for each instruction set, and picks one at run time.

#include "io/csv/marks.hpp"

#include <algorithm>
#include <array>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "io/csv/marks.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace yoke::detail::csv::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr std::size_t block_bytes = 64;

/// A bit for each of 64 bytes: whether it is `wanted`.
HWY_INLINE std::uint64_t bits_of(const char* block, char wanted) {
  const hn::CappedTag<std::uint8_t, block_bytes> tag;
  std::uint64_t bits = 0;
  for (std::size_t at = 0; at < block_bytes; at += hn::Lanes(tag)) {
    const auto bytes = hn::LoadU(tag, reinterpret_cast<const std::uint8_t*>(block) + at);
    std::uint64_t part = 0;
    hn::StoreMaskBits(tag, hn::Eq(bytes, hn::Set(tag, static_cast<std::uint8_t>(wanted))),
                      reinterpret_cast<std::uint8_t*>(&part));
    bits |= part << at;
  }
  return bits;
}

/// For each byte, the places of its set bits. Highway's Compress does the same, but on AVX2 it
/// copies its table at every call.
alignas(32) constexpr auto set_bits = [] {
  std::array<std::array<std::uint32_t, 8>, 256> places{};
  for (std::size_t byte = 0; byte < places.size(); ++byte) {
    std::size_t count = 0;
    for (std::uint32_t bit = 0; bit < 8; ++bit) {
      if ((byte >> bit & 1) != 0) places[byte][count++] = bit;
    }
  }
  return places;
}();

/// Writes the offset of each set bit, and may write eight more past them.
HWY_INLINE std::uint32_t* write_offsets(std::uint64_t bits, std::size_t block, std::uint32_t* out) {
  const hn::CappedTag<std::uint32_t, 8> tag;
  auto first = hn::Set(tag, static_cast<std::uint32_t>(block));
  HWY_UNROLL(8)
  for (std::size_t at = 0; at < block_bytes; at += 8) {
    const auto byte = static_cast<std::uint8_t>(bits >> at);
    for (std::size_t lane = 0; lane < 8; lane += hn::Lanes(tag)) {
      hn::StoreU(hn::Add(first, hn::Load(tag, set_bits[byte].data() + lane)), tag, out + lane);
    }
    out += std::popcount(byte);
    first = hn::Add(first, hn::Set(tag, 8));
  }
  return out;
}

/// Each bit becomes the parity of those up to it.
HWY_INLINE std::uint64_t running_parity(std::uint64_t bits) {
  HWY_UNROLL(6)
  for (int shift = 1; shift < 64; shift *= 2) bits ^= bits << shift;
  return bits;
}

/// Takes every quote to open or close a cell, and returns false on meeting one that cannot.
bool find_marks_by_parity(std::string_view text, Syntax syntax, Marks& marks) {
  // What the last byte of the block before was, in bit 0.
  std::uint64_t after_newline = 1;
  std::uint64_t after_end = 1;
  std::uint64_t after_closing = 0;
  // All ones or all zeros.
  std::uint64_t starts_inside = 0;

  std::uint64_t any_quotes = 0;
  std::uint64_t doubled_quotes = 0;
  std::uint64_t quoted_newlines = 0;
  std::size_t rows = 0;
  auto* out = marks.offsets.as<std::uint32_t>();
  for (std::size_t at = 0; at < text.size(); at += block_bytes) {
    const char* block = text.data() + at;
    const std::size_t left = text.size() - at;
    const std::uint64_t valid = left < block_bytes ? (std::uint64_t{1} << left) - 1 : ~0ULL;
    const std::uint64_t newlines = bits_of(block, '\n') | bits_of(block, '\r');
    const std::uint64_t ends = newlines | bits_of(block, syntax.delimiter);
    const std::uint64_t quotes = syntax.quotes ? bits_of(block, '"') & valid : 0;
    std::uint64_t found = ends & valid & ~(newlines & (newlines << 1 | after_newline));

    if ((quotes | starts_inside | after_closing) != 0) {
      const std::uint64_t inside = running_parity(quotes) ^ starts_inside;
      const std::uint64_t closing = quotes & ~inside;
      const std::uint64_t past_closing = closing << 1 | after_closing;
      const std::uint64_t stray = quotes & inside & ~(ends << 1 | after_end | past_closing);
      if ((stray | (past_closing & valid & ~(ends | quotes))) != 0) return false;
      found &= ~inside;
      any_quotes |= quotes;
      quoted_newlines |= newlines & inside & valid;
      doubled_quotes |= past_closing & quotes;
      after_closing = closing >> 63;
      starts_inside = 0 - (inside >> 63);
    }
    after_newline = newlines >> 63;
    after_end = ends >> 63;
    rows += static_cast<std::size_t>(std::popcount(found & newlines));
    out = write_offsets(found, at, out);
  }
  marks.offsets.resize(static_cast<std::size_t>(out - marks.offsets.as<std::uint32_t>()) *
                       sizeof(std::uint32_t));
  marks.rows = rows;
  marks.has_quotes = any_quotes != 0;
  marks.has_awkward_quotes = doubled_quotes != 0 || (marks.has_quotes && syntax.escape != '"');
  marks.may_quote_newlines = quoted_newlines != 0;
  return true;
}

}  // namespace yoke::detail::csv::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace yoke::detail::csv {
namespace {

HWY_EXPORT(find_marks_by_parity);

void find_marks_byte_by_byte(std::string_view text, Syntax syntax, Marks& marks) {
  auto* offsets = marks.offsets.as<std::uint32_t>();
  std::size_t count = 0;
  marks.rows = 0;
  Scanner scanner(syntax);
  for (std::uint32_t at = 0; at < text.size(); ++at) {
    const Scanner::Event event = scanner.step(text[at]);
    if (event == Scanner::Event::none) continue;
    if (event == Scanner::Event::text_after_quote) {
      marks.faults.push_back(at);
    } else if (event == Scanner::Event::cell_end || (at > 0 && !is_newline(text[at - 1]))) {
      const bool ends_row = event == Scanner::Event::row_end;
      if (ends_row && count > 0 && is_trailing_space(text, offsets[count - 1], at, syntax)) --count;
      offsets[count++] = at;
      if (ends_row) ++marks.rows;
    }
  }
  marks.offsets.resize(count * sizeof(std::uint32_t));
  marks.has_quotes = marks.has_awkward_quotes = marks.may_quote_newlines = true;
}

}  // namespace

void find_marks(std::string_view text, Syntax syntax, Marks& marks) {
  marks.faults.clear();
  marks.offsets.clear();
  marks.offsets.resize(text.size() * sizeof(std::uint32_t));
  if (syntax.has_runs_of_spaces() ||
      !HWY_DYNAMIC_DISPATCH(find_marks_by_parity)(text, syntax, marks)) {
    find_marks_byte_by_byte(text, syntax, marks);
  }
}

bool mark_empty_lines(std::string_view text, char before, Marks& marks) {
  std::vector<std::uint32_t> lines;
  const auto look_from = [&](std::uint32_t at, char last) {
    for (; at < text.size() && is_newline(text[at]); last = text[at++]) {
      if (last != '\r' || text[at] != '\n') lines.push_back(at);
    }
  };
  look_from(0, before);
  for (const std::uint32_t end : marks.ends()) {
    if (end < text.size() && is_newline(text[end])) look_from(end + 1, text[end]);
  }
  if (lines.empty()) return false;
  const std::size_t earlier = marks.ends().size();
  marks.offsets.append(lines.data(), lines.size() * sizeof(std::uint32_t));
  auto* const offsets = marks.offsets.as<std::uint32_t>();
  std::inplace_merge(offsets, offsets + earlier, offsets + earlier + lines.size());
  marks.rows += lines.size();
  return true;
}

}  // namespace yoke::detail::csv
#endif
