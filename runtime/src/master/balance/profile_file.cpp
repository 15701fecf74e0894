#include "master/balance/profile_file.hpp"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <optional>
#include <random>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace yoke::detail {
namespace {

namespace fs = std::filesystem;

constexpr int profile_format = 1;
constexpr std::size_t most_file_bytes = std::size_t{1} << 20;
constexpr std::size_t most_models = 4096;
constexpr std::size_t most_readable_name_bytes = 64;

/// Empty if there is no such file. None if there is one that cannot be read whole.
std::optional<std::string> read_small_file(const fs::path& path) {
  // Opening a FIFO would otherwise wait for a writer.
  const int file = ::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
  if (file < 0) {
    return errno == ENOENT ? std::optional<std::string>(std::in_place) : std::nullopt;
  }
  std::optional<std::string> text;
  struct stat status{};
  if (::fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
      std::cmp_less_equal(status.st_size, most_file_bytes)) {
    text.emplace(static_cast<std::size_t>(status.st_size), '\0');
    if (::read(file, text->data(), text->size()) != status.st_size) text.reset();
  }
  ::close(file);
  return text;
}

/// No fsync: a file that a crash leaves empty only costs a hint.
void replace_file(const fs::path& path, const std::string& text) {
  std::random_device random;
  const std::string temporary =
      fmt::format("{}.{:08x}{:08x}.tmp", path.string(), random(), random());
  std::FILE* file = std::fopen(temporary.c_str(), "wxe");
  if (file == nullptr) throw std::system_error(errno, std::generic_category());
  const bool written = std::fwrite(text.data(), 1, text.size(), file) == text.size();
  if (std::fclose(file) == 0 && written && std::rename(temporary.c_str(), path.c_str()) == 0)
    return;
  const int error = errno;
  std::remove(temporary.c_str());
  throw std::system_error(error, std::generic_category());
}

/// Null unless `object` is an object that has it.
const nlohmann::json& field(const nlohmann::json& object, const char* name) {
  static const nlohmann::json missing;
  const auto found = object.find(name);
  return found != object.end() ? *found : missing;
}

bool is_between(const nlohmann::json& value, double least, double most) {
  return value.is_number() && value.get<double>() >= least && value.get<double>() <= most;
}

/// None for a file that is not to be replaced.
std::optional<ProfileFile> read_file(const fs::path& path) {
  const std::optional<std::string> text = read_small_file(path);
  if (!text) return std::nullopt;
  const auto json = nlohmann::json::parse(*text, nullptr, false);
  const nlohmann::json& format = field(json, "format");
  if (format.is_number() && format.get<double>() > profile_format) return std::nullopt;

  ProfileFile profiles;
  if (!is_between(format, profile_format, profile_format)) return profiles;
  for (const nlohmann::json& device : field(json, "devices")) {
    const nlohmann::json& kind = field(device, "kind");
    const nlohmann::json& model = field(device, "model");
    const nlohmann::json& threads = field(device, "threads");
    const nlohmann::json& speed = field(device, "items_per_second");
    const nlohmann::json& fixed = field(device, "fixed_seconds");
    if (kind.is_string() && model.is_string() && is_between(threads, 1, 1e9) &&
        is_between(speed, 1e-6, 1e15) && is_between(fixed, 0, 3600)) {
      profiles.models[{kind.get<std::string>(), model.get<std::string>(),
                       threads.get<std::uint64_t>()}] = {speed.get<double>(), fixed.get<double>()};
    }
  }
  const nlohmann::json& items = field(json, "item_milliseconds");
  const auto is_time = [](const nlohmann::json& item) { return is_between(item, 0, 1e12); };
  if (items.is_array() && std::ranges::all_of(items, is_time)) {
    for (const nlohmann::json& item : items)
      profiles.item_seconds.push_back(item.get<float>() / 1000);
  }
  return profiles;
}

std::string text_of(const std::string& job, const ProfileFile& profiles) {
  using Json = nlohmann::ordered_json;
  Json json{{"format", profile_format}, {"job", job}, {"devices", Json::array()}};
  for (const auto& [device, profile] : profiles.models) {
    json["devices"].push_back({{"kind", device.kind},
                               {"model", device.model},
                               {"threads", device.threads},
                               {"items_per_second", profile.items_per_second},
                               {"fixed_seconds", profile.fixed_seconds}});
  }
  for (const float seconds : profiles.item_seconds)
    json["item_milliseconds"].push_back(std::llround(seconds * 1000));
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace

fs::path profile_path(const fs::path& folder, const std::string& job) {
  std::string readable = job.substr(0, most_readable_name_bytes);
  for (char& byte : readable) {
    const bool kept = (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
                      (byte >= '0' && byte <= '9');
    if (!kept) byte = '_';
  }
  return folder / fmt::format("{}-{:016x}.json", readable, XXH64(job.data(), job.size(), 0));
}

ProfileFile read_profiles(const fs::path& folder, const std::string& job) {
  return read_file(profile_path(folder, job)).value_or(ProfileFile{});
}

void write_profiles(const fs::path& folder, const std::string& job, ProfileFile profiles) {
  fs::create_directories(folder);
  const fs::path path = profile_path(folder, job);
  // A folder that cannot be searched would pass for one that holds a file that cannot be read.
  if (::access(folder.c_str(), W_OK | X_OK) != 0) {
    throw std::system_error(errno, std::generic_category());
  }
  const std::optional<ProfileFile> earlier = read_file(path);
  if (!earlier) return;
  for (const auto& entry : earlier->models) {
    if (profiles.models.size() < most_models) profiles.models.insert(entry);
  }
  const std::string text = text_of(job, profiles);
  if (text.size() <= most_file_bytes) replace_file(path, text);
}

}  // namespace yoke::detail
