// Any bytes, as a config file and as a --yoke-set, are refused with an InputError or can be used.

#include <yoke/api/error.hpp>

#include "config/settings.hpp"
#include "files/fuzzing.hpp"

using namespace yoke::detail;
using namespace yoke::test;

namespace {

void use(const std::vector<std::string>& files, const std::vector<std::string>& assignments) {
  try {
    const Settings settings = load_settings(files, assignments).for_host("node12.rack03");
    settings.for_job("WordCount");
    settings.filter.admits({"node12.rack03", "Tesla V100-SXM2", "GPU-5bfda7ef-0000"});
    if (settings.memory) require(settings.memory->of(1000) <= 1000, "memory limit");
  } catch (const yoke::InputError&) {  // NOLINT(bugprone-empty-catch): a refusal is right
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string text(as_text(data, size));
  use({save_input("config.toml", text)}, {});
  use({}, {text});
  return 0;
}
