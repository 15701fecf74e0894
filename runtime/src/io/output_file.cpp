#include "io/output_file.hpp"

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <iostream>
#include <random>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/failure.hpp"

namespace yoke::detail {
namespace {

bool is_unsupported(int error_number) {
  return error_number == EOPNOTSUPP || error_number == ENOSYS || error_number == EINVAL;
}

/// Renaming a file to one of these would replace a device, or a link that stands for an open file.
bool names_stream(const std::string& name) {
  struct stat status{};
  return name == "-" || name == "/dev/stdout" || name == "/dev/stderr" ||
         name.starts_with("/dev/fd/") || name.starts_with("/proc/self/fd/") ||
         (::stat(name.c_str(), &status) == 0 && !S_ISREG(status.st_mode));
}

/// The file that a write to `name` would reach, though it need not exist.
std::filesystem::path follow_links(const std::string& name) {
  namespace fs = std::filesystem;
  constexpr int most_links = 40;
  fs::path path = fs::absolute(name);
  std::error_code left_to_open;
  for (int links = 0; links < most_links && fs::is_symlink(path, left_to_open); ++links) {
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

}  // namespace

OutputFile::OutputFile(std::string name, bool one_host, std::string_view role)
    : name_(name == "/dev/stdout" ? "-" : std::move(name)), role_(role) {
  check_replaceable(name_, role_);
  if (names_stream(name_)) {
    open_stream();
  } else {
    open_partial(one_host);
  }
  if (descriptor_ < 0) throw InputError(cannot_write(name_, errno, role_));
}

void OutputFile::open_stream() {
  if (name_ == "-") {
    std::cout.flush();
    std::fflush(stdout);
  }
  descriptor_ = name_ == "-" ? ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                             : ::open(name_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
}

void OutputFile::open_partial(bool one_host) {
  const std::filesystem::path path = follow_links(name_);
  final_path_ = path;
  hidden_path_ = hidden_path_beside(path);
  old_access_ = FileAccess::of(final_path_);
  // It is private from the start, since a chmod does not shut out whoever has opened it already.
  const mode_t mode = old_access_ ? 0600 : 0666;
  if (one_host && ::access("/proc/self/fd", X_OK) == 0) {
    descriptor_ = ::open(path.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    if (descriptor_ >= 0) return;
  }
  descriptor_ = ::open(hidden_path_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
  has_hidden_name_ = descriptor_ >= 0;
  if (has_hidden_name_) guard_.emplace(hidden_path_);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (has_hidden_name_) ::unlink(hidden_path_.c_str());
}

std::string OutputFile::partial_path() const {
  if (has_hidden_name_) return hidden_path_;
  return fmt::format("{}/fd/{}", std::filesystem::canonical("/proc/self").string(), descriptor_);
}

void OutputFile::set_size(std::uint64_t bytes) const {
  const auto size = static_cast<off_t>(bytes);
  if (::ftruncate(descriptor_, size) != 0) throw Error(cannot_write(name_, errno, role_));
  // This shows a full disk at once. NFS has no fallocate before version 4.2.
  if (size > 0 && ::fallocate(descriptor_, 0, 0, size) != 0 && !is_unsupported(errno) &&
      errno != EINTR) {
    throw Error(cannot_write(name_, errno, role_));
  }
}

void OutputFile::append(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN) {
      pollfd writable{descriptor_, POLLOUT, 0};
      ::poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      throw Error(cannot_write(name_, errno, role_));
    }
  }
}

void OutputFile::take_over_access() {
  // The old file's permissions may have changed while the new one was written.
  if (std::optional<FileAccess> current = FileAccess::of(final_path_))
    old_access_ = std::move(current);
  if (!old_access_) return;
  old_access_->give_to(descriptor_);
  if (FileAccess::of(partial_path()) == old_access_) return;
  print_notice(
      fmt::format("this user cannot give the new '{}' the old one's owner, group and permissions; "
                  "whoever shared the file may need a chown or chmod",
                  name_));
}

void OutputFile::commit() {
  const auto require = [&](int error_number) {
    if (error_number != 0) throw Error(cannot_write(name_, error_number, role_));
  };
  const auto require_success = [&](int status) { require(status == 0 ? 0 : errno); };
  // A network file system may tell of a failed write only at fsync or close.
  if (is_stream()) return require_success(::close(std::exchange(descriptor_, -1)));
  take_over_access();
  require(sync_to_disk(descriptor_));
  if (!has_hidden_name_) {
    require_success(::linkat(AT_FDCWD, partial_path().c_str(), AT_FDCWD, hidden_path_.c_str(),
                             AT_SYMLINK_FOLLOW));
    has_hidden_name_ = true;
  }
  require_success(::close(std::exchange(descriptor_, -1)));
  require_success(::rename(hidden_path_.c_str(), final_path_.c_str()));
  has_hidden_name_ = false;
  require(sync_folder_of(final_path_));
}

void replace_file(const std::string& name, std::string_view bytes, std::string_view role) {
  OutputFile file(name, true, role);
  file.append(bytes);
  file.commit();
}

void check_replaceable(const std::string& name, std::string_view role) {
  if (name.empty()) throw InputError("cannot write a file whose name is empty");
  if (name == "-" || name == "/dev/stdout") return;
  const auto refusal = [&](int error_number) {
    return InputError(cannot_write(name, error_number, role));
  };
  std::error_code ignored;
  if (std::filesystem::is_directory(name, ignored)) throw refusal(EISDIR);
  const int denial = ::access(name.c_str(), W_OK) == 0 ? 0 : errno;
  if (names_stream(name)) {
    if (denial != 0) throw refusal(denial);
    return;
  }
  if (denial != 0 && denial != ENOENT) throw refusal(denial);
  const std::filesystem::path path = follow_links(name);
  if (!path.has_filename()) throw refusal(EISDIR);
  if (::access(path.parent_path().c_str(), W_OK | X_OK) != 0) throw refusal(errno);
}

void flush_stdout() {
  if (!std::cout.flush() || std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
    throw Error(cannot_write("-", errno != 0 ? errno : EIO));
  // NFS may tell of a failed write only at a close, and that of a copy will do.
  const int copy = ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  if (copy >= 0 && ::close(copy) != 0) throw Error(cannot_write("-", errno));
}

std::filesystem::path hidden_path_beside(const std::filesystem::path& path) {
  std::random_device random;
  return path.parent_path() / fmt::format(".yoke-{:08x}{:08x}.partial", random(), random());
}

int sync_folder_of(const std::filesystem::path& file) {
  const int folder = ::open(file.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return errno == EACCES ? 0 : errno;
  const int error_number = sync_to_disk(folder);
  ::close(folder);
  return error_number;
}

int sync_to_disk(int descriptor) {
  return ::fsync(descriptor) == 0 || is_unsupported(errno) ? 0 : errno;
}

std::string cannot_write(const std::string& name, int error_number, std::string_view role) {
  const std::string cause = std::generic_category().message(error_number);
  if (name == "-")
    return fmt::format("cannot write {} to stdout: {}", role.empty() ? "the results" : role, cause);
  return fmt::format("cannot write {}{}'{}': {}", role, role.empty() ? "" : " ", name, cause);
}

}  // namespace yoke::detail
