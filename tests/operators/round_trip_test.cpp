// What is written as lines reads back the same, or is refused.

#include <algorithm>
#include <fstream>
#include <iterator>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "operators/rows.hpp"
#include "support/local_cluster.hpp"
#include "support/property.hpp"
#include "support/temp_folder.hpp"

namespace yoke::test {
namespace {

using Cells = std::vector<std::string>;
/// Column by column, of which there are one to three.
using TextTable = std::vector<Cells>;

void write_table(const Cluster& cluster, const TextTable& table, const std::string& path,
                 const CsvFormat& format) {
  const auto column = [&](std::size_t i) { return dataset(table[i]); };
  if (table.size() == 1) return cluster.write(column(0), path, format);
  if (table.size() == 2) return cluster.write(zip(column(0), column(1)), path, format);
  cluster.write(zip(zip(column(0), column(1)), column(2)), path, format);
}

/// Each column by itself, so that no other name helps to find the header.
TextTable read_table(const std::string& path, const Cells& names, const CsvOptions& options = {}) {
  TextTable table;
  for (const std::string& name : names) {
    Cells& cells = table.emplace_back();
    for (const Text cell : csv<Text>(path, {name}, options).collect()) cells.emplace_back(cell);
  }
  return table;
}

Cells column_numbers(std::size_t count) {
  Cells numbers{"#1", "#2", "#3"};
  numbers.resize(count);
  return numbers;
}

std::size_t random_below(std::size_t end) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::size_t>(0, end));
}

/// Few kinds of piece in a table make it likelier that all its rows mislead in one way.
Cells awkward_pieces() {
  const Cells all{"",     "",     " ",    " ",     "\t", "\r",     "\n",     "\r\n",
                  "\"",   "\"\"", ",",    ";",     "|",  "\u00a0", "\ufeff", "\x1a",
                  "\v",   "#",    "sep=", "sep=;", "a",  "b",      "a;b;c",  "a|b\na|b",
                  "a\tb", "1",    "1,5",  "=1",    "é",  " a",     "a ",     ";a;\n"};
  Cells some(1 + random_below(4));
  for (std::string& piece : some) piece = all[random_below(all.size())];
  return some;
}

std::string awkward_text(const Cells& pieces) {
  std::string text;
  for (std::size_t count = random_below(3); count > 0; --count)
    text += pieces[random_below(pieces.size())];
  return text;
}

TextTable awkward_table(std::size_t least_rows) {
  const Cells pieces = awkward_pieces();
  TextTable table(1 + random_below(3), Cells(least_rows + random_below(5)));
  for (Cells& column : table) {
    if (random_below(5) == 0) continue;
    for (std::string& cell : column) cell = awkward_text(pieces);
  }
  return table;
}

/// Calls `property(cluster, path)` for each case.
void expect_of_files(int cases, const auto& property) {
  const TempFolder folder;
  run_locally({}, [&](Cluster& cluster) {
    expect_property(cases, [&] { property(cluster, folder.path_of("table")); });
  });
}

TEST(CsvRoundTrip, AnyTextReadsBackByItsColumnsNames) {
  expect_of_files(100, [](const Cluster& cluster, const std::string& path) {
    const TextTable table = awkward_table(0);
    const Cells pieces = awkward_pieces();
    Cells names{"a", "b", "c"};
    names.resize(table.size());
    if (random_below(2) == 0) {
      for (std::string& name : names)
        name.insert(0, awkward_text(pieces)).append(awkward_text(pieces));
    }
    RC_PRE(std::ranges::all_of(names,
                               [&](auto& name) { return std::ranges::count(names, name) == 1; }));
    for (std::size_t row = 0; row < table.front().size(); ++row)
      RC_PRE(!std::ranges::equal(names, table, {}, {}, [&](auto& cells) { return cells[row]; }));
    write_table(cluster, table, path, {.header = names});
    RC_ASSERT(read_table(path, names) == table);
    RC_ASSERT(read_table(path, column_numbers(table.size()), {.header_line = 1}) == table);
  });
}

TEST(CsvRoundTrip, AnyTextReadsBackWithNoHeaderUnderEachUsualSeparator) {
  expect_of_files(100, [](const Cluster& cluster, const std::string& path) {
    const TextTable table = awkward_table(1);
    write_table(cluster, table, path, {.separator = ",;\t|"[random_below(4)]});
    const CsvOptions options{.header_line = 0, .escape = '"'};
    RC_ASSERT(read_table(path, column_numbers(table.size()), options) == table);
  });
}

TEST(CsvRoundTrip, NamesThatLookLikeATitleOrASepLineAreTheHeader) {
  const TempFolder folder;
  const std::string path = folder.path_of("table");
  run_locally({}, [&](Cluster& cluster) {
    for (const Cells& names : {Cells{"sep=;"}, Cells{"sep=", ""}, Cells{"a", "", ""}, Cells{"a;b"},
                               Cells{"# a", " b"}}) {
      const TextTable table(names.size(), {"a", " b", "a;b"});
      write_table(cluster, table, path, {.header = names});
      EXPECT_EQ(read_table(path, column_numbers(names.size()), {.header_line = 1}), table)
          << names.front();
    }
  });
}

TEST(CsvRoundTrip, AFirstRowThatLooksLikeACommentIsKept) {
  const TempFolder folder;
  const std::string path = folder.path_of("table");
  const TextTable table{{"# a", "% b", "c"}};
  run_locally({}, [&](Cluster& cluster) { write_table(cluster, table, path, {}); });
  EXPECT_EQ(read_table(path, column_numbers(1), {.header_line = 0}), table);
}

TEST(CsvRoundTrip, ALongFirstCellMayHoldAnotherTable) {
  const TempFolder folder;
  const std::string path = folder.path_of("table");
  TextTable table{{"first", "second"}, {"", "short"}};
  for (int line = 0; line < 20'000; ++line) table[1][0] += "a;b\n";
  run_locally({}, [&](Cluster& cluster) { write_table(cluster, table, path, {}); });
  EXPECT_TRUE(read_table(path, column_numbers(2), {.header_line = 0}) == table);
}

TEST(CsvRoundTrip, ARowOfMissingValuesIsQuotedAndKept) {
  const TempFolder folder;
  const std::string path = folder.path_of("table");
  const std::vector<Maybe<double>> prices{{0, false}, {1.5, true}, {0, false}};
  run_locally({}, [&](Cluster& cluster) {
    cluster.write(zip(dataset(Cells{"", "", "x"}), dataset(prices)), path,
                  CsvFormat{.header = {"city", "price"}});
  });
  std::ifstream file(path);
  EXPECT_EQ(std::string(std::istreambuf_iterator<char>(file), {}),
            "city,price\n\"\",\"\"\n,1.5\nx,\n");
  EXPECT_THAT(read_table(path, {"price"}).front(), testing::ElementsAre("", "1.5", ""));
}

TEST(CsvRoundTrip, InAnyFileAQuotedRowOfEmptyCellsIsData) {
  const TempFolder folder;
  const std::string path = folder.write(
      "table", "\"Title\",\"\"\n\"\",\"\"\na,b\n\"\",\"\"\n,,,\n\"\",\"\",\"\"\nx,y\n,\n");
  EXPECT_EQ(read_table(path, {"a", "b"}), (TextTable{{"", "x"}, {"", "y"}}));
}

/// The error of a write on three ranks, which must leave no file.
template <class Data, class Format>
std::string refusal_of(const Data& data, const Format& format) {
  const TempFolder folder;
  const RunResult result = run_to_any_end({3, {"balance.policy=equal"}}, [&](Cluster& cluster) {
    cluster.write(data, folder.path_of("out"), format);
  });
  EXPECT_EQ(result.exit_code, 2);
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
  return result.error;
}

TEST(TextRoundTrip, AFieldThatWouldBreakItsRowIsRefused) {
  using testing::AllOf;
  using testing::HasSubstr;
  Rows rows(100, {"fine", 1});
  rows[77].first = "two\nlines";
  EXPECT_THAT(refusal_of(dataset_of(rows), TextFormat{}),
              AllOf(HasSubstr("item 77"), HasSubstr("'two\\nlines' holds a line end"),
                    HasSubstr("CsvFormat"), HasSubstr("raw")));
  EXPECT_THAT(refusal_of(Cells{"a\r"}, TextFormat{}), HasSubstr("a line end"));
  EXPECT_THAT(refusal_of(dataset_of({{"a\tb", 1}}), TextFormat{}), HasSubstr("the separator"));
  EXPECT_THAT(refusal_of(dataset_of({{"a", -1}}), TextFormat{'-'}), HasSubstr("'-1' holds"));
}

TEST(TextRoundTrip, ARefusedRowOfAFileIsNamedByItsLine) {
  const TempFolder folder;
  const std::string path = folder.write("in.csv", "a,b\nx,y\nx,\"\t\"\n");
  EXPECT_THAT(refusal_of(csv<Text, Text>(path, {"a", "b"}), TextFormat{}),
              testing::HasSubstr("in.csv' (line 3)"));
}

TEST(TextRoundTrip, AHeaderThatDoesNotFitIsRefused) {
  using testing::HasSubstr;
  const auto rows = dataset_of({{"a", 1}});
  EXPECT_THAT(refusal_of(rows, TextFormat{.header = {"a\tb", "c"}}), HasSubstr("the header"));
  EXPECT_THAT(refusal_of(range(1), TextFormat{.header = {"a\nb"}}), HasSubstr("the header"));
  EXPECT_THAT(refusal_of(rows, CsvFormat{.header = {"a"}}), HasSubstr("each of the 2 fields"));
}

}  // namespace
}  // namespace yoke::test
