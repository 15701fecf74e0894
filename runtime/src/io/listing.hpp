#pragma once

// Turns paths into files, on the host that has them.

#include <string>
#include <vector>

#include "io/files.hpp"
#include "io/local_file.hpp"

namespace yoke::detail {

struct ListingRules {
  Content content{};
  /// Refuses a folder, and a pattern with several matches.
  bool single_file = false;
  /// As in Unpacking.
  std::string encoding{};
  /// Leaves no shard packed, and keeps empty markers. A resumed run must find the same positions
  /// and file numbers as the run that saved its checkpoint.
  bool as_in_old_checkpoint = false;

  void fields(auto& archive) { archive(content, single_file, encoding, as_in_old_checkpoint); }
};

struct ListedFile {
  /// Complete but for its route and its holder.
  FileEntry entry;
  LocalFilePtr file;
};

/// Whether something has this very name, if only a broken link.
bool exists_literally(const std::string& path);

/// Unpacks and spools what needs it, but for shards. Throws InputError, or Error where it cannot
/// spool.
std::vector<ListedFile> list_here(const std::vector<std::string>& paths, const ListingRules& rules,
                                  const std::string& spill_folder);

}  // namespace yoke::detail
