#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "base/file_access.hpp"
#include "io/path_guard.hpp"

namespace yoke::detail {

/// A file on its way to `name`, where "-" is stdout. Until commit(), what is there stays as it is,
/// and if a file is there, only this user can open the new one. Errors name the file.
class OutputFile {
 public:
  /// Where all writers are on `one_host`, the file has no name until commit(). Elsewhere it has
  /// a hidden one. Not even a killed run leaves it behind. `role` precedes the name in messages, as
  /// "the report" does. Throws InputError.
  OutputFile(std::string name, bool one_host, std::string_view role = {});
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  const std::string& name() const { return name_; }
  /// Stdout, a pipe or a device, which only append() can write to.
  bool is_stream() const { return final_path_.empty(); }
  /// How other processes open the file until commit(). Without a hidden name, it is under /proc.
  std::string partial_path() const;
  bool has_hidden_name() const { return has_hidden_name_; }

  /// For a file that several hosts write, call this before anything is written. An NFS client
  /// widens a write at the end of the file to a whole page, and its zeros cover others' bytes.
  void set_size(std::uint64_t bytes) const;
  /// Writes after what earlier calls wrote, whatever the size.
  void append(std::string_view bytes) const;

  /// Gives the file the old one's owner and permissions, and then its name. On return, the name and
  /// all that this host wrote are on disk.
  void commit();

 private:
  void open_stream();
  void open_partial(bool one_host);
  void take_over_access();

  std::string name_;
  std::string role_;
  std::string final_path_;
  std::string hidden_path_;
  std::optional<FileAccess> old_access_;
  std::optional<PathGuard> guard_;
  bool has_hidden_name_ = false;
  int descriptor_ = -1;
};

/// Writes a whole OutputFile. Throws Error.
void replace_file(const std::string& name, std::string_view bytes, std::string_view role = {});

/// Throws InputError if an OutputFile could not be opened, so that no work is spent first.
void check_replaceable(const std::string& name, std::string_view role = {});

/// Throws Error unless stdout has taken all that std::cout and stdio were given.
void flush_stdout();

/// A new name for what will take the place of `path`.
std::filesystem::path hidden_path_beside(const std::filesystem::path& path);

/// Returns 0, or the errno. A folder that this user may write to but not list cannot be synced.
int sync_folder_of(const std::filesystem::path& file);

/// Calls fsync. Returns 0, or the errno; a file system that has no such call is no error.
int sync_to_disk(int descriptor);

std::string cannot_write(const std::string& name, int error_number, std::string_view role = {});

}  // namespace yoke::detail
