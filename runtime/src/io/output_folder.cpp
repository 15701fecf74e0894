#include "io/output_folder.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <utility>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <yoke/api/error.hpp>

#include "io/local_file.hpp"
#include "io/output_file.hpp"
#include "io/own_output.hpp"

namespace yoke::detail {
namespace {

/// Hadoop's and Spark's mark of a whole folder. Readers pass over it, since it is empty.
constexpr std::string_view success_marker = "_SUCCESS";

bool is_part(const std::filesystem::path& file) {
  const std::string stem = file.stem();
  return stem.size() == 10 && stem.starts_with("part-") && file.has_extension() &&
         stem.find_first_not_of("0123456789", 5) == std::string::npos;
}

}  // namespace

std::string name_of_part(std::uint64_t index, std::string_view extension) {
  return fmt::format("part-{:05}.{}", index, extension);
}

std::vector<std::string> files_of_output(const std::string& output) {
  if (!names_folder(output)) return {output};
  std::vector<std::string> files;
  std::error_code no_folder;
  for (const auto& entry : std::filesystem::directory_iterator(output, no_folder)) {
    if (is_part(entry.path())) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

OutputFolder::OutputFolder(std::string name) : name_(std::move(name)) {
  try {
    final_path_ = std::filesystem::weakly_canonical(std::filesystem::absolute(name_));
    if (!final_path_.has_filename()) final_path_ = final_path_.parent_path();
    check_replaceable();
  } catch (const std::filesystem::filesystem_error& error) {
    throw InputError(cannot_write(name_, error.code().value()));
  }
  const std::filesystem::path hidden = hidden_path_beside(final_path_);
  // The old folder may be private, so the new one is until it gets the same permissions.
  if (::mkdir(hidden.c_str(), FileAccess::of(final_path_) ? 0700 : 0777) != 0)
    throw InputError(cannot_write(name_, errno));
  partial_path_ = hidden;
  guard_.emplace(hidden);
}

OutputFolder::~OutputFolder() {
  std::error_code left_behind;
  std::filesystem::remove_all(partial_path_, left_behind);
}

void OutputFolder::check_replaceable() const {
  if (!std::filesystem::exists(final_path_)) return;
  refuse_to_replace_input(final_path_);
  const bool is_whole = std::filesystem::exists(final_path_ / success_marker);
  for (const auto& entry : std::filesystem::directory_iterator(final_path_)) {
    const std::filesystem::path file = entry.path().filename();
    if (is_whole && entry.is_regular_file() &&
        (is_part(file) || file == success_marker || file == ".DS_Store"))
      continue;
    throw InputError(
        fmt::format("cannot write '{}': it holds '{}', which is not from an earlier run; remove "
                    "the folder, or name another",
                    name_, file.native()));
  }
}

void OutputFolder::commit() {
  replace_file(partial_path_ / success_marker, "");
  try {
    check_replaceable();
  } catch (const std::filesystem::filesystem_error& error) {
    throw Error(cannot_write(name_, error.code().value()));
  }
  if (const std::optional<FileAccess> old = FileAccess::of(final_path_))
    old->give_to(Descriptor::for_reading(partial_path_).number());
  if (::rename(partial_path_.c_str(), final_path_.c_str()) != 0) {
    if (errno != ENOTEMPTY && errno != EEXIST) throw Error(cannot_write(name_, errno));
    swap_with_old();
  }
  if (const int error_number = sync_folder_of(final_path_); error_number != 0)
    throw Error(cannot_write(name_, error_number));
}

/// Leaves the old folder at `partial_path_`, for the destructor to remove.
void OutputFolder::swap_with_old() {
  if (::renameat2(AT_FDCWD, partial_path_.c_str(), AT_FDCWD, final_path_.c_str(),
                  RENAME_EXCHANGE) == 0)
    return;
  // NFS cannot swap, so for a moment the old folder has only a hidden name.
  const std::filesystem::path aside = hidden_path_beside(final_path_);
  if (::rename(final_path_.c_str(), aside.c_str()) != 0) throw Error(cannot_write(name_, errno));
  if (::rename(partial_path_.c_str(), final_path_.c_str()) != 0) {
    const int error_number = errno;
    static_cast<void>(::rename(aside.c_str(), final_path_.c_str()));
    throw Error(cannot_write(name_, error_number));
  }
  partial_path_ = aside;
}

}  // namespace yoke::detail
