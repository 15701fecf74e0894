#pragma once

#include <cstdio>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace yoke::tools {

/// Reads a pipe as well as a file. Throws InputError.
std::string read_file(const std::string& path);

/// A file with no name in any folder, for what only takes a path. It lasts as long as this.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view text);

  std::string path() const;

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

/// Whether writing to one would destroy the other.
bool is_same_file(const std::string& one, const std::string& other);

/// Throws InputError if replace_file() would fail, so that no work is spent finding that out.
void check_replaceable(const std::string& path);

/// The same for the file that -o names, which must be none of `inputs`.
void check_output(const std::string& output, const std::vector<std::string>& inputs);

/// A regular file gets all of `text` or stays as it was. Throws Error.
void replace_file(const std::string& path, std::string_view text);

}  // namespace yoke::tools
