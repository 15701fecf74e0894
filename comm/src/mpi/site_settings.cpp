#include "site_settings.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <vector>

#include <dlfcn.h>
#include <unistd.h>

namespace yoke::detail {
namespace {

/// Where the loaded library may have been configured to look, the likeliest first.
std::vector<std::filesystem::path> site_folders() {
  if (const char* folder = std::getenv("OPAL_SYSCONFDIR")) return {folder};
  if (const char* prefix = std::getenv("OPAL_PREFIX"))
    return {std::filesystem::path(prefix) / "etc"};
  Dl_info library{};
  if (::dladdr(::dlsym(RTLD_DEFAULT, "PMPI_Init"), &library) == 0) return {};
  std::error_code ignored;
  const std::filesystem::path path = std::filesystem::canonical(library.dli_fname, ignored);
  if (path.string().starts_with("/usr/lib/")) return {"/etc/openmpi"};
  if (path.string().starts_with("/usr/lib64/openmpi/"))
    return {"/etc/openmpi-x86_64", "/etc/openmpi-aarch64"};
  return {path.parent_path().parent_path() / "etc"};
}

std::string_view without_blanks(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\"'";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

}  // namespace

SiteSettings::SiteSettings() {
  constexpr std::string_view prefix = "OMPI_MCA_";
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view text = *variable;
    const std::size_t equals = text.find('=');
    if (text.starts_with(prefix) && equals != std::string_view::npos)
      add(text.substr(prefix.size(), equals - prefix.size()), text.substr(equals + 1));
  }
  if (const char* home = std::getenv("HOME"))
    read_file(std::string(home) + "/.openmpi/mca-params.conf");
  // Every installation has the first file, so without one the folder has not been found.
  const bool is_found = std::ranges::any_of(site_folders(), [this](const auto& folder) {
    read_file(folder / "openmpi-mca-params-override.conf");
    return read_file(folder / "openmpi-mca-params.conf");
  });
  is_complete_ &= is_found;
}

bool SiteSettings::leaves_open(const std::string& name) const {
  return is_complete_ && !values_.contains(name);
}

bool SiteSettings::tunes(const std::string& prefix) const {
  const auto first = values_.lower_bound(prefix);
  return first != values_.end() && first->first.starts_with(prefix);
}

bool SiteSettings::picks(const std::string& framework) const {
  const auto [first, last] = values_.equal_range(framework);
  return std::any_of(first, last, [](const auto& setting) {
    return !setting.second.empty() && !setting.second.starts_with('^');
  });
}

bool SiteSettings::allows(const std::string& framework, std::string_view component) const {
  const auto [first, last] = values_.equal_range(framework);
  return is_complete_ && !picks(framework) && std::none_of(first, last, [&](const auto& setting) {
           return setting.second.find(component) != std::string::npos;
         });
}

void SiteSettings::add(std::string_view name, std::string_view value) {
  if (name.starts_with("ompi_") || name.starts_with("opal_")) name.remove_prefix(5);
  // These name more files, as mpirun's --tune and -am do.
  for (const std::string_view part : {"param_file", "envar_file", "sysconfdir"})
    is_complete_ &= name.find(part) == std::string_view::npos;
  values_.emplace(name, value);
}

bool SiteSettings::read_file(const std::string& path) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    const std::string_view text = without_blanks(std::string_view(line).substr(0, line.find('#')));
    const std::size_t equals = text.find('=');
    if (text.starts_with('-')) {
      is_complete_ = false;
    } else if (equals != std::string_view::npos) {
      add(without_blanks(text.substr(0, equals)), without_blanks(text.substr(equals + 1)));
    }
  }
  return file.is_open();
}

}  // namespace yoke::detail
