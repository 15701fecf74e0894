#include "doctor/pci.hpp"

#include <algorithm>
#include <fstream>

namespace yoke::tools {
namespace {

namespace fs = std::filesystem;

constexpr std::uint32_t widest_link_lanes = 32;

template <class T>
T read_word(const fs::path& path) {
  T word{};
  std::ifstream(path) >> word;
  return word;
}

/// Virtual devices give 63 or 255.
std::uint32_t read_lanes(const fs::path& path) {
  const auto lanes = read_word<std::uint32_t>(path);
  return lanes <= widest_link_lanes ? lanes : 0;
}

}  // namespace

std::vector<PciCard> read_nvidia_cards(const fs::path& root) {
  std::vector<PciCard> cards;
  std::error_code ignored;
  for (const fs::path& device : fs::directory_iterator(root / "sys/bus/pci/devices", ignored)) {
    // Class 3 is display controllers. A card's audio and USB, and NVSwitches, are of others.
    if (read_word<std::string>(device / "vendor") != "0x10de" ||
        !read_word<std::string>(device / "class").starts_with("0x03")) {
      continue;
    }
    cards.push_back({device.filename(), fs::read_symlink(device / "driver", ignored).filename(),
                     read_lanes(device / "current_link_width"),
                     read_lanes(device / "max_link_width")});
  }
  std::ranges::sort(cards, {}, &PciCard::id);
  return cards;
}

}  // namespace yoke::tools
