#pragma once

// Lines as `lines` sees them, where a lone CR in a file with LFs is data.

#include <cstdint>
#include <string_view>
#include <vector>

#include "io/files.hpp"

namespace yoke::detail {

/// CR for a file that has one and no LF, or else LF. Reads the file up to its first LF.
char line_end_of(const FileEntry& entry);

std::uint64_t count_byte(std::string_view text, char byte);

/// 3 or 0.
std::uint64_t byte_order_mark_bytes(const OpenFile& file);

/// The first byte near the start of a file that is neither white space nor part of a mark, or 0.
char first_character_of(const FileEntry& text);

/// The words or lines of unpacked files, as unsplit text.
SourcePtr text_files(std::vector<FileEntry> files, Layout layout);
/// From the state that such a source has described.
SourcePtr restore_lines(std::string_view state);

/// What the sources of words and lines share. A position is a byte of all the files joined.
struct JoinedTextFiles {
  static constexpr bool counts_bytes = true;

  std::vector<FileEntry> entries;
  std::vector<std::uint64_t> ends{};

  std::uint64_t size() const { return ends.empty() ? 0 : ends.back(); }
  std::vector<std::string> files() const { return names_of(entries); }
  void add_listed_files(ListedFiles& to) const { to.add(entries); }
  /// As lines_at() for any files, counting only each file's line_end_of().
  std::vector<std::uint64_t> lines_at(const std::vector<Position>& positions) const;
};

}  // namespace yoke::detail
