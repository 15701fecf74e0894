#pragma once

// What every source that reads files stands on. docs/reference/files.md has the rules.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <yoke/api/file_sources.hpp>
#include <yoke/comm/transport.hpp>

#include "base/archive.hpp"
#include "io/local_file.hpp"
#include "io/unpack/codec.hpp"

namespace yoke::detail {

/// Where a listed file is, in terms that mean the same to every rank.
struct FilePlace {
  /// The rank that listed it.
  Rank holder{};
  FileId id{};
  /// Absolute, since other ranks may have other working folders. Empty for a spool.
  std::string path;
  FileStamp stamp;
  /// As with host:/path or /dev/fd/N: what another rank finds at that path is no copy of it.
  bool is_private = false;

  void fields(auto& archive) { archive(holder, id, path, stamp, is_private); }
};

class FileRoute;
class Hosts;
class ScratchBytes;
/// One that has yet to be connected.
std::shared_ptr<FileRoute> make_route();

/// A file as it was listed. Copies share its spool, if it has one.
struct FileEntry {
  /// As the user gave it.
  std::string name;
  /// As OpenFile delivers it: unpacked, and for text in UTF-8, unless it has a `codec`.
  std::uint64_t bytes = 0;
  /// Set for a shard, which is left packed until a rank reads it.
  std::optional<Codec> codec{};
  /// Listing it happened to show an LF.
  bool has_early_lf = false;
  FilePlace place;
  std::shared_ptr<FileRoute> route{};
  /// In place of `place` and `route`, for a shard that this rank has unpacked.
  std::shared_ptr<const ScratchBytes> unpacked{};

  template <class Direction>
  void fields(Archive<Direction>& archive) {
    archive(name, bytes, codec, has_early_lf, place);
    if constexpr (Direction::reads) route = make_route();
  }
};

/// The files of a source.
struct ListedFiles {
  std::vector<FileEntry> files;
  /// Options that bear on the items, and that a few of those might not give away.
  std::string options;

  static ListedFiles of(const SourceCore& source);
  void add(const std::vector<FileEntry>& more) {
    files.insert(files.end(), more.begin(), more.end());
  }
  /// For a source that was just restored on the rank of `hosts`, before it is read.
  void connect(const std::shared_ptr<Hosts>& hosts) const;
};

/// What a source takes its files to hold.
enum class Content : std::uint8_t {
  /// They are unpacked only if their name ends in the extension of a codec.
  bytes,
  /// Bytes with a magic of their own, which are unpacked only if they are compressed.
  marked_bytes,
  /// It is unpacked whatever its name, and comes as UTF-8, perhaps with a byte-order mark. Shards
  /// are left packed, so it must be read through text_source().
  text,
  /// As text, but a Parquet file is left as it is.
  text_or_parquet,
};

/// Throws InputError for a path that cannot be read, and Error where it cannot spool. What it
/// unpacks stays until adopt(), so that a look at a header does not cost a second unpacking.
/// `encoding` is as in Unpacking.
std::vector<FileEntry> list_files(const Paths& paths, Content content,
                                  const std::string& encoding = "");
/// As list_files() of bytes, for a path that must stand for one file.
FileEntry find_file(const std::string& name);

/// Leaves the spools of `files` to their entries alone. For whoever makes a dataset of them.
void adopt(const std::vector<FileEntry>& files);

std::vector<std::string> names_of(const std::vector<FileEntry>& files);

/// The line of each position in its file, from 1. LF, CRLF and a lone CR each end one.
std::vector<std::uint64_t> lines_at(const std::vector<FileEntry>& files,
                                    const std::vector<Position>& positions);

/// Throws InputError where the file cannot be read, has changed, or differs from the one listed.
/// It may wait for another rank, so the loop's thread must not use it.
class OpenFile {
 public:
  explicit OpenFile(const FileEntry& entry);

  std::uint64_t size() const { return entry_.bytes; }
  void read(std::uint64_t offset, void* to, std::size_t bytes) const;

  /// Says that the next reads lie in or just after [begin, end), so that a shipped file can serve
  /// them with one round trip.
  void expect(std::uint64_t begin, std::uint64_t end) const;

 private:
  void fetch(std::uint64_t begin, std::uint64_t end) const;

  const FileEntry& entry_;
  /// None if the file is shipped, or is a shard that this rank has unpacked.
  std::optional<LocalReader> local_;

  mutable std::mutex mutex_;
  mutable Buffer fetched_;
  mutable std::uint64_t fetched_offset_ = 0;
};

}  // namespace yoke::detail
