#include "launcher/pmix.hpp"

#include <array>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include <dlfcn.h>

#include <yoke/comm/launch_policies.hpp>

// What MPI does not offer, from the PMIx library that it has loaded. The functions are looked up,
// since that library is not known when yoke is built. The layouts are those of PMIx's standard ABI.

namespace yoke::detail {
namespace {

struct PmixProcess {
  std::array<char, 256> job{};
  std::uint32_t rank = 0;
};

struct PmixValue {
  std::uint16_t type;
  union {
    bool flag;
    char* string;
    std::array<std::uint64_t, 3> widest;
  };
};

struct PmixInfo {
  std::array<char, 512> key;
  std::uint32_t flags;
  PmixValue value;
};

constexpr std::uint32_t pmix_whole_job = UINT32_MAX - 1;
constexpr std::uint16_t pmix_flag_type = 1;
constexpr std::uint16_t pmix_string_type = 3;

template <class Function>
Function* pmix_function(const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_DEFAULT, name));
}

}  // namespace

void await_ranks_of_srun() {
  const char* const job = std::getenv("PMIX_NAMESPACE");
  if (job == nullptr || !std::string_view(job).starts_with("slurm.pmix.")) return;
  const auto fence =
      pmix_function<int(const PmixProcess*, std::size_t, const PmixInfo*, std::size_t)>(
          "PMIx_Fence");
  if (fence == nullptr) return;
  const PmixInfo collect{{"pmix.collect"}, 0, {pmix_flag_type, {true}}};
  // If it fails, the ranks are no worse off than without it.
  fence(nullptr, 0, &collect, 1);
}

std::optional<LaunchPolicies> launch_policies() {
  if (std::getenv("PRTE_LAUNCHED") == nullptr) return std::nullopt;
  const auto init = pmix_function<int(PmixProcess*, void*, std::size_t)>("PMIx_Init");
  const auto finalize = pmix_function<int(const void*, std::size_t)>("PMIx_Finalize");
  const auto release = pmix_function<void(PmixValue*, std::size_t)>("PMIx_Value_free");
  const auto get =
      pmix_function<int(const PmixProcess*, const char*, const void*, std::size_t, PmixValue**)>(
          "PMIx_Get");
  PmixProcess process;
  if (init == nullptr || finalize == nullptr || get == nullptr || init(&process, nullptr, 0) != 0)
    return std::nullopt;
  process.rank = pmix_whole_job;
  const auto text_of = [&](const char* key) {
    PmixValue* value = nullptr;
    if (get(&process, key, nullptr, 0, &value) != 0) return std::string();
    std::string text =
        value->type == pmix_string_type && value->string != nullptr ? value->string : "";
    if (release != nullptr) release(value, 1);
    return text;
  };
  LaunchPolicies policies{text_of("pmix.mapby"), text_of("pmix.bindto")};
  finalize(nullptr, 0);
  return policies;
}

bool launched_away_from_mpirun_5() {
  // "NAMESPACE.RANK;ADDRESS" of the daemon that started this process. mpirun is itself daemon 0,
  // which holds whatever names its host goes by.
  const char* const server = std::getenv("PMIX_SERVER_URI4");
  if (std::getenv("PRTE_LAUNCHED") == nullptr || server == nullptr) return false;
  const std::string_view uri = server;
  return !uri.substr(0, uri.find(';')).ends_with(".0");
}

}  // namespace yoke::detail
