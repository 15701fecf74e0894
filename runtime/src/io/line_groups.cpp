// Several lines to an item, and numbered lines. Both depend on all the lines before an item, so
// listing counts the lines once, and notes for each block of a file how many lie before it.

#include <algorithm>
#include <numeric>
#include <string_view>

#include <fmt/core.h>

#include <yoke/api/error.hpp>

#include "base/thread_team.hpp"
#include "data/blocks.hpp"
#include "data/text_split.hpp"
#include "io/line_ends.hpp"
#include "io/text_shards.hpp"

namespace yoke {
namespace detail {
namespace {

constexpr std::uint64_t least_block_bytes = 16 << 10;
/// Every rank is sent eight bytes for each.
constexpr std::uint64_t most_blocks = 1 << 19;
constexpr std::uint64_t blocks_counted_at_once = 16;
constexpr std::uint64_t most_item_bytes = (std::uint64_t{1} << 31) - 1;

/// A file's text from `begin` on, read further as lines are asked for.
class LineReader {
 public:
  LineReader(const FileEntry& entry, char line_end, std::uint64_t begin, std::uint64_t likely_end)
      : entry_(entry), file_(entry), line_end_(line_end), begin_(begin) {
    read_more(likely_end - begin + least_more_bytes);
  }

  /// Valid until end_of_line() is called.
  std::string_view text(std::uint64_t from, std::uint64_t to) const {
    return {text_.as<char>() + (from - begin_), to - from};
  }

  /// The offset of the first line end from `from` on, or else the file's size.
  std::uint64_t end_of_line(std::uint64_t from) {
    while (true) {
      const std::size_t found = text(from, end()).find(line_end_);
      if (found != std::string_view::npos) return from + found;
      from = end();
      if (from == file_.size()) return from;
      if (text_.size() >= most_item_bytes) {
        throw InputError(
            fmt::format("'{}' has an item of 2 GiB or more after byte {}", entry_.name, begin_));
      }
      more_bytes_ *= 2;
      read_more(std::min(more_bytes_, most_item_bytes - text_.size()));
    }
  }

 private:
  static constexpr std::uint64_t least_more_bytes = 4096;

  std::uint64_t end() const { return begin_ + text_.size(); }
  void read_more(std::uint64_t bytes) {
    const std::uint64_t offset = end();
    bytes = std::min(bytes, file_.size() - offset);
    file_.read(offset, text_.extend(bytes), bytes);
  }

  const FileEntry& entry_;
  OpenFile file_;
  char line_end_;
  std::uint64_t begin_;
  std::uint64_t more_bytes_ = least_more_bytes;
  Buffer text_;
};

struct GroupedFile {
  char line_end = '\n';
  /// Items start in here: after the byte-order mark and, for groups, before the last blank lines.
  ItemRange starts;
  /// By block.
  std::vector<std::uint64_t> lines_before;

  void fields(auto& archive) { archive(line_end, starts, lines_before); }
};

using NumberedLine = Tuple<std::uint64_t, Text>;

template <class TextOrNumberedLine>
struct LineGroups : JoinedTextFiles {
  using Item = TextOrNumberedLine;

  std::uint32_t item_lines = 0;
  std::uint64_t block_bytes = 0;
  std::vector<GroupedFile> grouped;

  std::string describe() const { return to_state(*this); }
  static LineGroups restore(std::string_view state) { return from_state<LineGroups>(state); }
  void fields(auto& archive) { archive(entries, grouped, ends, item_lines, block_bytes); }

  void read(std::uint64_t begin, std::uint64_t end, ItemWriter<Item>& out) const {
    for_each_overlap(ends, {begin, end}, [&](std::size_t index, ItemRange wanted) {
      const ItemRange starts = grouped[index].starts;
      wanted = {std::max(wanted.begin, starts.begin), std::min(wanted.end, starts.end)};
      if (wanted.begin < wanted.end) read_file(static_cast<std::uint32_t>(index), wanted, out);
    });
  }

  void read_file(std::uint32_t index, ItemRange wanted, ItemWriter<Item>& out) const {
    const FileEntry& entry = entries[index];
    const GroupedFile& file = grouped[index];
    const bool is_first = wanted.begin == file.starts.begin;
    const std::uint64_t block = is_first ? 0 : (wanted.begin - 1) / block_bytes;
    LineReader reader(entry, file.line_end, block * block_bytes, wanted.end);

    std::uint64_t at = wanted.begin;
    std::uint64_t lines_passed = 0;
    if (!is_first) {
      const std::string_view before = reader.text(block * block_bytes, --at);
      lines_passed = file.lines_before[block] + count_byte(before, file.line_end);
      do {
        const std::size_t found = reader.text(at, wanted.end).find(file.line_end);
        if (found == std::string_view::npos) return;
        at += found + 1;
      } while (++lines_passed % item_lines != 0);
    }

    std::string item;
    while (at < wanted.end) {
      const Position position{ends[index] - entry.bytes + at, index, at};
      item.clear();
      std::uint32_t lines = 0;
      for (; lines < item_lines && at < entry.bytes; ++lines) {
        const std::uint64_t line_end = reader.end_of_line(at);
        const std::string_view line = reader.text(at, line_end);
        if (lines > 0) item += '\n';
        item += line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0));
        at = line_end + 1;
      }
      if (lines < item_lines) {
        return out.reject(position, fmt::format("the file ends after {} of the {} lines of an item",
                                                lines, item_lines));
      }
      out.locate(position);
      if constexpr (std::is_same_v<Item, NumberedLine>) {
        out.push({++lines_passed, item});
      } else {
        out.push(item);
      }
    }
  }
};

/// The offset after the last byte that is not white space.
std::uint64_t end_of_content(const OpenFile& file) {
  std::string piece;
  for (std::uint64_t end = file.size(); end > 0;) {
    piece.resize(std::min<std::uint64_t>(end, 4096));
    file.read(end - piece.size(), piece.data(), piece.size());
    for (; !piece.empty(); piece.pop_back(), --end) {
      if (!is_white_space(static_cast<unsigned char>(piece.back()))) return end;
    }
  }
  return 0;
}

template <class Item>
void count_lines_by_block(LineGroups<Item>& source) {
  const std::uint64_t block_bytes = source.block_bytes;
  std::vector<std::pair<std::size_t, std::uint64_t>> stretches;
  for (std::size_t i = 0; i < source.entries.size(); ++i) {
    const std::uint64_t blocks = source.entries[i].bytes / block_bytes;
    source.grouped[i].lines_before.resize(blocks + 1);
    for (std::uint64_t first = 0; first < blocks; first += blocks_counted_at_once)
      stretches.emplace_back(i, first);
  }
  const auto count_line_ends = [&](std::size_t stretch, std::string& text) {
    const auto [index, first] = stretches[stretch];
    GroupedFile& file = source.grouped[index];
    const std::uint64_t blocks =
        std::min(blocks_counted_at_once, file.lines_before.size() - 1 - first);
    text.resize(blocks * block_bytes);
    OpenFile(source.entries[index]).read(first * block_bytes, text.data(), text.size());
    for (std::uint64_t i = 0; i < blocks; ++i) {
      const std::string_view block = std::string_view(text).substr(i * block_bytes, block_bytes);
      file.lines_before[first + i + 1] = count_byte(block, file.line_end);
    }
  };
  ThreadTeam().run(std::ssize(stretches), [&](std::int64_t begin, std::int64_t end) {
    for (std::string text; begin < end; ++begin)
      count_line_ends(static_cast<std::size_t>(begin), text);
  });
  for (GroupedFile& file : source.grouped)
    std::partial_sum(file.lines_before.begin(), file.lines_before.end(), file.lines_before.begin());
}

template <class Item>
struct LineGroupsReader {
  std::uint32_t item_lines = 0;

  static std::uint32_t columns() { return column_count<Item>; }
  std::string identity() const { return to_state(item_lines); }
  SourcePtr open(std::vector<FileEntry> files) const {
    LineGroups<Item> source{{std::move(files)}, item_lines, 0, {}};
    for (const FileEntry& entry : source.entries) {
      const OpenFile file(entry);
      const std::uint64_t end = item_lines > 1 ? end_of_content(file) : file.size();
      source.grouped.push_back({line_end_of(entry), {byte_order_mark_bytes(file), end}, {}});
      source.ends.push_back(source.size() + entry.bytes);
    }
    source.block_bytes = std::max(least_block_bytes, source.size() / most_blocks);
    count_lines_by_block(source);
    return untyped(dataset(std::move(source)));
  }
};

template <class Item>
Dataset<Item> line_groups(const Paths& paths, std::uint32_t item_lines) {
  return Dataset<Item>(
      text_source(list_files(paths, Content::text), LineGroupsReader<Item>{item_lines}));
}

}  // namespace
}  // namespace detail

Dataset<Text> lines(const Paths& paths, std::uint32_t lines_per_item) {
  if (lines_per_item == 0) throw InputError("lines() needs 1 or more lines to an item, not 0");
  return lines_per_item == 1 ? lines(paths) : detail::line_groups<Text>(paths, lines_per_item);
}

Dataset<Tuple<std::uint64_t, Text>> numbered_lines(const Paths& paths) {
  return detail::line_groups<detail::NumberedLine>(paths, 1);
}

}  // namespace yoke
