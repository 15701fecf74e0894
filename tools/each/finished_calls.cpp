#include "each/finished_calls.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <sstream>
#include <string_view>
#include <system_error>

#include <fmt/core.h>

#include <yoke/api/error.hpp>

#include "tooling/basics.hpp"

namespace yoke::tools {

namespace {

std::string content_of(const std::filesystem::path& path) {
  const std::optional<detail::LocalFile> file = detail::LocalFile::at(path);
  if (!file) detail::cannot_read(path.native(), detail::last_error());
  std::string content(file->bytes, '\0');
  detail::LocalReader(*file).read(0, content.data(), content.size());
  return content;
}

std::string name_from(const detail::Digester& digester) {
  return fmt::format("{:016x}", static_cast<std::uint64_t>(digester.digest()));
}

}  // namespace

FinishedCalls::FinishedCalls(const std::string& checkpoint_dir,
                             const std::vector<std::string>& command, std::vector<EachItem>& items)
    : folder_(std::filesystem::path(checkpoint_dir) / "each-1") {
  std::error_code error;
  if (std::filesystem::create_directories(folder_, error))
    std::filesystem::permissions(folder_, std::filesystem::perms::owner_all, error);
  if (error) throw InputError(detail::cannot_write(folder_, error.value()));

  const std::string working_folder = std::filesystem::current_path();
  const auto digester_of_command = [&] {
    detail::Digester digester;
    for (const std::string& word : command) digester.add(word);
    digester.add(working_folder);
    return digester;
  };
  listing_ = folder_ / (name_from(digester_of_command()) + ".items");
  pass_over_new_files(items);
  std::map<std::string_view, std::uint64_t> repeats;
  for (const EachItem& item : items) {
    detail::Digester digester = digester_of_command();
    digester.add(item.text);
    digester.add(item.stamp);
    digester.add(repeats[item.text]++);
    files_.push_back(folder_ / name_from(digester));
  }
}

void FinishedCalls::pass_over_new_files(std::vector<EachItem>& items) const {
  std::set<std::string> first;
  std::istringstream listed(std::filesystem::exists(listing_) ? content_of(listing_) : "");
  for (std::string text; std::getline(listed, text, '\0');) first.insert(text);
  const auto was_listed = [&](const EachItem& item) { return first.contains(item.text); };
  if (std::ranges::none_of(items, was_listed)) {
    std::string listing;
    for (const EachItem& item : items) listing += item.text + '\0';
    return detail::replace_file(listing_, listing);
  }
  const auto began = std::filesystem::last_write_time(listing_);
  const auto is_new = [&](const EachItem& item) {
    return !item.stamp.empty() && !was_listed(item) &&
           std::filesystem::last_write_time(item.text) >= began;
  };
  const auto first_new = std::ranges::find_if(items, is_new);
  if (first_new == items.end()) return;
  const std::string name = first_new->text;
  detail::print_notice(fmt::format(
      "passing over the {} files that are newer than the run which is resumed, such as '{}'",
      std::erase_if(items, is_new), name));
}

std::string FinishedCalls::printed_by(std::size_t item) const { return content_of(files_[item]); }

void FinishedCalls::add(std::size_t item, const std::string& printed) const {
  detail::replace_file(files_[item], printed);
}

void FinishedCalls::remove() const {
  std::error_code left_behind;
  for (const std::filesystem::path& file : files_) std::filesystem::remove(file, left_behind);
  std::filesystem::remove(listing_, left_behind);
  std::filesystem::remove(folder_, left_behind);
}

}  // namespace yoke::tools
