#include "launch/host_file.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <yoke/api/error.hpp>

#include "launch/processes.hpp"
#include "launch/signals.hpp"

namespace yoke::tools {
namespace {

constexpr double seconds_between_looks = 0.1;
constexpr double settle_seconds = 0.5;
/// For a file that is empty, gone or ends inside a line, as one does while it is being written.
constexpr double unfinished_settle_seconds = 3;

}  // namespace

HostList HostFile::read() {
  seen_ = look();
  settled_at_.reset();
  return parse(seen_);
}

std::optional<HostList> HostFile::poll() {
  if (waking_time() < next_look_) return std::nullopt;
  next_look_ = waking_time_in(seconds_between_looks);
  if (Version now = look(); now != seen_) {
    seen_ = std::move(now);
    settled_at_ =
        waking_time_in(seen_.text.ends_with('\n') ? settle_seconds : unfinished_settle_seconds);
  }
  if (!settled_at_ || waking_time() < *settled_at_) return std::nullopt;
  settled_at_.reset();
  try {
    return parse(seen_);
  } catch (const InputError& error) {
    detail::print_notice(fmt::format("keeping the hosts as they are: {}", error.what()));
    return std::nullopt;
  }
}

HostFile::Version HostFile::look() const {
  const Descriptor file = Descriptor::for_reading(path_);
  struct stat status{};
  if (!file || ::fstat(file.number(), &status) != 0) return {"", detail::last_error()};
  if (!S_ISREG(status.st_mode)) return {"", "it is not an ordinary file"};
  Version version{"", "", status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
  if (!read_to_end(file, version.text)) version.error = detail::last_error();
  return version;
}

HostList HostFile::parse(const Version& version) const {
  if (!version.error.empty())
    throw InputError(fmt::format("cannot read the host file '{}': {}", path_, version.error));
  return parse_host_file(version.text, path_);
}

}  // namespace yoke::tools
