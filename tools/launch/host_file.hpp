#pragma once

#include <optional>
#include <string>

#include "launch/host_list.hpp"
#include "tooling/basics.hpp"

namespace yoke::tools {

/// A host file that may be edited during a run. It is polled by name, which also works on NFS and
/// when an editor saves by renaming.
class HostFile {
 public:
  explicit HostFile(std::string path) : path_(std::move(path)) {}

  /// Throws InputError.
  HostList read();
  /// The list, once for each time that the file has been saved and then left alone for a moment.
  /// A file that is gone, empty or wrong gives a notice in its place. Cheap to call often.
  std::optional<HostList> poll();

 private:
  struct Version {
    std::string text;
    /// Why it cannot be read, or empty.
    std::string error;
    std::int64_t modified_nanoseconds = 0;

    bool operator==(const Version&) const = default;
  };

  Version look() const;
  HostList parse(const Version& version) const;

  std::string path_;
  Version seen_;
  /// When `seen_` counts as whole. Unset once it has been handed out.
  std::optional<detail::TimePoint> settled_at_;
  detail::TimePoint next_look_;
};

}  // namespace yoke::tools
