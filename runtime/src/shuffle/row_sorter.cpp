#include "shuffle/row_sorter.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include <hwy/contrib/sort/vqsort.h>

#include "shuffle/cells.hpp"

namespace yoke::detail {
namespace {

using Word = std::uint64_t;

/// Up to this many rows are sorted by comparing their keys.
constexpr std::size_t most_compared_rows = 6;

/// The key's eight bytes from `depth` on, the first in the highest place, and zeros past its end.
Word bytes_at(std::string_view key, std::size_t depth) {
  if (depth >= key.size()) return 0;
  const Word bytes = __builtin_bswap64(load_bytes<Word>(key.data() + depth));
  const std::size_t left = key.size() - depth;
  return left >= sizeof(Word) ? bytes : bytes & ~(~Word{0} >> 8 * left);
}

/// For keys that agree in their first `depth` bytes. Neither is the start of the other.
bool is_less(std::string_view left, std::string_view right, std::size_t depth) {
  for (; depth < left.size(); depth += sizeof(Word)) {
    const Word first = bytes_at(left, depth);
    const Word second = bytes_at(right, depth);
    if (first != second) return first < second;
  }
  return false;
}

}  // namespace

struct RowSorter::State {
  /// Words whose keys agree in their first `depth` bytes.
  struct Tie {
    std::span<Word> words;
    std::size_t depth = 0;
  };

  hwy::Sorter sort_on_cpu;
  /// Of RowRef, in input order, and of Word.
  Buffer rows;
  Buffer words;
  std::vector<Tie> ties;
  /// By slice.
  std::vector<Cells> keys;
  Word number_mask = 0;
  std::size_t step_bytes = 0;

  RowRef row_of(Word word) const {
    const Word number = word & number_mask;
    if (keys.size() > 1) return rows.as<RowRef>()[number];
    return {0, rows.as<RowRef>()->row + static_cast<std::uint32_t>(number)};
  }

  std::string_view key_of(Word word) const {
    const RowRef row = row_of(word);
    const Span<std::byte> key = keys[row.slice][row.row];
    return {reinterpret_cast<const char*>(key.data()), key.size()};
  }

  /// The first place, from the tie's depth on, at which any two of its keys differ.
  std::size_t shared_bytes(const Tie& tie) const {
    const std::string_view first = key_of(tie.words.front());
    std::size_t shared = first.size();
    for (auto word = tie.words.begin() + 1; word != tie.words.end() && shared > tie.depth; ++word) {
      const std::string_view key = key_of(*word);
      for (std::size_t at = tie.depth; at < shared; at += sizeof(Word)) {
        const Word differences = bytes_at(first, at) ^ bytes_at(key, at);
        if (differences == 0) continue;
        shared = std::min(shared, at + static_cast<std::size_t>(std::countl_zero(differences)) / 8);
      }
    }
    return shared;
  }

  void compare_keys(const Tie& tie) const {
    const std::span<Word> few = tie.words;
    for (std::size_t next = 1; next < few.size(); ++next) {
      const std::string_view key = key_of(few[next]);
      for (std::size_t i = next; i > 0 && is_less(key, key_of(few[i - 1]), tie.depth); --i)
        std::swap(few[i], few[i - 1]);
    }
  }

  void break_tie(const Tie& tie) {
    const std::size_t depth = shared_bytes(tie);
    if (depth >= key_of(tie.words.front()).size()) return;
    const Word key_mask = ~(~Word{0} >> 8 * step_bytes);
    for (Word& word : tie.words)
      word = (bytes_at(key_of(word), depth) & key_mask) | (word & number_mask);
    sort_on_cpu(tie.words.data(), tie.words.size(), hwy::SortAscending());
    std::size_t prefetched = 0;
    for (std::size_t begin = 0, end = 1; begin < tie.words.size(); begin = end++) {
      while (end < tie.words.size() && ((tie.words[end] ^ tie.words[begin]) & key_mask) == 0) ++end;
      if (end - begin == 1) continue;
      // Where keys repeat, the next ties will need theirs.
      for (prefetched = std::max(prefetched, end);
           prefetched < std::min(end + 16, tie.words.size());)
        __builtin_prefetch(key_of(tie.words[prefetched++]).data());
      settle({tie.words.subspan(begin, end - begin), depth + step_bytes});
    }
  }

  void settle(const Tie& tie) {
    if (tie.words.size() <= most_compared_rows) return compare_keys(tie);
    ties.push_back(tie);
  }
};

RowSorter::RowSorter() = default;
RowSorter::RowSorter(RowSorter&&) noexcept = default;
RowSorter& RowSorter::operator=(RowSorter&&) noexcept = default;
RowSorter::~RowSorter() = default;

std::span<const RowRef> RowSorter::sort(std::span<const Slice> slices) {
  std::vector<Keys> keys;
  keys.reserve(slices.size());
  for (const Slice& slice : slices) keys.push_back({&slice.keys(), slice.rows});
  return sort(keys);
}

std::span<const RowRef> RowSorter::sort(std::span<const Keys> slices) {
  if (!state_) state_ = std::make_unique<State>();
  State& state = *state_;
  std::size_t count = 0;
  for (const Keys& slice : slices) count += slice.rows.size();
  state.rows.clear();
  state.words.clear();
  auto* const rows = reinterpret_cast<RowRef*>(state.rows.extend(count * sizeof(RowRef)));
  const std::span words(reinterpret_cast<Word*>(state.words.extend(count * sizeof(Word))), count);
  Word number = 0;
  for (std::uint32_t slice = 0; slice < slices.size(); ++slice) {
    for (std::uint64_t row = slices[slice].rows.begin; row < slices[slice].rows.end;
         ++row, ++number) {
      rows[number] = {slice, static_cast<std::uint32_t>(row)};
      words[number] = number;
    }
  }

  const auto number_bits = static_cast<std::size_t>(std::bit_width(count | 1));
  state.keys.clear();
  for (const Keys& slice : slices) state.keys.emplace_back(*slice.column);
  state.number_mask = (Word{1} << number_bits) - 1;
  state.step_bytes = (64 - number_bits) / 8;
  state.ties.clear();
  state.settle({words, 0});
  while (!state.ties.empty()) {
    const State::Tie tie = state.ties.back();
    state.ties.pop_back();
    state.break_tie(tie);
  }

  static_assert(sizeof(RowRef) == sizeof(Word));
  for (Word& word : words) word = std::bit_cast<Word>(state.row_of(word));
  return {state.words.as<RowRef>(), count};
}

}  // namespace yoke::detail
