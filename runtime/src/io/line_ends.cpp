#include "io/line_ends.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <string>

#include "base/encoding.hpp"

namespace yoke::detail {
namespace {

constexpr std::uint64_t scan_bytes = 256 << 10;

/// Counts a file's line ends, from its start onward.
class LineCounter {
 public:
  /// With no `line_end`, LF, CRLF and a lone CR each count.
  LineCounter(const FileEntry& entry, std::optional<char> line_end)
      : file_(entry), line_end_(line_end) {}

  /// Offsets must not fall from one call to the next.
  std::uint64_t line_at(std::uint64_t offset) {
    for (offset = std::min(offset, file_.size()); counted_ < offset;) {
      if (counted_ == piece_end_) read_piece();
      const std::uint64_t stop = std::min(offset, piece_end_);
      line_ += ends_in(std::string_view(piece_).substr(counted_ - piece_begin_, stop - counted_));
      counted_ = stop;
    }
    return line_;
  }

 private:
  /// With the byte after it, which tells a CRLF from a lone CR.
  void read_piece() {
    piece_begin_ = piece_end_;
    piece_end_ = std::min(file_.size(), piece_begin_ + scan_bytes);
    piece_.resize(std::min(file_.size(), piece_end_ + 1) - piece_begin_);
    file_.read(piece_begin_, piece_.data(), piece_.size());
  }

  std::uint64_t ends_in(std::string_view text) const {
    if (line_end_) return count_byte(text, *line_end_);
    std::uint64_t ends = count_byte(text, '\n');
    const auto start = static_cast<std::size_t>(text.data() - piece_.data());
    for (std::size_t cr = text.find('\r'); cr != std::string_view::npos;
         cr = text.find('\r', cr + 1)) {
      if (piece_[start + cr + 1] != '\n') ++ends;
    }
    return ends;
  }

  OpenFile file_;
  std::optional<char> line_end_;
  std::string piece_;
  std::uint64_t piece_begin_ = 0;
  std::uint64_t piece_end_ = 0;
  std::uint64_t counted_ = 0;
  std::uint64_t line_ = 1;
};

std::vector<std::uint64_t> count_lines(const std::vector<FileEntry>& files,
                                       const std::vector<Position>& positions, bool any_line_end) {
  std::map<std::uint32_t, std::multimap<std::uint64_t, std::size_t>> by_file_and_offset;
  for (std::size_t i = 0; i < positions.size(); ++i) {
    by_file_and_offset[positions[i].file].emplace(positions[i].offset, i);
  }
  std::vector<std::uint64_t> lines(positions.size());
  for (const auto& [file, by_offset] : by_file_and_offset) {
    const FileEntry& entry = files.at(file);
    LineCounter counter(entry, any_line_end ? std::nullopt : std::optional(line_end_of(entry)));
    for (const auto& [offset, i] : by_offset) lines[i] = counter.line_at(offset);
  }
  return lines;
}

}  // namespace

char line_end_of(const FileEntry& entry) {
  if (entry.has_early_lf) return '\n';
  const OpenFile file(entry);
  bool has_cr = false;
  std::string piece;
  for (std::uint64_t at = 0; at < file.size(); at += piece.size()) {
    piece.resize(std::min(scan_bytes, file.size() - at));
    file.read(at, piece.data(), piece.size());
    if (piece.find('\n') != std::string::npos) return '\n';
    has_cr = has_cr || piece.find('\r') != std::string::npos;
  }
  return has_cr ? '\r' : '\n';
}

std::vector<std::uint64_t> lines_at(const std::vector<FileEntry>& files,
                                    const std::vector<Position>& positions) {
  return count_lines(files, positions, true);
}

std::vector<std::uint64_t> JoinedTextFiles::lines_at(const std::vector<Position>& positions) const {
  return count_lines(entries, positions, false);
}

std::uint64_t count_byte(std::string_view text, char byte) {
  // Sums of one byte each fill a vector register, where std::count widens every one to eight.
  constexpr std::size_t run = 224;
  std::uint64_t total = 0;
  for (; text.size() >= run; text.remove_prefix(run)) {
    std::uint8_t count = 0;
    for (std::size_t i = 0; i < run; ++i)
      count = static_cast<std::uint8_t>(count + (text[i] == byte));
    total += count;
  }
  return total + static_cast<std::uint64_t>(std::ranges::count(text, byte));
}

char first_character_of(const FileEntry& text) {
  const OpenFile file(text);
  std::string start(std::min<std::uint64_t>(file.size(), telling_bytes), '\0');
  file.read(0, start.data(), start.size());
  const std::size_t first = start.find_first_not_of(" \t\r\n", byte_order_mark_bytes(file));
  return first != std::string::npos ? start[first] : '\0';
}

std::uint64_t byte_order_mark_bytes(const OpenFile& file) {
  std::array<char, utf8_mark.size()> start{};
  if (file.size() >= start.size()) file.read(0, start.data(), start.size());
  return std::string_view(start.data(), start.size()) == utf8_mark ? utf8_mark.size() : 0;
}

}  // namespace yoke::detail
