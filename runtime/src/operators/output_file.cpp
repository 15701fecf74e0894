#include "operators/output_file.hpp"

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
#include "base/unnamed_file.hpp"

namespace yoke::detail {
namespace {

namespace fs = std::filesystem;

std::string cannot_write(const std::string& name, int error_number) {
  return fmt::format("cannot write {}: {}",
                     name == "-" ? "the results to stdout" : "'" + name + "'",
                     std::generic_category().message(error_number));
}

/// Renaming a file to one of these would replace a link that stands for an open stream.
bool names_descriptor(const std::string& name) {
  return name == "/dev/stderr" || name.starts_with("/dev/fd/") ||
         name.starts_with("/proc/self/fd/");
}

/// The file that a write to `name` would reach, though it need not exist.
fs::path follow_links(const std::string& name) {
  constexpr int most_links = 40;
  fs::path path = fs::absolute(name);
  std::error_code left_to_open;
  for (int links = 0; links < most_links && fs::is_symlink(path, left_to_open); ++links) {
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

}  // namespace

OutputFile::OutputFile(std::string name, bool one_host)
    : name_(name == "/dev/stdout" ? "-" : std::move(name)) {
  if (name_.empty()) throw InputError("cannot write a file whose name is empty");
  struct stat old{};
  const bool exists = ::stat(name_.c_str(), &old) == 0;
  if (name_ == "-" || names_descriptor(name_) || (exists && !S_ISREG(old.st_mode))) {
    open_stream();
    return;
  }
  if (exists ? ::access(name_.c_str(), W_OK) != 0 : errno != ENOENT)
    throw InputError(cannot_write(name_, errno));
  open_temporary(one_host);
  if (exists) ::fchmod(descriptor_, (old.st_mode & 0777) | S_IWUSR);
}

void OutputFile::open_stream() {
  if (name_ == "-") {
    std::cout.flush();
    std::fflush(stdout);
  }
  descriptor_ = name_ == "-" ? ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                             : ::open(name_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  if (descriptor_ < 0) throw InputError(cannot_write(name_, errno));
}

void OutputFile::open_temporary(bool one_host) {
  const fs::path path = follow_links(name_);
  if (!path.has_filename()) throw InputError(cannot_write(name_, EISDIR));
  final_path_ = path;
  std::random_device random;
  hidden_path_ = path.parent_path() / fmt::format(".yoke-{:08x}{:08x}.partial", random(), random());
  if (one_host && ::access("/proc/self/fd", X_OK) == 0) {
    descriptor_ = ::open(path.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    if (descriptor_ >= 0) return;
  }
  descriptor_ = ::open(hidden_path_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
  if (descriptor_ < 0) throw InputError(cannot_write(name_, errno));
  has_hidden_name_ = true;
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (has_hidden_name_) ::unlink(hidden_path_.c_str());
}

std::string OutputFile::own_path() const {
  return has_hidden_name_
             ? hidden_path_
             : fmt::format("{}/fd/{}", fs::canonical("/proc/self").string(), descriptor_);
}

void OutputFile::append(Span<std::byte> bytes) const {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t written = ::write(descriptor_, bytes.data() + done, bytes.size() - done);
    if (written >= 0) {
      done += static_cast<std::size_t>(written);
    } else if (errno == EAGAIN) {
      pollfd writable{descriptor_, POLLOUT, 0};
      ::poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      throw Error(cannot_write(name_, errno));
    }
  }
}

OutputTarget OutputFile::share(std::uint64_t bytes) const {
  if (bytes > 0 && ::fallocate(descriptor_, 0, 0, static_cast<off_t>(bytes)) != 0 &&
      errno != EOPNOTSUPP && errno != EINTR) {
    throw Error(cannot_write(name_, errno));
  }
  OutputTarget target{name_, own_path(), {}};
  struct stat status{};
  if (!has_hidden_name_ && ::fstat(descriptor_, &status) == 0)
    target.identity = {status.st_dev, status.st_ino};
  return target;
}

void OutputFile::commit() {
  const auto require = [&](int status) {
    if (status != 0) throw Error(cannot_write(name_, errno));
  };
  if (!is_stream() && !has_hidden_name_) {
    require(
        ::linkat(AT_FDCWD, own_path().c_str(), AT_FDCWD, hidden_path_.c_str(), AT_SYMLINK_FOLLOW));
    has_hidden_name_ = true;
  }
  // A network file system may tell of a failed write only now.
  require(::close(std::exchange(descriptor_, -1)));
  if (is_stream()) return;
  require(::rename(hidden_path_.c_str(), final_path_.c_str()));
  has_hidden_name_ = false;
}

void write_to_target(const OutputTarget& target, std::uint64_t offset, Span<std::byte> bytes) {
  // The file's random name, or its identity, shows whether this rank shares the folder.
  const int descriptor = ::open(target.path.c_str(), O_WRONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0)
    throw DeviceUnfit(fmt::format("its rank does not share the folder of '{}'", target.name));
  struct stat status{};
  const bool is_other_file = target.identity && (::fstat(descriptor, &status) != 0 ||
                                                 status.st_dev != target.identity->device ||
                                                 status.st_ino != target.identity->inode);
  int error_number = is_other_file ? 0 : write_all(descriptor, offset, bytes.data(), bytes.size());
  if (::close(descriptor) != 0 && error_number == 0) error_number = errno;
  if (is_other_file) throw DeviceUnfit(fmt::format("its rank cannot reach '{}'", target.name));
  if (error_number != 0) throw Error(cannot_write(target.name, error_number));
}

}  // namespace yoke::detail
