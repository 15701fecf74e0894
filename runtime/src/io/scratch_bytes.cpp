#include "io/scratch_bytes.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>

#include <unistd.h>

#include "data/buffer_pool.hpp"

namespace yoke::detail {
namespace {

/// With its slack, a page fills one of the pool's sizes.
constexpr std::uint64_t page_bytes = (std::uint64_t{1} << 20) - Buffer::slack_bytes;
constexpr std::uint64_t most_memory_bytes = 128 * page_bytes;

}  // namespace

void ScratchBytes::append(std::string_view bytes) {
  while (!bytes.empty() && size_ < most_memory_bytes) {
    if (size_ % page_bytes == 0) pages_.emplace_back(message_memory()).reserve(page_bytes);
    const std::size_t count = std::min(bytes.size(), page_bytes - size_ % page_bytes);
    pages_.back().append(bytes.data(), count);
    bytes.remove_prefix(count);
    size_ += count;
  }
  if (bytes.empty()) return;
  if (!rest_) rest_.emplace(spill_folder_);
  rest_->write(size_ - most_memory_bytes, bytes.data(), bytes.size());
  size_ += bytes.size();
}

void ScratchBytes::read(std::uint64_t offset, void* to, std::size_t bytes) const {
  auto* next = static_cast<std::byte*>(to);
  for (const std::uint64_t end = offset + bytes; offset < end;) {
    std::uint64_t count = end - offset;
    if (offset < most_memory_bytes) {
      count = std::min(count, page_bytes - offset % page_bytes);
      std::memcpy(next, pages_[offset / page_bytes].data() + offset % page_bytes, count);
    } else {
      const UnnamedFile& rest = rest_.value();
      const ssize_t got =
          ::pread(rest.descriptor(), next, count, static_cast<off_t>(offset - most_memory_bytes));
      if (got == 0 || (got < 0 && errno != EINTR)) rest.fail(got == 0 ? EIO : errno);
      count = static_cast<std::uint64_t>(std::max<ssize_t>(got, 0));
    }
    offset += count;
    next += count;
  }
}

}  // namespace yoke::detail
