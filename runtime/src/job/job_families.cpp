#include "job/job_families.hpp"

#include <map>
#include <mutex>
#include <utility>

namespace yoke::detail {
namespace {

struct JobFamilies {
  std::map<std::string, MakeJobType> by_prefix;
  std::mutex mutex;
  std::map<std::string, JobType> types;
};

JobFamilies& job_families() {
  // Never destroyed: a thread that was left behind may still use a type.
  static auto* const families = new JobFamilies;
  return *families;
}

}  // namespace

bool register_job_family(std::string prefix, MakeJobType make) {
  job_families().by_prefix[std::move(prefix)] = make;
  return true;
}

const JobType* find_in_job_families(const std::string& key) {
  JobFamilies& families = job_families();
  for (const auto& [prefix, make] : families.by_prefix) {
    if (!key.starts_with(prefix)) continue;
    const std::lock_guard lock(families.mutex);
    auto found = families.types.find(key);
    if (found == families.types.end()) found = families.types.emplace(key, make(key)).first;
    return &found->second;
  }
  return nullptr;
}

}  // namespace yoke::detail
