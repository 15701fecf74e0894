#include "io/file_route.hpp"

#include <algorithm>
#include <cstring>
#include <future>

#include <fmt/core.h>

#include <yoke/api/error.hpp>

#include "io/file_requests.hpp"
#include "io/scratch_bytes.hpp"

namespace yoke::detail {
namespace {

/// A shorter read of a shipped file brings this much, as the next one often follows on.
constexpr std::uint64_t least_shipped_bytes = 4096;

[[noreturn]] void differs(const FilePlace& place, const std::string& holder, std::string_view how) {
  throw InputError(fmt::format(
      "'{0}' differs between {1} and {2}: {3}; make the copies equal, or name one as '{2}:{0}'",
      place.path, this_host(), holder, how));
}

}  // namespace

std::shared_ptr<FileRoute> make_route() { return std::make_shared<FileRoute>(nullptr, nullptr); }

void FileRoute::connect(const std::shared_ptr<Hosts>& hosts, const FilePlace& place) {
  chosen_ = hosts->rank() == place.holder;
  if (chosen_) {
    local_ = find_offered(place.id);
  } else {
    hosts_ = hosts;
  }
}

const LocalFile* FileRoute::local_file(const FilePlace& place) {
  if (!chosen_) {
    const std::lock_guard lock(choosing_);
    if (!chosen_) choose(place);
    chosen_ = true;
  }
  return local_.get();
}

void FileRoute::choose(const FilePlace& place) {
  std::optional<LocalFile> here = place.path.empty() ? std::nullopt : LocalFile::at(place.path);
  if (!here) return;
  if (here->stamp != place.stamp) {
    if (place.is_private) return;
    if (here->bytes != place.stamp.bytes) {
      // Where the holder's own file has changed, the holder says so here.
      const std::string holder = ask_for_hash(hosts(), place, 0).host;
      differs(place, holder, fmt::format("it has {} and {} bytes", here->bytes, place.stamp.bytes));
    }
    chunks_ = std::vector<Chunk>(here->bytes / compared_chunk_bytes + 1);
  }
  local_ = std::make_shared<const LocalFile>(std::move(*here));
}

void FileRoute::check_copy(const FilePlace& place, std::uint64_t offset, std::uint64_t bytes) {
  if (chunks_.empty()) return;
  for (std::uint64_t i = offset / compared_chunk_bytes; i * compared_chunk_bytes < offset + bytes;
       ++i) {
    Chunk& chunk = chunks_.at(i);
    if (chunk.is_equal) continue;
    const std::lock_guard lock(chunk.mutex);
    if (!chunk.is_equal) compare(place, i);
    chunk.is_equal = true;
  }
}

void FileRoute::compare(const FilePlace& place, std::uint64_t chunk) const {
  const bool worth_a_thread = local_->bytes > (1 << 20);
  auto asked = std::async(worth_a_thread ? std::launch::async : std::launch::deferred,
                          [&] { return ask_for_hash(hosts(), place, chunk); });
  const ChunkHash own = hash_chunk(*local_, chunk);
  const HolderHash theirs = asked.get();
  if (own == theirs.hash) return;
  const std::uint64_t begin = chunk * compared_chunk_bytes;
  differs(place, theirs.host,
          fmt::format("the size is the same, but not bytes {} to {}", begin,
                      std::min(local_->bytes, begin + compared_chunk_bytes)));
}

Hosts& FileRoute::hosts() const {
  if (!hosts_) throw Error("a file was read after its dataset had been dropped");
  return *hosts_;
}

OpenFile::OpenFile(const FileEntry& entry) : entry_(entry) {
  if (entry.unpacked) return;
  if (const LocalFile* file = entry.route->local_file(entry.place)) local_.emplace(*file);
}

void OpenFile::read(std::uint64_t offset, void* to, std::size_t bytes) const {
  if (local_) {
    local_->read(offset, to, bytes);
    return entry_.route->check_copy(entry_.place, offset, bytes);
  }
  if (offset > size() || bytes > size() - offset)
    cannot_read(entry_.name, "a read went past its end");
  if (entry_.unpacked) return entry_.unpacked->read(offset, to, bytes);
  const std::lock_guard lock(mutex_);
  for (std::uint64_t at = offset, end = offset + bytes; at < end;) {
    if (at < fetched_offset_ || at >= fetched_offset_ + fetched_.size()) {
      fetch(at, std::max(end, at + least_shipped_bytes));
    }
    const std::uint64_t count = std::min(end, fetched_offset_ + fetched_.size()) - at;
    std::memcpy(static_cast<char*>(to) + (at - offset), fetched_.data() + (at - fetched_offset_),
                count);
    at += count;
  }
}

void OpenFile::expect(std::uint64_t begin, std::uint64_t end) const {
  if (local_ || entry_.unpacked || begin >= size()) return;
  const std::lock_guard lock(mutex_);
  fetch(begin, end + least_shipped_bytes);
}

void OpenFile::fetch(std::uint64_t begin, std::uint64_t end) const {
  const std::uint64_t bytes = std::min(std::min(end, size()) - begin, most_shipped_bytes);
  fetched_ = ask_for_bytes(entry_.route->hosts(), entry_.place, begin, bytes);
  fetched_offset_ = begin;
}

}  // namespace yoke::detail
