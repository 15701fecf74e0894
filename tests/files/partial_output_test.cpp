#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

#include <gtest/gtest.h>

#include "io/output_file.hpp"
#include "io/output_folder.hpp"
#include "io/path_guard.hpp"
#include "support/temp_folder.hpp"

namespace yoke::test {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void die_while_writing(const fs::path& folder) {
  const detail::OutputFile file(folder / "a.csv", false);
  file.append("1\n");
  const detail::OutputFolder parts(folder / "b/");
  std::ofstream(parts.partial_path() / "part-00000.csv") << "2\n" << std::flush;
  static_cast<void>(std::raise(SIGKILL));
  std::abort();
}

TEST(PartialOutputDeathTest, IsRemovedWhenItsWriterIsKilled) {
  const TempFolder temp;
  const std::string precious = temp.write("two words/precious", "");
  const fs::path folder = fs::path(precious).parent_path() / "$(x) *";
  fs::create_directory(folder);

  EXPECT_EXIT(die_while_writing(folder), testing::KilledBySignal(SIGKILL), "");
  for (int looks = 0; looks < 3000 && !fs::is_empty(folder); ++looks)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  EXPECT_TRUE(fs::is_empty(folder));
  EXPECT_TRUE(fs::exists(precious));
}

TEST(PathGuard, RemovesNothingWhenItEndsInOrder) {
  const TempFolder folder;
  const std::string file = folder.write("kept", "");
  {
    const detail::PathGuard guard(file);
  }
  EXPECT_TRUE(fs::exists(file));
}

}  // namespace
}  // namespace yoke::test
