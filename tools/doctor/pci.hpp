#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace yoke::tools {

/// An NVIDIA GPU as Linux sees it, with or without a driver.
struct PciCard {
  std::string id;
  /// The kernel module that has it; empty if none does.
  std::string driver{};
  /// Of its link, now and at most; 0 where Linux does not say. The speed of a lane is left out,
  /// because an idle GPU lowers it.
  std::uint32_t lanes = 0;
  std::uint32_t most_lanes = 0;

  void fields(auto& archive) { archive(id, driver, lanes, most_lanes); }
};

/// In the order of their ids. /sys is looked for under `root`.
std::vector<PciCard> read_nvidia_cards(const std::filesystem::path& root = "/");

}  // namespace yoke::tools
