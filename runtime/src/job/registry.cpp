#include "job/registry.hpp"

#include <map>
#include <set>
#include <typeindex>
#include <utility>

#include <fmt/core.h>

#include <yoke/api/error.hpp>

#include "base/build_id.hpp"
#include "base/type_names.hpp"
#include "job/job_families.hpp"

namespace yoke::detail {
namespace {

/// Filled before main, and only read after that.
template <class Entry>
struct Registry {
  std::map<std::string, Entry> by_key;
  std::map<std::type_index, std::string> keys;

  static Registry& instance() {
    // Never destroyed: a thread that was left behind may still use it.
    static auto* const registry = new Registry;
    return *registry;
  }

  const std::string& key_for(const std::type_info& type) {
    const auto [known, is_new] = keys.try_emplace(type, full_name(type));
    // Types in the unnamed namespaces of two files can share a name.
    while (is_new && by_key.contains(known->second)) known->second += '\'';
    return known->second;
  }

  const Entry& find(const std::string& key) const {
    const auto found = by_key.find(key);
    if (found == by_key.end()) throw Error(fmt::format("this program has no '{}'", key));
    return found->second;
  }
};

using Jobs = Registry<JobType>;
using Sources = Registry<RestoreSource>;

/// An address in the object file of each registration.
std::vector<const void*>& registered_addresses() {
  static auto* const addresses = new std::vector<const void*>;
  return *addresses;
}

const GpuBackend* registered_backend = nullptr;
std::set<std::string> added_signature_lines;

std::string sizes_of(const Schema& schema) {
  std::string text;
  for (const ColumnType& column : schema) {
    text += fmt::format(" {}{}", column.element_bytes, column.is_span ? "[]" : "");
  }
  return text;
}

}  // namespace

bool register_job(JobType type) {
  registered_addresses().push_back(type.call);
  if (type.backend != nullptr) register_backend(type.backend);
  JobType& entry = Jobs::instance().by_key[Jobs::instance().key_for(*type.call)];
  if (entry.backend == nullptr) entry = std::move(type);
  return true;
}

bool register_backend(const GpuBackend* backend) {
  registered_backend = backend;
  return true;
}

std::string register_source(const std::type_info& type, RestoreSource restore) {
  registered_addresses().push_back(reinterpret_cast<const void*>(restore));
  const std::string& key = Sources::instance().key_for(type);
  Sources::instance().by_key[key] = restore;
  return key;
}

std::string job_key(const std::type_info& call) { return Jobs::instance().keys.at(call); }

const JobType& find_job(const std::string& key) {
  const JobType* const made = find_in_job_families(key);
  return made != nullptr ? *made : Jobs::instance().find(key);
}

SourcePtr restore_registered_source(const SourceSpec& spec) {
  return Sources::instance().find(spec.kind)(spec.state);
}

bool has_registered_source(const std::string& kind) {
  return Sources::instance().by_key.contains(kind);
}

void add_to_signature(std::string line) { added_signature_lines.insert(std::move(line)); }

std::vector<std::string> program_signature() {
  std::vector<std::string> lines(added_signature_lines.begin(), added_signature_lines.end());
  for (const auto& [key, type] : Jobs::instance().by_key) {
    lines.push_back(fmt::format(
        "job {} ({} bytes)\t{}; state {}; key{}; output{}", short_name(*type.job), type.job_bytes,
        key, type.reducer.state_bytes, sizes_of(type.key), sizes_of(type.output)));
  }
  for (const auto& [key, restore] : Sources::instance().by_key) lines.push_back("source " + key);
  return lines;
}

const std::string& program_build_id() {
  // Never destroyed, like the registries.
  static const auto* const id = new std::string(build_id_of(registered_addresses()));
  return *id;
}

const GpuBackend* gpu_backend() { return registered_backend; }

CpuLevel cpu_level() {
#if defined(__x86_64__)
  static const CpuLevel level = [] {
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__builtin_cpu_supports("bmi2")) {
      return CpuLevel::baseline;
    }
    const bool wide = __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512vl");
    return wide ? CpuLevel::avx512 : CpuLevel::avx2;
  }();
  return level;
#else
  return CpuLevel::baseline;
#endif
}

}  // namespace yoke::detail
