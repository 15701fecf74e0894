#include <array>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "csv/pieces.hpp"
#include "support/temp_folder.hpp"

namespace yoke::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Csv : public testing::Test {
 protected:
  std::string file(std::string_view bytes) const { return folder_.write("t.csv", bytes); }

  Dataset<Tuple<Text, Maybe<double>>> prices(std::string_view bytes,
                                             const CsvOptions& options = {}) const {
    return csv<Text, Maybe<double>>(file(bytes), {"city", "price"}, options);
  }

  /// The rows, or the message of the first thing that is wrong.
  template <class Open>
  static std::string outcome_of(Open open) {
    try {
      std::string rows;
      for (const auto& row : open().collect()) rows += spell(row) + " ";
      return rows;
    } catch (const InputError& error) {
      return error.what();
    }
  }
  std::string outcome(std::string_view bytes, const CsvOptions& options = {}) const {
    return outcome_of([&] { return prices(bytes, options); });
  }
  template <class T>
  std::string number(const std::string& cell, const CsvOptions& options = {}) const {
    return outcome_of([&] { return csv<T>(file("a;b\nx;" + cell), {"b"}, options); });
  }

  TempFolder folder_;
};

TEST_F(Csv, FilesAsPeopleSaveThemGiveTheSameRows) {
  for (const char* bytes : {
           "city,price\nOslo,1.5\n00501,\n",
           "\xef\xbb\xbf\"city\",price\r\nOslo,1.5\r\n00501,",
           "city,price\rOslo,1.5\r00501,\r\x1a",
           "price\tcity\n1.5\tOslo\n\t00501\n",
           "city|price\nOslo|+15e-1\n00501| \n",
           "city;price\nOslo;1,5\n00501;\n",
           "city,price\nOslo,\"1,5\"\n00501,\"\"\n",
           "sep=:\r\ncity:price\r\nOslo:1.5\r\n00501:\r\n",
           " CITY ,\"Price\xc2\xa0\"\nOslo, 1.5\t\n00501,\n",
           "city, price\nOslo, 1.5\n00501, \n",
           "city  | price\nOslo  | 1.5\n00501 |\n",
           "price, city\n1.5, \"Oslo\" \n, 00501\n",
           "Prices\nSpring\nAll shops\ncity,price\nOslo,1.5\n00501,\n",
           "Prices, by city\n\ncity,price\nOslo,1.5\n00501,\n",
           "Prices, by city\ncity;price\nOslo;1,5\n00501;\n",
           "city,,\n,,\nid,city,price\n1,Oslo,1.5\n2,00501,\n",
           "Shops,,,Money\nid,city,tax,price\n1,Oslo,0,1.5\n2,00501,0,\n",
           "# a comment, with a comma\ncity,price\nOslo,1.5\n00501,\n",
           "\n\ncity,price\n\nOslo,1.5\n \n,,,\n\"\",\"\",\"\"\n00501,\n,\n\n",
           "city,price\nOslo,1.5,\n00501,,\n",
           "city,price,\nOslo,1.5\n00501,\n",
           "note,city,price\n5\" nails,Oslo,1.5\n\"a,\n\"\"b\",00501,\n",
       }) {
    EXPECT_EQ(outcome(bytes), "Oslo|1.5 00501|none ") << bytes;
  }
}

TEST_F(Csv, TextKeepsItsSpacesUnlessTheWholeFileIsPadded) {
  EXPECT_EQ(outcome("city, price\n a ,1\nb,2"), " a |1 b|2 ");
  EXPECT_EQ(outcome("city,price\n a ,1\n\" b\",2", {.trim = true}), "a|1  b|2 ");
  EXPECT_EQ(outcome("city\tprice\n\"a\t1\nb\"\t2", {.quotes = false}), "\"a|1 b\"|2 ");
}

TEST_F(Csv, EachFileHasItsOwnHeaderAndDialect) {
  folder_.write("d/1", "city,price\nOslo,1.5\n");
  folder_.write("d/2", "");
  folder_.write("d/3", "Title\nPRICE;City\n2,5;Rome");
  const auto data = csv<Text, double>(folder_.path_of("d"), {"city", "price"});
  EXPECT_THAT(read_pieces(data).rows, ElementsAre("Oslo|1.5", "Rome|2.5"));

  const detail::HostBatch batch = [&] {
    detail::HostBatch read;
    read.reset(2);
    untyped(data)->read(0, data.size(), detail::BatchWriter(read));
    return read;
  }();
  const Position rome = batch.origins_view().position_of(1);
  EXPECT_THAT((std::array<std::uint64_t, 3>{rome.index, rome.file, rome.offset}),
              ElementsAre(37, 2, 17));
}

TEST_F(Csv, AListOfColumnsIsOneCanonicalText) {
  const auto joined = [&](std::string_view bytes, const Strings& names) {
    return read_pieces(csv<Text>(file(bytes), {names})).rows;
  };
  EXPECT_THAT(joined("a;b;c\n\"x\";1,5;\"\"\"\n\"\n;5\" y;", {"c", "a", "b"}),
              ElementsAre("\"\"\"\n\",x,\"1,5\"", ",,\"5\"\" y\""));
  EXPECT_THAT(joined("a,b,c\n1,,3\n", {"b", "c", "a", "a"}), ElementsAre(",3,1,1"));
  EXPECT_THAT(joined("a,b\n1,2\n", {}), ElementsAre(""));
  EXPECT_THROW(csv<int>(file("a,b\n"), {{"a", "b"}}), InputError);
}

TEST_F(Csv, RowsOfNumbersComeInTheOrderAsked) {
  const auto rows = csv_rows<float>(file("a,b,c\n1,x,3\n4,y,6.5\n"), {"c", "a"});
  EXPECT_THAT(read_pieces(rows).rows, ElementsAre("3|1", "6.5|4"));
}

TEST_F(Csv, TheColumnsAreListedWithoutKnowingAny) {
  EXPECT_THAT(csv_columns(file("Title;;\n Größe ;\"a,b\";\n1,5;2,5;\n")),
              ElementsAre("Größe", "a,b"));
  EXPECT_THAT(csv_columns(file("value\n1,5\n2,5\n")), ElementsAre("value"));
  EXPECT_THAT(csv_columns(file("1,2\n3,4\n"), {.header_line = 0}), ElementsAre("#1", "#2"));
  EXPECT_EQ(outcome_of([&] { return csv<int>(file("ÜBER  all,x\n1,2"), {"über all"}); }), "1 ");
}

TEST_F(Csv, AMissingNumberAndItsPaddingAreZeros) {
  const detail::HostBatch batch =
      detail::read_whole(*untyped(csv<Maybe<std::uint16_t>>(file("a,b\nx,258\ny,\n"), {"b"})));
  const detail::Buffer& data = batch.columns[0].data;
  EXPECT_EQ(std::string(data.as<char>(), data.size()), std::string("\2\1\1\0\0\0\0\0", 8));
  EXPECT_EQ(outcome("city,price\na,NA\nb,-999\n", {.missing = {"NA", "-999"}}), "a|none b|none ");
}

TEST_F(Csv, NumbersAreReadAsPeopleWriteThem) {
  const std::pair<const char*, const char*> numbers[] = {
      {"1.234,5", "1234.5 "}, {"1,234.5", "1234.5 "},    {"1 234", "1234 "},
      {"1'234.5", "1234.5 "}, {"0,125", "0.125 "},       {",5", "0.5 "},
      {"5.", "5 "},           {"\u22122", "-2 "},        {"1,5E+3", "1500 "},
      {"-0", "-0 "},          {"1.234.567", "1234567 "}, {"1e-400", "0 "},
      {"-inf", "-inf "}};
  for (const auto& [cell, value] : numbers) EXPECT_EQ(number<double>(cell), value) << cell;
  for (const char* cell : {"-", ".", "-.", "1.2.3", "12,34.5", "1e", "0x10", "+-1", "1-", "$5",
                           "1 2", "1234.5678.9", "12345678-9"}) {
    EXPECT_THAT(number<double>(cell, {.decimal = '.'}), HasSubstr("is not a number")) << cell;
  }
  EXPECT_THAT(number<float>("1e39"), HasSubstr("out of range"));
  // Its nearest double is halfway between two floats.
  EXPECT_EQ(number<float>("9007199791611905"), spell(9007199791611905.0F) + " ");
}

TEST_F(Csv, IntegersAreExactOrRefused) {
  EXPECT_EQ(number<std::int64_t>("-9223372036854775808"), "-9223372036854775808 ");
  EXPECT_EQ(number<std::int64_t>("9007199254740993"), "9007199254740993 ");
  EXPECT_EQ(number<std::uint64_t>("18446744073709551615"), "18446744073709551615 ");
  EXPECT_EQ(number<int>("3.0"), "3 ");
  EXPECT_THAT(number<int>("3.5"), HasSubstr("not written as a whole number"));
  EXPECT_THAT(number<std::int8_t>("128"), HasSubstr("out of range, which is -128 to 127"));
  EXPECT_THAT(number<std::uint64_t>("-1"), HasSubstr("out of range"));
  EXPECT_THAT(number<int>(""), HasSubstr("column 'b' is empty"));
}

TEST_F(Csv, WhatIsAmbiguousNamesTheOptionThatSettlesIt) {
  for (const char* bytes :
       {"city;price\na;1,234", "city;price\na;1.234", "city,price\na,\"1,234\""}) {
    EXPECT_THAT(outcome(bytes), AllOf(HasSubstr("line 2: '1"), HasSubstr("option decimal")));
  }
  EXPECT_EQ(outcome("city,price\na,1.234"), "a|1.234 ");
  EXPECT_EQ(outcome("city;price;tax\na;1,234;0,5"), "a|1.234 ");
  EXPECT_THAT(outcome("city\tprice\ttax\na\t1.234\t0,5"), HasSubstr("option decimal"));
  EXPECT_EQ(outcome("city;price\na;1,234", {.decimal = '.'}), "a|1234 ");
  EXPECT_EQ(outcome("city;price\na;1,234\nb;1.000\nc;0,5"), "a|1.234 b|1000 c|0.5 ");
  EXPECT_THAT(outcome("city;price\na;1,5\nb;2,5\nc;3.5"),
              HasSubstr("no number with a decimal comma"));

  EXPECT_THAT(outcome("City,CITY,price\na,b,1"), HasSubstr("ask for '#1' or '#2'"));
  EXPECT_EQ(outcome("City,city,price\na,b,1"), "b|1 ");

  const char* names_further_down = "a,b\ncity,price\nx,1";
  EXPECT_THAT(outcome(names_further_down),
              HasSubstr("if line 2 is the header, set the CSV option header_line"));
  EXPECT_EQ(outcome(names_further_down, {.header_line = 2}), "x|1 ");

  const auto first_column = [&](const char* bytes) {
    return outcome_of([&] { return csv<Text>(file(bytes), {"#1"}); });
  };
  EXPECT_THAT(first_column("a,b;c\nd,e;f"),
              HasSubstr("could be ',' or ';'; set the CSV option delimiter"));
  EXPECT_THAT(first_column("1,2\n3,4"), HasSubstr("could be a header or data"));
}

TEST_F(Csv, AMissingColumnListsThoseThatExist) {
  EXPECT_THAT(outcome("Title\ncity;cost\na;1,5"),
              HasSubstr("line 2: there is no column 'price'; the columns are 'city', 'cost'"));
  EXPECT_THAT(outcome(""), HasSubstr("is empty"));
  EXPECT_THAT(outcome(std::string_view("PK\3\4\0\0", 6)), HasSubstr("zip"));
  EXPECT_THAT(outcome("\"city,price\n"), HasSubstr("never closed"));
  EXPECT_EQ(outcome("city,price"), "");
}

TEST_F(Csv, BadRowsAreSetAsideAndTheRestAreRead) {
  const Found found =
      read_pieces(prices("city,price\na,1\nb\nc,x\nd,4,5\n\"e\"e,6\nf,7\n\"g,8\nh,9\n"));
  EXPECT_THAT(found.rows, ElementsAre("a|1", "f|7"));
  EXPECT_THAT(found.offsets, ElementsAre(11, 34));
  EXPECT_THAT(found.bad_offsets, ElementsAre(15, 17, 21, 27, 38, 43));
  EXPECT_THAT(found.causes,
              ElementsAre("1 cell where 2 are expected: 'b'",
                          HasSubstr("'x' in column 'price' is not a number"), HasSubstr("3 cells"),
                          HasSubstr("follows a closing quote"),
                          HasSubstr("never closed, in a row that runs over 2 lines"), testing::_));
  EXPECT_THAT(outcome("city,price\r\n\"a\r\nb\",1\r\n\r\nc,x\r\n"),
              HasSubstr("t.csv' line 5: 'x'"));
}

TEST_F(Csv, TextInAMessageIsShortAndPrintable) {
  const std::string message = outcome("city,price\na,é\x1b\xff{}" + std::string(5000, 'z'));
  EXPECT_THAT(message, AllOf(HasSubstr("'é\\x1b\\xff{}zz"), HasSubstr("z...'")));
  EXPECT_LT(message.size(), 300 + folder_.path().size());
}

TEST_F(Csv, WhatIsPastALimitIsRefused) {
  const std::string longest = "city,price\n\"" + std::string(199'996, '\n') + "\",1";
  for (const char* end : {"", "\n"}) {
    const Found found = read_in_steps(prices(longest + end, {.most_row_bytes = 200'000}), 30'000);
    EXPECT_THAT(found.offsets, ElementsAre(11));
    EXPECT_THAT(found.causes, IsEmpty());
    EXPECT_THAT(outcome(longest + "0" + end, {.most_row_bytes = 200'000}),
                HasSubstr("line 2: the row has more than 200000 bytes"));
  }
  EXPECT_THAT(outcome(std::string(100'000, 'x'), {.most_row_bytes = 1000}),
              HasSubstr("no whole row"));
  EXPECT_THAT(outcome("city,price" + std::string(99'999, ',')),
              HasSubstr("more than 100000 columns"));
  EXPECT_THAT(outcome("city,price", {.delimiter = '"'}),
              HasSubstr("neither a quote nor a newline"));
}

}  // namespace
}  // namespace yoke::test
