#include <filesystem>
#include <numeric>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <yoke/yoke.hpp>

#include "csv/pieces.hpp"
#include "support/local_cluster.hpp"
#include "support/temp_folder.hpp"

namespace yoke::test {
namespace {

namespace fs = std::filesystem;

class Parts : public testing::Test {
 protected:
  static Strings names_in(const std::string& folder) {
    Strings names;
    for (const auto& entry : fs::directory_iterator(folder))
      names.push_back(entry.path().filename());
    std::ranges::sort(names);
    return names;
  }
  void write_numbers(const std::vector<int>& numbers) const {
    run_locally(
        {}, [&](Cluster& cluster) { cluster.write(numbers, output_, CsvFormat{.header = {"n"}}); });
  }
  Strings numbers_written() const { return read_pieces(csv<int>(output_, {"n"})).rows; }

  TempFolder folder_;
  std::string output_ = folder_.path_of("out/");
};

TEST_F(Parts, AreWrittenByAllRanksInOrderOfTheirNames) {
  constexpr std::uint64_t count = 1'700'000;
  const RunResult run =
      run_locally({.ranks = 3, .settings = {"balance.policy=equal"}}, [&](Cluster& cluster) {
        std::vector<std::uint64_t> numbers(count);
        std::iota(numbers.begin(), numbers.end(), 0);
        cluster.write(numbers, output_, BinaryFormat{});
        const auto read = records<std::uint64_t>(output_).collect();
        EXPECT_TRUE(std::vector<std::uint64_t>(read.begin(), read.end()) == numbers);
      });
  EXPECT_THAT(names_in(output_), testing::ElementsAre("_SUCCESS", "part-00000.bin",
                                                      "part-00001.bin", "part-00002.bin"));
  for (const ReportedDevice& device : run.jobs.at(0).devices) EXPECT_EQ(device.items, 1);
}

TEST_F(Parts, TakeThePlaceOfAnEarlierRunsAndItsPermissions) {
  write_numbers({1, 2});
  folder_.write("out/part-00007.csv", "n\n9\n");
  fs::permissions(output_, fs::perms::owner_all | fs::perms::group_read);
  write_numbers({});
  EXPECT_THAT(numbers_written(), testing::IsEmpty());
  EXPECT_EQ(fs::status(output_).permissions(), fs::perms::owner_all | fs::perms::group_read);
  EXPECT_THAT(names_in(folder_.path()), testing::ElementsAre("out"));
}

TEST_F(Parts, AFailedWriteLeavesTheOldFolderAndNothingElse) {
  write_numbers({1, 2});
  const RunResult run = run_to_failure({}, [&](Cluster& cluster) {
    cluster.write(std::vector<std::string>{"fine", "two\nlines"}, output_, TextFormat{});
  });
  EXPECT_THAT(run.error, testing::HasSubstr("a line end"));
  EXPECT_THAT(numbers_written(), testing::ElementsAre("1", "2"));
  EXPECT_THAT(names_in(folder_.path()), testing::ElementsAre("out"));
}

TEST_F(Parts, NeverReplaceAFolderWithOtherFiles) {
  write_numbers({1});
  folder_.write("out/thesis.tex", "precious");
  const RunResult run =
      run_to_failure({}, [&](Cluster& cluster) { cluster.write(range(3), output_, TextFormat{}); });
  EXPECT_THAT(run.error, testing::HasSubstr("it holds 'thesis.tex'"));
  EXPECT_TRUE(fs::exists(output_ + "thesis.tex"));
}

TEST_F(Parts, MayBeReadAndReplacedByTheRunThatWroteThem) {
  run_locally({}, [&](Cluster& cluster) {
    cluster.write(range(2), output_, JsonLinesFormat{{"n"}});
    cluster.write(jsonl<int>(folder_.path(), {"n"}), output_, CsvFormat{.header = {"n"}});
  });
  EXPECT_THAT(numbers_written(), testing::ElementsAre("0", "1"));
}

TEST_F(Parts, OfParquetReadBackAtAnySplit) {
  using Row = Tuple<Text, Maybe<std::int16_t>, Span<double>>;
  const std::string source = folder_.write("in", R"({"a":"x","b":-7,"c":[1,2.5]}
{"a":"","b":null,"c":[]}
{"a":"a longer text than one step copies","b":300,"c":[3]})");
  run_locally({}, [&](Cluster& cluster) {
    const Dataset<Row> rows =
        jsonl<Text, Maybe<std::int16_t>, Span<double>>(source, {"a", "b", "c"});
    cluster.write(rows, output_, ParquetFormat{{"a", "b", "c"}});
  });
  const auto rows = parquet<Text, Maybe<std::int8_t>, Span<float>>(output_, {"a", "b", "c"});
  for (std::uint64_t cut = 0; cut <= rows.size(); ++cut) {
    const Found found = read_pieces(rows, {cut});
    EXPECT_THAT(found.rows, testing::ElementsAre("x|-7|1|2.5", "|none|"));
    EXPECT_THAT(found.bad_offsets, testing::ElementsAre(2));
  }
}

}  // namespace
}  // namespace yoke::test
