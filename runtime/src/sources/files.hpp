#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <yoke/api/file_sources.hpp>

namespace yoke::detail {

/// A file as the driver found it.
struct FileEntry {
  /// As the user gave it.
  std::string name;
  /// Absolute, since other ranks may have other working folders.
  std::string path;
  std::uint64_t bytes = 0;

  void fields(auto& archive) { archive(name, path, bytes); }
};

/// What a source takes its files to hold.
enum class Content : std::uint8_t { bytes, text };

/// Throws InputError for a path that is missing, unreadable, or neither a file nor a folder. Inside
/// a folder, links to files are followed and links to folders are not.
std::vector<FileEntry> list_files(const Paths& paths, Content content);

/// As list_files(), for a path that may not be a folder.
FileEntry find_file(const std::string& name);

std::vector<std::string> names_of(const std::vector<FileEntry>& files);

/// The line of each position in its file, from 1. LF, CRLF and a lone CR each end one.
std::vector<std::uint64_t> lines_at(const std::vector<FileEntry>& files,
                                    const std::vector<Position>& positions);

/// Throws InputError where the file cannot be read, or is not the size that the driver saw.
class OpenFile {
 public:
  explicit OpenFile(const FileEntry& entry);
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile();

  std::uint64_t size() const { return entry_.bytes; }
  void read(std::uint64_t offset, void* to, std::size_t bytes) const;

 private:
  const FileEntry& entry_;
  int descriptor_;
};

}  // namespace yoke::detail
