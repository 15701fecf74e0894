#include "io/csv/file_text.hpp"

#include <string_view>

namespace yoke::detail::csv {

void FileText::read(std::uint64_t offset, char* to, std::size_t bytes) const {
  file_.read(offset, to, bytes);
  if (escape_ == '"') return;
  const std::string_view text(to, bytes);
  std::size_t at = text.find(escape_);
  if (at == 0) {
    // After an odd run of escapes, this one is itself escaped.
    std::uint64_t run_start = offset;
    while (run_start > 0 && byte_at(run_start - 1) == escape_) --run_start;
    at = text.find(escape_, (offset - run_start) % 2);
  }
  for (; at != std::string_view::npos; at = text.find(escape_, at + 2)) {
    if ((at + 1 < bytes ? to[at + 1] : byte_at(offset + bytes)) == '"') to[at] = '"';
  }
}

char FileText::byte_at(std::uint64_t offset) const {
  char byte = 0;
  if (offset < size()) file_.read(offset, &byte, 1);
  return byte;
}

}  // namespace yoke::detail::csv
