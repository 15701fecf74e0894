#include <atomic>
#include <future>
#include <latch>
#include <set>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <yoke/yoke.hpp>

#include "base/thread_team.hpp"
#include "csv/pieces.hpp"
#include "data/sharded_source.hpp"
#include "files/reading.hpp"
#include "files/saving.hpp"
#include "io/scratch_bytes.hpp"
#include "support/local_cluster.hpp"

namespace yoke::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct EmptyShard final : detail::Shard {
  std::uint64_t bytes() const override { return 1; }
  void read(detail::ItemRange, detail::BatchWriter) const override {}
};

TEST(ShardCache, DecodesOnceAndDropsWhatHasBeenRead) {
  const std::vector<std::uint64_t> ends{10, 20};
  int decodes = 0;
  const auto decode = [&](std::size_t) {
    ++decodes;
    return std::make_shared<EmptyShard>();
  };
  detail::ShardCache cache(ends, {decode, [](std::size_t) { return false; }});
  const std::weak_ptr first = cache.get(0, 4);
  EXPECT_FALSE(first.expired());
  cache.get(0, 6);
  EXPECT_TRUE(first.expired());
  EXPECT_EQ(decodes, 1);
}

TEST(ShardCache, AThreadThatWouldWaitDecodesTheNextShard) {
  if (detail::ThreadTeam().threads() == 1) GTEST_SKIP() << "there is one core";
  const std::vector<std::uint64_t> ends{10, 20};
  std::latch both_decoding(2);
  const auto decode = [&](std::size_t) {
    both_decoding.arrive_and_wait();
    return std::make_shared<EmptyShard>();
  };
  detail::ShardCache cache(ends, {decode, [](std::size_t) { return false; }});
  auto other = std::async(std::launch::async, [&] { return cache.get(0, 1); });
  const auto own = cache.get(0, 1);
  EXPECT_EQ(own, other.get());
}

TEST(ScratchBytes, GoOnInTheSpillFolder) {
  const TempFolder folder;
  detail::ScratchBytes bytes(folder.path());
  std::string piece;
  for (int i = 0; i < 1'000'003; ++i) piece += static_cast<char>(i % 251);
  for (int i = 0; i < 136; ++i) bytes.append(piece);
  std::string read(piece.size(), ' ');
  for (const std::uint64_t copy : {0U, 1U, 133U, 134U, 135U}) {
    bytes.read(copy * piece.size(), read.data(), read.size());
    EXPECT_TRUE(read == piece) << copy;
  }
}

class Shards : public testing::Test {
 protected:
  void add(const std::string& text) {
    folder_.write(fmt::format("{:03}.gz", shards_++), gzipped(text));
  }

  TempFolder folder_;
  int shards_ = 0;
};

TEST_F(Shards, GiveEachLineOnceAtAnySplit) {
  add("one\ntwo\r\n" + std::string(500, 'x') + "\nfour");
  add("");
  folder_.write("001.txt", "plain\nfile\n");
  add("a\nb\n");
  const Strings expected{"one", "two", std::string(500, 'x'), "four", "plain", "file", "a", "b"};
  const Dataset<Text> text = lines(folder_.path());
  const Dataset<Text> pairs = lines(folder_.path(), 2);
  ASSERT_NE(detail::ShardedSource::in(*untyped(text)), nullptr);
  for (std::uint64_t cut = 0; cut < text.size(); ++cut) {
    EXPECT_EQ(read_cut(text, {cut, cut * 7}).items, expected);
    EXPECT_THAT(read_cut(pairs, {cut}).items,
                ElementsAre("one\ntwo", expected[2] + "\nfour", "plain\nfile", "a\nb"));
  }
}

TEST_F(Shards, OfCsvMayDifferInColumnOrder) {
  add("city,n\nOslo,1\n");
  add("n;city\n2;\"Rome\nRM\"\n");
  const Found found = read_in_steps(csv<Text, int>(folder_.path(), {"#1", "#2"}), 3);
  EXPECT_THAT(found.rows, ElementsAre("Oslo|1", "Rome\nRM|2"));
  EXPECT_THAT(found.offsets, ElementsAre(7, 7));
}

struct LocateLines {
  using Value = Tuple<std::uint64_t, std::uint32_t, std::uint64_t>;

  YOKE_HD void map(Text line, auto& emit) const {
    if (line == "bad") return emit.fail("it is bad");
    emit(Value(emit.position().index, emit.position().file, emit.position().offset));
  }
};

TEST_F(Shards, OffsetsCountUnpackedBytesAndIndexesRise) {
  constexpr std::uint64_t rows = 3000;
  std::string text;
  for (std::uint64_t row = 0; row < rows; ++row) text += "line\n";
  for (int shard = 0; shard < 7; ++shard) add(text);
  run_locally({.ranks = 3, .settings = {"balance.policy=equal"}, .gpus = 1}, [&](Cluster& cluster) {
    std::uint64_t row = 0;
    std::optional<std::uint64_t> last_index;
    for (const auto [index, file, offset] :
         cluster.run(LocateLines{}, lines(folder_.path())).collect()) {
      ASSERT_EQ(std::pair(std::uint64_t{file}, offset), std::pair(row / rows, row % rows * 5));
      ASSERT_LT(std::exchange(last_index, index), index);
      ++row;
    }
    EXPECT_EQ(row, 7 * rows);
  });
}

TEST_F(Shards, TheFirstBadLineIsNamed) {
  std::string text;
  for (int row = 0; row < 5000; ++row) text += std::to_string(row) + '\n';
  add(text);
  for (int shard = 1; shard < 6; ++shard) add(shard == 1 ? text + "bad\n" : "bad\n" + text);
  const RunResult run =
      run_to_failure({.ranks = 3, .settings = {"balance.policy=equal"}},
                     [&](Cluster& cluster) { cluster.run(LocateLines{}, lines(folder_.path())); });
  EXPECT_THAT(run.error, HasSubstr("001.gz' (line 5001): it is bad"));
}

}  // namespace
}  // namespace yoke::test
