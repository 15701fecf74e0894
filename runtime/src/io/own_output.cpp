#include "io/own_output.hpp"

#include <mutex>
#include <set>
#include <tuple>

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <yoke/api/error.hpp>

namespace yoke::detail {
namespace {

/// The time tells a file from a later one that has been given the same inode.
using FileIdentity = std::tuple<dev_t, ino_t, time_t, long>;

FileIdentity identity_of(const struct stat& status) {
  return {status.st_dev, status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

struct KnownFiles {
  std::mutex mutex;
  std::set<FileIdentity> found;
  std::set<FileIdentity> written;
  std::set<std::filesystem::path> reports;

  static KnownFiles& instance() {
    // Never destroyed: a thread that was left behind may still use it.
    static auto* const known = new KnownFiles;
    return *known;
  }
};

bool is_open_as(int descriptor, const struct stat& file) {
  struct stat open{};
  return ::fstat(descriptor, &open) == 0 && open.st_dev == file.st_dev &&
         open.st_ino == file.st_ino;
}

}  // namespace

bool note_found_input(const std::filesystem::path& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return true;  // for whoever opens it to report
  if (S_ISREG(status.st_mode) &&
      (is_open_as(STDOUT_FILENO, status) || is_open_as(STDERR_FILENO, status)))
    return false;
  KnownFiles& known = KnownFiles::instance();
  const std::lock_guard lock(known.mutex);
  for (const std::filesystem::path& report : known.reports) {
    std::error_code not_yet_there;
    if (report.filename() == path.filename() &&
        std::filesystem::equivalent(report, path, not_yet_there))
      return false;
  }
  known.found.insert(identity_of(status));
  return true;
}

void note_report(const std::filesystem::path& path) {
  KnownFiles& known = KnownFiles::instance();
  const std::lock_guard lock(known.mutex);
  known.reports.insert(std::filesystem::absolute(path));
}

void note_written(const std::filesystem::path& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return;
  KnownFiles& known = KnownFiles::instance();
  const std::lock_guard lock(known.mutex);
  known.written.insert(identity_of(status));
}

void refuse_to_replace_input(const std::filesystem::path& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return;
  KnownFiles& known = KnownFiles::instance();
  const std::lock_guard lock(known.mutex);
  if (!known.found.contains(identity_of(status)) || known.written.contains(identity_of(status)))
    return;
  throw InputError(
      fmt::format("the output '{}' is there already, and this run has found it among its input; "
                  "write the output elsewhere, or remove it first, or name each input",
                  path.native()));
}

}  // namespace yoke::detail
