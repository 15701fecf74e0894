// Files that leave something open: whether there is a header, where comments end, what a quote is.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "csv/pieces.hpp"
#include "support/temp_folder.hpp"

namespace yoke::test {
namespace {

class CsvEvidence : public testing::Test {
 protected:
  /// The rows and then the causes of bad ones, which every split must agree on; or else the error.
  template <class Second = Text>
  std::string read(const Strings& files, const CsvOptions& options = {}, const char* first = "#1",
                   const char* second = "#2") const {
    Strings paths;
    for (const std::string& bytes : files)
      paths.push_back(folder_.write(std::to_string(paths.size()), bytes));
    try {
      const auto rows = csv<Text, Second>(paths, {first, second}, options);
      const Found found = read_pieces(rows);
      for (std::uint64_t cut = 1; cut < rows.size(); ++cut)
        EXPECT_EQ(read_pieces(csv<Text, Second>(paths, {first, second}, options), {cut}), found)
            << cut;
      std::string outcome;
      for (const std::string& row : found.rows) outcome += row + " ";
      for (const std::string& cause : found.causes) outcome += "!" + cause;
      return outcome;
    } catch (const InputError& error) {
      return error.what();
    }
  }

  TempFolder folder_;
};

TEST_F(CsvEvidence, DecidesWhetherTheFirstRowIsAHeader) {
  EXPECT_EQ(read({"from,to\na,b\n"}), "a|b ");
  EXPECT_EQ(read({"word,count\nword,1\n"}), "word|1 ");
  EXPECT_EQ(read({"a,4\nb,7\na,1\n"}), "a|4 b|7 a|1 ");
  EXPECT_EQ(read({"0.5,1.5\n1,2\n"}), "0.5|1.5 1|2 ");
  EXPECT_EQ(read({"Edges\n\nfrom,to\na,b\nb,c\n"}), "a|b b|c ");
  for (const char* unclear :
       {"a,b\nb,c\n", "land,2020\nPeru,7\n", "0,1\n1,2\n", "a,NA\nb,1\nc,2\n"})
    EXPECT_THAT(read({unclear}), testing::HasSubstr("could be a header or data")) << unclear;
  EXPECT_THAT(read({",from,to\n0,a,b\n"}), testing::HasSubstr("pandas' index"));
  EXPECT_THAT(read({"u,v\na,b\nb,c,x\nc,d,x\nd,e,x\n"}),
              testing::StartsWith("a|b !3 cells where 2"));
}

TEST_F(CsvEvidence, ALaterFileIsReadByTheFirstFilesNames) {
  EXPECT_EQ(read({"from,to\na,b\n", "to,from\nd,c\n"}), "a|b c|d ");
  EXPECT_EQ(read({"key,n\na,1\n", "b,2\nb,3\n"}), "a|1 b|2 b|3 ");
  EXPECT_THAT(read({"from,to\na,b\n", "c,d\ne,f\n"}),
              testing::HasSubstr("could be a header or data"));
}

TEST_F(CsvEvidence, AnEmptyRowIsSkippedOnlyWhereItIsPlainlyAGap) {
  const auto rows = [&](const char* bytes, std::optional<bool> keep = std::nullopt) {
    return read({bytes}, {.keep_empty_rows = keep}, "u", "v");
  };
  const char* const of_polars = "u,v\na,1\n,\nb,2\n,\n";
  EXPECT_THAT(rows(of_polars),
              testing::MatchesRegex("a.1 b.2 !the row is empty[^!]*keep_empty_rows[^!]*"));
  EXPECT_EQ(rows(of_polars, true), "a|1 | b|2 | ");
  EXPECT_EQ(rows(of_polars, false), "a|1 b|2 ");
  EXPECT_EQ(read<int>({of_polars}, {}, "u", "v"), "a|1 b|2 ");
  EXPECT_EQ(rows("u,v\r\na,1\r\n,\r\nb,2\r\n"), "a|1 b|2 ");
  EXPECT_EQ(rows("u,v\n\na,1\n,,\nb,2\n,\n,\n"), "a|1 b|2 ");
  EXPECT_EQ(read({",\na,1\n"}, {.header_line = 0, .keep_empty_rows = true}), "| a|1 ");
}

TEST_F(CsvEvidence, ABlankLineIsAnEmptyRowInAFileOfOneColumn) {
  for (const char* bytes :
       {"u\n\na\n\n\n\"b\n\n\"\n\n", "u\r\n\r\na\r\n\r\n\r\n\"b\n\n\"\r\n\r\n\x1a"}) {
    EXPECT_EQ(read({bytes}, {.keep_empty_rows = true}, "u", "u"), "| a|a | | b\n\n|b\n\n | ");
    EXPECT_EQ(read({bytes}, {.keep_empty_rows = false}, "u", "u"), "a|a b\n\n|b\n\n ");
  }
  EXPECT_THAT(read({"u\na\n\nb\n"}, {}, "u", "u"),
              testing::StartsWith("a|a b|b !the row is empty"));
  EXPECT_EQ(read({"u\na\nb\n\n\n"}, {}, "u", "u"), "a|a b|b ");
}

TEST_F(CsvEvidence, ARepeatedHeaderIsABadRow) {
  for (const char* joined : {"u,v\na,b\nu,v\nc,d\n", "\ufeffu,v\r\na,b\r\n\ufeffu,v\r\nc,d\r\n"})
    EXPECT_THAT(read({joined}, {}, "u", "v"),
                testing::StartsWith("a|b c|d !the row repeats the header"));
  EXPECT_EQ(read({"u,v\nu,v\n"}, {.header_line = 1}), "u|v ");
}

TEST_F(CsvEvidence, CommentsAboveTheDataArePassedOver) {
  for (const char* bytes : {
           "# A \"graph\n# Nodes: 3\tEdges: 2\n# From\tTo\n0\t1\n1\t2\n",
           "%%Market; matrix\n%\n0 1\n1 2\n",
           "#made by a program\nfrom,to\n0,1\n1,2\n",
           "   0    1  \r\n   1    2\r\n",
           "#from,to\n0,1\n1,2\n",
       })
    EXPECT_EQ(read<int>({bytes}), "0|1 1|2 ") << bytes;
  EXPECT_EQ(read({"# x y\n0 1\n"}, {}, "y", "x"), "1|0 ");
  EXPECT_EQ(read({"# of items,price\n3,4\n"}, {}, "# of items", "price"), "3|4 ");
}

TEST_F(CsvEvidence, AKeyMayStartWithTheMarkOfAComment) {
  EXPECT_EQ(read({"tag,n\n#a,1\n# b,2\n"}), "#a|1 # b|2 ");
  EXPECT_EQ(read({"# tags\n#a,1\n%b,2\nc,3\n"}, {.header_line = 0}), "#a|1 %b|2 c|3 ");
  EXPECT_EQ(read({"#a,1\n#b,2\n"}, {.header_line = 0}), "#a|1 #b|2 ");
}

TEST_F(CsvEvidence, SpacesPartColumnsOnlyWhereNothingElseDoes) {
  EXPECT_EQ(read({"name  age\n\"Ann Lee\"  7 \n"}, {}, "name", "age"), "Ann Lee|7 ");
  EXPECT_EQ(read({"full name\nAnn Lee\n"}, {}, "full name", "#1"), "Ann Lee|Ann Lee ");
  EXPECT_EQ(read({"sum\n1 234\n5 678\n"}, {}, "#1", "#1"), "1 234|1 234 5 678|5 678 ");
}

TEST_F(CsvEvidence, ADelimiterThatIsOnlyInsideQuotesIsNoCandidate) {
  EXPECT_EQ(read({"id,\"a;b;c\"\n1,\"d;e;f\"\n\n2,\"g;h;i\"\n"}), "1|d;e;f 2|g;h;i ");
}

TEST_F(CsvEvidence, BackslashesEscapeQuotesOnRequest) {
  const std::string spark = R"(u,v
"\"a\" b","c\\"
d\e,"\\\"
,f"
)";
  EXPECT_EQ(read({spark}, {.escape = '\\'}), "\"a\" b|c\\ d\\e|\\\"\n,f ");
  EXPECT_THAT(read({"u,v\n\"a \\\"b\\\"\",c\n"}), testing::HasSubstr("(--escape)"));
}

TEST_F(CsvEvidence, ALoneQuoteSwallowsNoRowInSilence) {
  const std::string lone = "u\tv\na\t\"one\nb\ttwo\nc\tthree\"\n";
  const std::string outcome = read({lone});
  EXPECT_THAT(outcome,
              testing::StartsWith("!a quote opens a cell, in a row that runs over 3 lines"));
  EXPECT_EQ(std::ranges::count(outcome, '!'), 3);
  EXPECT_EQ(read({lone}, {.quotes = false}), "a|\"one b|two c|three\" ");
  EXPECT_EQ(read({lone}, {.escape = '"'}), "a|one\nb\ttwo\nc\tthree ");
  EXPECT_EQ(std::ranges::count(read({"u,v\na,\"1\nb,2\nc,3\n"}), '!'), 3);
}

TEST_F(CsvEvidence, TextMustBeUtf8UnlessAnEncodingIsGiven) {
  const std::string western = "u,v\nM\xe1laga,\x80\nParis,x\n";
  EXPECT_THAT(read({western}),
              testing::AllOf(testing::StartsWith("Paris|x !"), testing::HasSubstr("(--encoding)")));
  EXPECT_EQ(read({western}, {.encoding = "windows-1252"}), "M\u00e1laga|\u20ac Paris|x ");
  EXPECT_EQ(read({western}, {.encoding = "bytes"}), "M\xe1laga|\x80 Paris|x ");
  EXPECT_THAT(read({western}, {.encoding = "klingon"}), testing::HasSubstr("no such encoding"));
  EXPECT_THAT(read({"\xfc,v\na,b\n"}, {}, "\u00fc", "v"), testing::HasSubstr("(--encoding)"));
}

TEST_F(CsvEvidence, MissingAppliesToTextAndToNumbersByValue) {
  EXPECT_EQ(
      read<Maybe<double>>({"k,n\nNA,-999.00\nNAB,-9.99e2\nx,-99\n"}, {.missing = {"NA", "-999"}}),
      "|none NAB|none x|-99 ");
}

}  // namespace
}  // namespace yoke::test
