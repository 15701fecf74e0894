#include "base/unnamed_file.hpp"

#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <yoke/api/error.hpp>

namespace yoke::detail {

UnnamedFile::UnnamedFile(std::string folder)
    : folder_(std::move(folder)),
      descriptor_(::open(folder_.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600)) {
  if (descriptor_ >= 0) return;
  // NFS and some other file systems have no O_TMPFILE.
  std::string name = folder_ + "/yoke-XXXXXX";
  descriptor_ = ::mkostemp(name.data(), O_CLOEXEC);
  if (descriptor_ < 0) fail(errno);
  ::unlink(name.c_str());
}

UnnamedFile::~UnnamedFile() { ::close(descriptor_); }

void UnnamedFile::write(std::uint64_t offset, const void* from, std::size_t bytes) const {
  if (const int error_number = write_all(descriptor_, offset, from, bytes)) fail(error_number);
}

void UnnamedFile::fail(int error_number) const {
  throw Error(fmt::format(
      "cannot spill to the folder '{}': {}; set shuffle.spill_dir to {}", folder_,
      std::generic_category().message(error_number),
      error_number == ENOSPC || error_number == EDQUOT ? "one with more room" : "another"));
}

int write_all(int descriptor, std::uint64_t offset, const void* from, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t written = ::pwrite(descriptor, static_cast<const char*>(from) + done,
                                     bytes - done, static_cast<off_t>(offset + done));
    if (written == 0) return ENOSPC;
    if (written < 0 && errno != EINTR) return errno;
    if (written > 0) done += static_cast<std::size_t>(written);
  }
  return 0;
}

}  // namespace yoke::detail
