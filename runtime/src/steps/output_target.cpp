#include "steps/output_target.hpp"

#include <cerrno>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/failure.hpp"
#include "base/unnamed_file.hpp"
#include "node/host.hpp"

namespace yoke::detail {

OutputTarget target_of(const OutputFile& file) {
  OutputTarget target{file.name(), file.partial_path(), host_name(), {}};
  struct stat status{};
  if (!file.has_hidden_name() && ::stat(target.path.c_str(), &status) == 0)
    target.identity = {status.st_dev, status.st_ino};
  return target;
}

void require_shared_folder(const OutputTarget& target) {
  if (::access(target.path.c_str(), W_OK | X_OK) != 0)
    throw DeviceUnfit(fmt::format("its rank does not share the folder of '{}'", target.name));
}

void write_to_target(const OutputTarget& target, std::uint64_t offset, Span<std::byte> bytes) {
  // The file's random name, or its identity, shows whether this rank shares the folder.
  const int descriptor = ::open(target.path.c_str(), O_WRONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0)
    throw DeviceUnfit(fmt::format("its rank does not share the folder of '{}'", target.name));
  struct stat status{};
  if (target.identity &&
      (::fstat(descriptor, &status) != 0 || status.st_dev != target.identity->device ||
       status.st_ino != target.identity->inode)) {
    ::close(descriptor);
    throw DeviceUnfit(fmt::format("its rank cannot reach '{}'", target.name));
  }
  int error_number = write_all(descriptor, offset, bytes.data(), bytes.size());
  // Rank 0's one fsync covers the page cache of its own host, and no other.
  if (error_number == 0 && host_name() != target.host) error_number = sync_to_disk(descriptor);
  if (::close(descriptor) != 0 && error_number == 0) error_number = errno;
  if (error_number != 0) throw Error(cannot_write(target.name, error_number));
}

}  // namespace yoke::detail
