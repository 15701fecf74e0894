#include "io/path_guard.hpp"

#include <fstream>
#include <string>
#include <system_error>
#include <utility>

namespace yoke::detail {
namespace {

/// The script's $0, and so the fourth word of its command line.
constexpr const char* shell_name = "yoke-path-guard";

}  // namespace

PathGuard::PathGuard(const std::filesystem::path& path) {
  // The first removal may fail while other ranks still add files.
  constexpr const char* script =
      R"(trap '' HUP INT QUIT TERM USR1 USR2; read -r line; rm -rf -- "$1" || )"
      R"({ sleep 2; rm -rf -- "$1"; })";
  try {
    auto [read_end, write_end] = make_pipe();
    lifeline_ = std::move(write_end);
    shell_.emplace(Launch{.words = {"/bin/sh", "-c", script, shell_name, path},
                          .descriptors = {read_end.number(), -1, -1}},
                   0);
  } catch (const std::system_error&) {
    // The output matters more than what a kill would leave.
    lifeline_ = Descriptor();
  }
}

bool PathGuard::is_shell(pid_t process) {
  std::ifstream words("/proc/" + std::to_string(process) + "/cmdline");
  std::string word;
  for (int count = 0; count < 4; ++count) std::getline(words, word, '\0');
  return word == shell_name;
}

}  // namespace yoke::detail
