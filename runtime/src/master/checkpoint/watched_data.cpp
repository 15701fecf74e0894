#include "master/checkpoint/watched_data.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include "io/output_folder.hpp"

namespace yoke::detail {
namespace {

/// Files of so many bytes in all are read before the driver goes on.
constexpr std::uint64_t most_awaited_bytes = std::uint64_t{1} << 20;

Digest other_than(Digest digest) { return Digest{static_cast<std::uint64_t>(digest) + 1}; }

}  // namespace

SavedFile size_and_time_of(const std::string& path) {
  struct stat status{};
  ::stat(path.c_str(), &status);
  return {static_cast<std::uint64_t>(status.st_size), status.st_mtim.tv_sec,
          status.st_mtim.tv_nsec};
}

void WatchedData::resume(const Manifest& manifest) {
  const std::lock_guard lock(mutex_);
  for (const SavedInput& input : manifest.inputs)
    inputs_.emplace_back(input.identity, Watched{input.content});
  for (const SavedOutput& output : manifest.outputs) outputs_[output.path] = {output.content};
}

void WatchedData::save_to(Manifest& manifest) const {
  const std::lock_guard lock(mutex_);
  manifest.inputs.clear();
  for (const auto& [identity, input] : inputs_)
    manifest.inputs.push_back({identity, input.saved()});
  manifest.outputs.clear();
  for (const auto& [path, output] : outputs_) manifest.outputs.push_back({path, output.saved()});
}

void WatchedData::start(const std::shared_ptr<ContentCheck>& check) {
  const ContentCheck::Subject& subject = check->subject();
  if (subject.kind == ContentCheck::Kind::files && subject.size <= most_awaited_bytes) {
    while (check->has_more()) check->read_more();
  }
  background_.add(check);
}

WatchedData::Input WatchedData::add_input(const std::shared_ptr<ContentCheck>& check,
                                          Digest identity) {
  const ContentCheck::Subject& subject = check->subject();
  const bool is_files = subject.kind == ContentCheck::Kind::files;
  const std::pair state(subject.outline, subject.stamps);
  if (is_files && identities_of_files_.contains(state)) return {identities_of_files_.at(state)};

  // Only this thread changes the inputs, so it reads them unlocked, and holds up no checkpoint.
  const std::size_t index = added_inputs_++;
  Input input{identity};
  if (index < inputs_.size()) {
    const auto& [resumed_identity, earlier] = inputs_[index];
    input.change = check->change_since(earlier.resumed);
    input.identity = input.change ? other_than(resumed_identity) : resumed_identity;
  }
  if (is_files) identities_of_files_[state] = input.identity;
  start(check);
  const std::lock_guard lock(mutex_);
  if (index == inputs_.size()) inputs_.emplace_back();
  inputs_[index] = {input.identity, {.check = check}};
  return input;
}

void WatchedData::watch_output(const SavedJob& write, const std::shared_ptr<ContentCheck>& check) {
  if (check) start(check);
  const std::lock_guard lock(mutex_);
  if (check) {
    outputs_[write.identity.sides] = {.check = check};
  } else {
    outputs_.erase(write.identity.sides);
  }
}

void WatchedData::add_output(const SavedJob& write, const std::string& path) {
  watch_output(write, ContentCheck::of_paths(files_of_output(path), {}));
}

std::optional<std::string> WatchedData::change_of_output(const SavedJob& write,
                                                         const std::string& path) {
  const SavedFile found = size_and_time_of(path);
  if (found == SavedFile{}) return fmt::format("'{}' is gone", path);
  std::unique_lock lock(mutex_);
  const auto known = outputs_.find(write.identity.sides);
  const auto earlier =
      known != outputs_.end() ? std::optional(known->second.saved()) : std::nullopt;
  lock.unlock();

  const std::shared_ptr<ContentCheck> check = ContentCheck::of_paths(files_of_output(path), {});
  if (earlier && check) {
    if (std::optional<std::string> change = check->change_since(*earlier)) return change;
  } else if (earlier || found != write.file) {
    return fmt::format("'{}' has changed{}", path, check ? "" : " or cannot be read");
  }
  watch_output(write, check);
  return std::nullopt;
}

}  // namespace yoke::detail
