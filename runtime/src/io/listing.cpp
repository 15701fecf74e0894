#include "io/listing.hpp"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <functional>
#include <system_error>

#include <fmt/core.h>
#include <glob.h>

#include "base/thread_team.hpp"
#include "io/folder_walk.hpp"
#include "io/spool.hpp"
#include "io/unpack/file_kinds.hpp"

namespace yoke::detail {
namespace {

namespace fs = std::filesystem;

struct Found {
  std::string name;
  bool is_stream = false;
};

std::vector<std::string> matches_of(const std::string& path) {
  if (path.find_first_of("*?[") == std::string::npos || exists_literally(path)) return {path};
  const auto stops = [](const char*, int error) -> int {
    return error != ENOENT && error != ENOTDIR;
  };
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> freed(&found, ::globfree);
  const int status = ::glob(path.c_str(), GLOB_NOSORT, stops, &found);
  if (status == GLOB_NOMATCH) cannot_read(path, "no file has that name or matches that pattern");
  if (status != 0) cannot_read(path, "a folder that it leads through cannot be read");
  std::vector<std::string> names(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  std::ranges::sort(names);
  return names;
}

void find(const std::string& path, const ListingRules& rules, std::vector<Found>& found) {
  if (const std::size_t zero = path.find('\0'); zero != std::string::npos)
    cannot_read(path.substr(0, zero), "its name holds a zero byte");
  if (names_a_descriptor(path)) {
    std::error_code left_to_spooling;
    return found.push_back({path, path == "-" || !fs::is_regular_file(path, left_to_spooling)});
  }
  const std::vector<std::string> matches = matches_of(path);
  if (rules.single_file && matches.size() > 1) {
    cannot_read(path, fmt::format("it has {} matches, and one file is needed", matches.size()));
  }
  FolderFilter filter(rules.as_in_old_checkpoint);
  // As ".*.log" and "_part*" do.
  const bool names_markers = fs::path(path).filename().string().find_first_of("._") == 0;
  for (const std::string& name : matches) {
    if (name != path && !(names_markers ? filter.admits_own(name) : filter.admits(name))) continue;
    struct stat status{};
    if (::stat(name.c_str(), &status) != 0) cannot_read(name, last_error());
    if (!S_ISDIR(status.st_mode)) {
      found.push_back({name, !S_ISREG(status.st_mode)});
      continue;
    }
    if (rules.single_file) cannot_read(name, "it is a folder, and a file is needed");
    for (std::string& below : files_below(name, filter)) found.push_back({std::move(below)});
  }
  if (rules.single_file && found.empty()) cannot_read(path, "it matches no file of data");
  filter.print_notice(path);
}

std::string start_of(const LocalFile& file) {
  std::string start(std::min<std::uint64_t>(file.bytes, telling_bytes), '\0');
  LocalReader(file).read(0, start.data(), start.size());
  return start;
}

/// An open file, and what must be done to it.
struct Opened {
  LocalFilePtr file;
  Unpacking unpacking;
  bool needs_unpacking = false;
  bool has_early_lf = false;

  /// One core unpacks a shard, while its rank may have nothing else to do. A larger file is worth
  /// unpacking only once for all ranks.
  bool could_be_shard() const {
    constexpr std::uint64_t most_shard_bytes = std::uint64_t{1} << 30;
    return unpacking.is_text && unpacking.codec && !file->spool && file->bytes > 0 &&
           file->bytes <= most_shard_bytes;
  }
};

Opened look_at(const std::string& name, LocalFilePtr file, const ListingRules& rules) {
  const bool is_plain = rules.content == Content::bytes && !codec_by_name(name, "");
  const std::string start = is_plain ? "" : start_of(*file);
  Content content = rules.content;
  if (content == Content::text_or_parquet)
    content = starts_like_parquet(start) ? Content::marked_bytes : Content::text;
  Unpacking unpacking{.is_text = content == Content::text, .encoding = rules.encoding};
  if (content != Content::marked_bytes) unpacking.codec = codec_by_name(name, start);
  if (!unpacking.codec) unpacking.codec = codec_of(start);
  const bool needs_unpacking = unpacking.changes(name, start);
  return {std::move(file), std::move(unpacking), needs_unpacking,
          !needs_unpacking && start.find('\n') != std::string::npos};
}

ListedFile listed_as(const std::string& name, const Opened& opened, bool is_shard,
                     Spooler& spooler) {
  const bool spools = opened.needs_unpacking && !is_shard;
  const LocalFilePtr file =
      spools ? spool_unpacked(opened.file, name, opened.unpacking, spooler) : opened.file;
  return {{.name = name,
           .bytes = file->bytes,
           .codec = is_shard ? opened.unpacking.codec : std::nullopt,
           .has_early_lf = opened.has_early_lf,
           .place = {.id = file->id,
                     .path = file->spool ? "" : file->path,
                     .stamp = file->stamp,
                     .is_private = names_a_descriptor(name)}},
          file};
}

}  // namespace

bool exists_literally(const std::string& path) {
  struct stat status{};
  return ::lstat(path.c_str(), &status) == 0;
}

std::vector<ListedFile> list_here(const std::vector<std::string>& paths, const ListingRules& rules,
                                  const std::string& spill_folder) {
  std::vector<Found> found;
  for (const std::string& path : paths) find(path, rules, found);
  // In order, as one program may be feeding one pipe after another.
  std::vector<Opened> opened(found.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (found[i].is_stream) opened[i].file = spool_stream(found[i].name, spill_folder);
  }
  ThreadTeam team;
  const auto for_each_file = [&](const std::function<void(std::size_t, Spooler&)>& visit) {
    team.run(std::ssize(found), [&](std::int64_t begin, std::int64_t end) {
      for (Spooler spooler(spill_folder); begin < end; ++begin)
        visit(static_cast<std::size_t>(begin), spooler);
    });
  };
  for_each_file([&](std::size_t i, Spooler& spooler) {
    const auto& [name, is_stream] = found[i];
    opened[i] = look_at(name, is_stream ? opened[i].file : open_regular(name, spooler), rules);
  });
  // Every rank would have to unpack a lone file.
  const bool has_shards =
      !rules.as_in_old_checkpoint && std::ranges::count_if(opened, &Opened::could_be_shard) > 1;
  std::vector<ListedFile> listed(found.size());
  for_each_file([&](std::size_t i, Spooler& spooler) {
    listed[i] =
        listed_as(found[i].name, opened[i], has_shards && opened[i].could_be_shard(), spooler);
  });
  return listed;
}

}  // namespace yoke::detail
