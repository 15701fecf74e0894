#pragma once

#include <map>
#include <string>
#include <string_view>

namespace yoke::detail {

/// The MCA parameters that the user or the site has set for Open MPI, in the environment or in
/// files. Asking the library would load every component, which is the cost that yoke wants to save.
class SiteSettings {
 public:
  /// Reads them all.
  SiteSettings();

  /// Whether it is certain that nobody has set `name`.
  bool leaves_open(const std::string& name) const;
  /// Whether somebody has set a parameter whose name starts so.
  bool tunes(const std::string& prefix) const;
  /// Whether somebody has listed the components of `framework` to use.
  bool picks(const std::string& framework) const;
  /// Whether it is certain that nobody has picked components of `framework`, nor excluded
  /// `component`. To exclude others, as Debian does, leaves the choice among the rest open.
  bool allows(const std::string& framework, std::string_view component) const;

 private:
  void add(std::string_view name, std::string_view value);
  bool read_file(const std::string& path);

  /// Also values that others override.
  std::multimap<std::string, std::string> values_;
  /// False if there may be settings in a file that was not read.
  bool is_complete_ = true;
};

}  // namespace yoke::detail
