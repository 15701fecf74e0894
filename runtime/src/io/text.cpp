#include <algorithm>
#include <array>
#include <string_view>

#include <fmt/core.h>

#include <yoke/api/error.hpp>

#include "base/archive.hpp"
#include "data/blocks.hpp"
#include "data/text_split.hpp"
#include "io/line_ends.hpp"
#include "io/text_shards.hpp"

namespace yoke {
namespace detail {
namespace {

/// Offsets in a batch have 32 bits, and rows 31.
constexpr std::uint64_t most_batch_bytes = (std::uint64_t{1} << 31) - 1;

/// Words or lines. An item belongs to the range that holds its first byte.
struct TextFiles : JoinedTextFiles {
  using Item = Text;

  Layout layout{};
  /// For each file. Devices know only LF, so a CR here becomes one as the file is read.
  std::string line_ends;

  std::string describe() const { return to_state(*this); }
  static TextFiles restore(std::string_view state) { return from_state<TextFiles>(state); }
  void fields(auto& archive) { archive(layout, entries, ends, line_ends); }

  void read(std::uint64_t begin, std::uint64_t end, ItemWriter<Text>& out) const {
    Column& column = untyped(out).column(0);
    column.layout = layout;
    for_each_overlap(ends, {begin, end}, [&](std::size_t index, ItemRange wanted) {
      const OpenFile file(entries[index]);
      // With the byte before the first, and the file's mark if that is near.
      file.expect(wanted.begin - std::min<std::uint64_t>(wanted.begin, 3), wanted.end);
      const ItemRange bytes = whole_items(file, line_ends[index], wanted);
      if (bytes.empty()) return;
      if (column.data.size() + bytes.size() >= most_batch_bytes) {
        throw InputError(fmt::format("'{}' has a {} of 2 GiB or more after byte {}",
                                     entries[index].name, layout == Layout::words ? "word" : "line",
                                     bytes.begin));
      }
      out.locate(
          {ends[index] - file.size() + bytes.begin, static_cast<std::uint32_t>(index), bytes.begin},
          1);
      std::byte* text = column.data.extend(bytes.size());
      file.read(bytes.begin, text, bytes.size());
      if (line_ends[index] == '\r')
        std::replace(text, text + bytes.size(), std::byte{'\r'}, std::byte{'\n'});
      if (text[bytes.size() - 1] != std::byte{'\n'}) column.data.append("\n", 1);
    });
  }

  /// The bytes of the items that start in `wanted`.
  ItemRange whole_items(const OpenFile& file, char line_end, ItemRange wanted) const {
    const std::uint64_t text_start = wanted.begin <= 3 ? byte_order_mark_bytes(file) : 0;
    const std::uint64_t begin = wanted.begin <= text_start
                                    ? text_start
                                    : next_start(file, line_end, wanted.begin, wanted.end);
    if (begin >= wanted.end) return {};
    return {begin, next_start(file, line_end, wanted.end, file.size())};
  }

  /// The first offset in [from, limit) that follows a delimiter, or else `limit`.
  std::uint64_t next_start(const OpenFile& file, char line_end, std::uint64_t from,
                           std::uint64_t limit) const {
    std::array<unsigned char, 16384> window;
    for (std::size_t step = 256; from < limit; step = window.size()) {
      const std::size_t bytes = std::min<std::uint64_t>(step, limit - from);
      file.read(from - 1, window.data(), bytes);
      for (std::size_t i = 0; i < bytes; ++i) {
        if (layout == Layout::words ? is_white_space(window[i])
                                    : window[i] == static_cast<unsigned char>(line_end))
          return from + i;
      }
      from += bytes;
    }
    return limit;
  }
};

struct TextFilesReader {
  Layout layout{};

  static std::uint32_t columns() { return 1; }
  static std::string identity() { return ""; }
  SourcePtr open(std::vector<FileEntry> files) const {
    return text_files(std::move(files), layout);
  }
};

}  // namespace

SourcePtr text_files(std::vector<FileEntry> files, Layout layout) {
  TextFiles source{{std::move(files)}, layout, {}};
  for (const FileEntry& entry : source.entries) {
    source.ends.push_back(source.size() + entry.bytes);
    source.line_ends += layout == Layout::lines ? line_end_of(entry) : '\n';
  }
  return untyped(dataset(std::move(source)));
}

SourcePtr restore_lines(std::string_view state) {
  return untyped(dataset(TextFiles::restore(state)));
}

}  // namespace detail

Dataset<Text> words(const Paths& paths) {
  return Dataset<Text>(text_source(list_files(paths, detail::Content::text),
                                   detail::TextFilesReader{detail::Layout::words}));
}

Dataset<Text> lines(const Paths& paths) {
  return Dataset<Text>(text_source(list_files(paths, detail::Content::text),
                                   detail::TextFilesReader{detail::Layout::lines}));
}

}  // namespace yoke
