#include <array>
#include <cstdint>
#include <cstdlib>

#include <dlfcn.h>

#include <yoke/comm/launch_policies.hpp>

// Open MPI 5 shows these in no variable, so PMIx is asked. Its functions are looked up, since a
// program built against Open MPI 4 also runs with 5. The layouts are those of PMIx's standard ABI.

namespace yoke::detail {
namespace {

struct PmixProcess {
  std::array<char, 256> job{};
  std::uint32_t rank = 0;
};

/// The start of a pmix_value_t.
struct PmixValue {
  std::uint16_t type;
  char* string;
};

constexpr std::uint32_t pmix_whole_job = UINT32_MAX - 1;
constexpr std::uint16_t pmix_string_type = 3;

template <class Function>
Function* pmix_function(const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_DEFAULT, name));
}

}  // namespace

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

}  // namespace yoke::detail
