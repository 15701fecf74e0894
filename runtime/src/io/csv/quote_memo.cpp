#include "io/csv/quote_memo.hpp"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <string>

namespace yoke::detail::csv {
namespace {

/// Runs the Scanner backwards. Only a run of quotes can change its state, and only an odd one. At
/// what looks like the start of a cell, that swaps inside and outside. Anywhere else it closes a
/// cell or is plain text, so what follows is outside whatever came before.
class LookBack {
 public:
  LookBack(Syntax syntax, std::uint64_t offset) : syntax_(syntax), last_swap_(offset) {}

  /// Takes the bytes before those taken so far. True once earlier ones cannot matter.
  bool take(std::string_view bytes, std::uint64_t offset) {
    for (std::size_t at = bytes.size(); at-- > 0;) {
      const char byte = bytes[at];
      if (byte == '"' && !is_padded_) {
        is_odd_ = !is_odd_;
      } else if (!is_odd_) {
        const void* quote = ::memrchr(bytes.data(), '"', at);
        if (quote == nullptr) break;
        at = static_cast<std::size_t>(static_cast<const char*>(quote) - bytes.data()) + 1;
      } else if (syntax_.ends_cell(byte)) {
        is_swapped_ = !is_swapped_;
        last_swap_ = offset + at;
        is_odd_ = is_padded_ = false;
      } else if (byte == ' ') {
        is_padded_ = true;
      } else {
        return true;
      }
    }
    return false;
  }

  /// Whether what precedes a run of quotes is still to be seen.
  bool is_pending() const { return is_odd_; }
  bool is_swapped() const { return is_swapped_; }
  std::uint64_t last_swap() const { return last_swap_; }

 private:
  Syntax syntax_;
  std::uint64_t last_swap_;
  bool is_odd_ = false;
  bool is_padded_ = false;
  bool is_swapped_ = false;
};

}  // namespace

std::optional<bool> QuoteMemo::is_inside(const FileText& file, const Table& table,
                                         std::uint64_t most_row_bytes, std::uint64_t offset,
                                         std::uint64_t most_bytes) {
  if (!table.syntax.quotes) return false;
  LookBack look(table.syntax, offset);
  std::string window;
  for (std::uint64_t at = offset, bytes_read = 0;; bytes_read += window.size()) {
    const std::uint64_t row_start = std::max(table.start, row_start_up_to(at));
    if (!look.is_pending()) at = start_of_no_quotes(at);
    if (at <= row_start) return look.is_swapped() != look.is_pending();
    // No quoted cell is that long.
    if (look.last_swap() - at > most_row_bytes) return look.is_swapped();
    if (bytes_read >= most_bytes) return std::nullopt;

    const std::uint64_t step = std::clamp<std::uint64_t>(4 * bytes_read, 512, 64 << 10);
    window.resize(std::min({step, at - row_start, most_row_bytes}));
    at -= window.size();
    file.read(at, window.data(), window.size());
    if (look.take(window, at)) return look.is_swapped();
    if (window.find('"') == std::string::npos) note_no_quotes(at, at + window.size());
  }
}

void QuoteMemo::note_no_quotes(std::uint64_t begin, std::uint64_t end) {
  const std::lock_guard lock(mutex_);
  auto met = no_quotes_.lower_bound(begin);
  for (; met != no_quotes_.end() && met->second <= end; met = no_quotes_.erase(met)) {
    begin = std::min(begin, met->second);
    end = std::max(end, met->first);
  }
  no_quotes_.emplace(end, begin);
}

void QuoteMemo::note_row_start(std::uint64_t offset) {
  // Bounds the memory of a file that is read again and again at other splits.
  constexpr std::uint64_t least_gap = 32 << 10;
  if (offset - row_start_up_to(offset) < least_gap) return;
  const std::lock_guard lock(mutex_);
  row_starts_.insert(offset);
}

std::uint64_t QuoteMemo::start_of_no_quotes(std::uint64_t end) const {
  const std::lock_guard lock(mutex_);
  const auto stretch = no_quotes_.lower_bound(end);
  return stretch == no_quotes_.end() ? end : std::min(stretch->second, end);
}

std::uint64_t QuoteMemo::row_start_up_to(std::uint64_t offset) const {
  const std::lock_guard lock(mutex_);
  const auto after = row_starts_.upper_bound(offset);
  return after == row_starts_.begin() ? 0 : *std::prev(after);
}

}  // namespace yoke::detail::csv
