#pragma once

// What one rank asks of another's files. Each call blocks, and throws what the other rank threw.

#include <cstdint>
#include <string>
#include <vector>

#include "io/hosts.hpp"
#include "io/listing.hpp"

namespace yoke::detail {

struct RemoteListing {
  /// The holder keeps the files until ask_to_forget() names this, or the run ends.
  ListingId id{};
  std::vector<FileEntry> entries;

  void fields(auto& archive) { archive(id, entries); }
};

RemoteListing ask_to_list(Hosts& hosts, Rank holder, const std::string& path,
                          const ListingRules& rules);
void ask_to_forget(Hosts& hosts, Rank holder, ListingId listing);

inline constexpr std::uint64_t most_shipped_bytes = 8 << 20;
Buffer ask_for_bytes(Hosts& hosts, const FilePlace& place, std::uint64_t offset,
                     std::uint64_t bytes);

/// Copies of a file are compared in chunks of this size.
inline constexpr std::uint64_t compared_chunk_bytes = 64 << 20;

struct ChunkHash {
  std::uint64_t low = 0;
  std::uint64_t high = 0;

  bool operator==(const ChunkHash&) const = default;
};

/// Reads a chunk only once for each state of a file.
ChunkHash hash_chunk(const LocalFile& file, std::uint64_t chunk);

struct HolderHash {
  ChunkHash hash;
  std::string host;

  void fields(auto& archive) { archive(hash, host); }
};

HolderHash ask_for_hash(Hosts& hosts, const FilePlace& place, std::uint64_t chunk);

}  // namespace yoke::detail
