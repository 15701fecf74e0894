#include <algorithm>

#include <yoke/api/tables.hpp>

#include "io/text_shards.hpp"
#include "io/unpack/file_kinds.hpp"

namespace yoke {

TableKind table_kind(const Paths& paths) {
  using namespace detail;
  for (const FileEntry& file : list_files(paths, Content::text_or_parquet)) {
    const FileEntry text = start_of_text(file, "", telling_bytes);
    std::string start(std::min<std::uint64_t>(text.bytes, telling_bytes), '\0');
    OpenFile(text).read(0, start.data(), start.size());
    if (starts_like_parquet(start)) return TableKind::parquet;
    const std::size_t first = start.find_first_not_of(" \t\r\n" + std::string(utf8_mark));
    if (first == std::string::npos) continue;
    // A cell of CSV may start with a brace too, as a GUID does.
    const std::size_t second = start.find_first_not_of(" \t\r\n", first + 1);
    const char next = second != std::string::npos ? start[second] : '\0';
    const bool is_json = (start[first] == '{' && (next == '"' || next == '}')) ||
                         (start[first] == '[' && next == '{');
    return is_json ? TableKind::jsonl : TableKind::csv;
  }
  return TableKind::csv;
}

}  // namespace yoke
