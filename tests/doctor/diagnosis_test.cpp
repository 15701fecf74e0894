// What yoke doctor makes of machines that the tests do not have.

#include "doctor/diagnosis.hpp"

#include <fstream>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/temp_folder.hpp"

namespace yoke::tools {
namespace {

using namespace detail;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Two GPUs and four cores, with nothing amiss.
class Diagnosis : public testing::Test {
 protected:
  Diagnosis() {
    for (std::uint32_t core = 0; core < 4; ++core)
      rank.inventory.cores.push_back({CoreId{core}, core});
    rank.node_threads = rank.share.thread_budget = 4;
    rank.cuda = {.driver = 12040, .runtime = 12090};
    rank.nccl_version = "2.28.9";
    for (const char* id : {"0000:01:00.0", "0000:02:00.0"}) {
      rank.cards.push_back({id, "nvidia", 16, 16});
      rank.gpus.push_back({{.uuid = id, .name = "V100", .pci_id = id}});
    }
    rank.spill = {.path = "/scratch", .free_bytes = 1 << 30, .held_bytes = 1 << 20};
  }

  static std::vector<std::string> complaints_about(const std::vector<Node>& nodes) {
    std::vector<std::string> texts;
    for (const Finding& found : diagnose(nodes, 0)) {
      if (found.status == Finding::Status::ok) continue;
      texts.push_back(found.host + ": " + found.text + " => " + found.fix);
    }
    return texts;
  }
  void expect_only(const std::string& part) const {
    EXPECT_THAT(complaints_about({{"a", {rank}}}), ElementsAre(HasSubstr(part)));
  }

 public:
  Examination rank;
};

TEST_F(Diagnosis, ASoundNodeHasNoComplaint) {
  EXPECT_THAT(complaints_about({{"a", {rank}}}), IsEmpty());
}

TEST_F(Diagnosis, SaysWhyCardsOnTheBusAreNotUsed) {
  rank.gpus.pop_back();
  rank.visible_devices = "0";
  expect_only("1 GPU, but 2 NVIDIA GPUs on the PCI bus => unset CUDA_VISIBLE_DEVICES");
  rank.gpus.clear();
  rank.cuda = {.driver = 12040, .runtime = 13000};
  expect_only("for CUDA 12.4, and this program was built with CUDA 13.0 => upgrade");
  rank.cuda = {.driver = 0, .runtime = 13000};
  expect_only("no CUDA driver => install");
  rank.cards[1].driver = "nouveau";
  expect_only("replace nouveau");
  rank.cuda.reset();
  expect_only("built without CUDA");
}

TEST_F(Diagnosis, NamesANarrowSlot) {
  rank.cards[1].lanes = 4;
  expect_only("V100 at 0000:02:00.0 has 4 of its 16 lanes");
}

TEST_F(Diagnosis, NamesAGpuFarFromItsCores) {
  rank.gpus[0].info.near.memory = NumaId{1};
  expect_only("V100 at 0000:01:00.0 is on another NUMA node");
}

TEST_F(Diagnosis, NoticesAQuotaThatStarvesGpus) {
  rank.share.thread_budget = 1;
  expect_only("1 hardware thread to feed 2 GPUs");
}

TEST_F(Diagnosis, JudgesTheSpillFolder) {
  rank.spill.free_bytes = 1024;
  expect_only("1.0KiB free, less than the 1.0MiB");
  rank.spill.medium = SpillFolder::Medium::network;
  expect_only("across the network");
}

TEST_F(Diagnosis, NamesALinkFarSlowerThanTheOthers) {
  EXPECT_THAT(complaints_about({{"a", {rank}},
                                {"b", {rank}, 0, Link{1e-5, 1.1e9}},
                                {"c", {rank}, 0, Link{1e-4, 1.1e8}}}),
              ElementsAre(testing::StartsWith("c: 110 MB/s")));
}

TEST(Pci, ListsOnlyNvidiasGpus) {
  namespace fs = std::filesystem;
  const test::TempFolder folder;
  const auto add = [&](const char* id, const char* vendor, const char* kind, int lanes) {
    const fs::path device = fs::path(folder.path_of("sys/bus/pci/devices")) / id;
    fs::create_directories(device);
    std::ofstream(device / "vendor") << vendor << '\n';
    std::ofstream(device / "class") << kind << '\n';
    std::ofstream(device / "current_link_width") << lanes << '\n';
    std::ofstream(device / "max_link_width") << "16\n";
    return device;
  };
  fs::create_symlink("../../drivers/nvidia",
                     add("0000:3b:00.0", "0x10de", "0x030200", 8) / "driver");
  add("0000:3b:00.1", "0x10de", "0x040300", 8);
  add("0000:02:00.0", "0x1a03", "0x030000", 1);
  add("0000:01:00.0", "0x10de", "0x030000", 63);
  EXPECT_THAT(read_nvidia_cards(folder.path_of("")),
              ElementsAre(testing::FieldsAre("0000:01:00.0", "", 0, 16),
                          testing::FieldsAre("0000:3b:00.0", "nvidia", 8, 16)));
}

}  // namespace
}  // namespace yoke::tools
