#include "each/finished_calls.hpp"

#include <map>
#include <string_view>
#include <system_error>

#include <fmt/core.h>

#include <yoke/api/error.hpp>

#include "tooling/basics.hpp"

namespace yoke::tools {

FinishedCalls::FinishedCalls(const std::string& checkpoint_dir,
                             const std::vector<std::string>& command,
                             const std::vector<EachItem>& items)
    : folder_(std::filesystem::path(checkpoint_dir) / "each-1") {
  std::error_code error;
  if (std::filesystem::create_directories(folder_, error))
    std::filesystem::permissions(folder_, std::filesystem::perms::owner_all, error);
  if (error) throw InputError(detail::cannot_write(folder_, error.value()));

  const std::string working_folder = std::filesystem::current_path();
  std::map<std::string_view, std::uint64_t> repeats;
  for (const EachItem& item : items) {
    detail::Digester digester;
    for (const std::string& word : command) digester.add(word);
    for (const std::string* text : {&working_folder, &item.text, &item.stamp}) digester.add(*text);
    digester.add(repeats[item.text]++);
    files_.push_back(folder_ /
                     fmt::format("{:016x}", static_cast<std::uint64_t>(digester.digest())));
  }
}

std::string FinishedCalls::printed_by(std::size_t item) const {
  const std::optional<detail::LocalFile> file = detail::LocalFile::at(files_[item]);
  if (!file) detail::cannot_read(files_[item].native(), detail::last_error());
  std::string printed(file->bytes, '\0');
  detail::LocalReader(*file).read(0, printed.data(), printed.size());
  return printed;
}

void FinishedCalls::add(std::size_t item, const std::string& printed) const {
  detail::replace_file(files_[item], printed);
}

void FinishedCalls::remove() const {
  std::error_code left_behind;
  for (const std::filesystem::path& file : files_) std::filesystem::remove(file, left_behind);
  std::filesystem::remove(folder_, left_behind);
}

}  // namespace yoke::tools
