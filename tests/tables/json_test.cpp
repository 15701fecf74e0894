#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <yoke/api/tables.hpp>

#include "csv/pieces.hpp"
#include "support/temp_folder.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t*, std::size_t);

namespace yoke::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class JsonLines : public testing::Test {
 protected:
  std::string file(std::string_view bytes) const { return folder_.write("t.jsonl", bytes); }

  TempFolder folder_;
};

TEST_F(JsonLines, FieldsAreFoundByPathInAnyOrderAndAtAnySplit) {
  const std::string text =
      "\xef\xbb\xbf{\"a\":\"x\\u00e9\\n\",\"b\":{\"c\":1},\"d\":[1,2.5]}\r\n"
      "\r\n"
      " { \"d\" : [], \"b.c\" : \"-2\", \"other\" : {\"a\":0}, \"a\" : 7 } \n"
      "{\"a\":{\"k\": [true, null]},\"b\":null,\"d\":3}\n"
      "{\"b\":{\"c\":3.0},\"a\":null,\"d\":[true]}";
  const auto rows = jsonl<Text, Maybe<std::int8_t>, Span<double>>(file(text), {"a", "b.c", "d"});
  for (std::uint64_t cut = 0; cut <= text.size(); ++cut) {
    const Found found = read_pieces(rows, {cut});
    EXPECT_THAT(found.rows,
                ElementsAre("x\u00e9\n|1|1|2.5", "7|-2|", R"({"k":[true,null]}|none|3)", "|3|1"));
    EXPECT_THAT(found.offsets,
                ElementsAre(3, text.find(" { "), text.find(R"({"a":{"k)"), text.rfind('\n') + 1));
    LLVMFuzzerTestOneInput(reinterpret_cast<const std::uint8_t*>(text.data()), cut);
  }
}

TEST_F(JsonLines, AFieldInAnotherCaseIsNotTakenForAnAbsentOne) {
  const Strings files{
      folder_.write("1", "{\"t\":1,\"T\":2,\"u\":{\"é\":3}}\n{\"t\":null,\"T\":4}\n"),
      folder_.write("2", "{\"T\":5}\n{\"t\":6,\"U\":{}}\n{\"t\":7,\"u\":{\"É\":8}}\n")};
  const Found found = read_pieces(jsonl<Maybe<int>, Text>(files, {"t", "u.é"}));
  EXPECT_THAT(found.rows, ElementsAre("1|3", "none|"));
  EXPECT_THAT(found.causes, ElementsAre(HasSubstr("'t' is absent, and 'T' is there"),
                                        HasSubstr("'u' is absent"), HasSubstr("'u.é' is absent")));
  EXPECT_THAT(read_pieces(jsonl<Text, Text>(files, {"t", "T"})).rows,
              ElementsAre("1|2", "|4", "|5", "6|", "7|"));
}

TEST_F(JsonLines, ABadLineIsOneBadRow) {
  const std::string text = R"({"k":"first","n":1}
{"k":"cut","n":
[1]
{"k":"absent"}
{"k":"large","n":128}
{"k":"fraction","n":1.5}
{"k":"twice","n":1,"n":2}
{"k":"python","n":NaN}
{"k":"two","n":1}{"k":"objects","n":1}
{"k":"last","n":2})";
  const Found found = read_pieces(jsonl<Text, std::int8_t>(file(text), {"k", "n"}));
  EXPECT_THAT(found.rows, ElementsAre("first|1", "last|2"));
  EXPECT_THAT(found.offsets, ElementsAre(0, text.rfind('\n') + 1));
  EXPECT_THAT(found.causes,
              ElementsAre(HasSubstr("not valid JSON"), HasSubstr("not a JSON object"),
                          HasSubstr("null or absent"), HasSubstr("from -128 to 127"),
                          HasSubstr("'1.5' in the field 'n'"), HasSubstr("'n' is there twice"),
                          HasSubstr("null in place of NaN"), HasSubstr("not valid JSON")));
}

TEST_F(JsonLines, AMissingFieldOrAWrongTypeListsTheFields) {
  const std::string path = file(R"({"name":"a","at":{"x":1}})");
  const std::string fields = "the fields are 'name' (string), 'at' (object), 'at.x' (number)";
  EXPECT_THAT([&] { jsonl<Text>(path, {"nmae"}); },
              ThrowsMessage<InputError>(HasSubstr("no field 'nmae'; " + fields)));
  EXPECT_THAT([&] { jsonl<double>(path, {"name"}); },
              ThrowsMessage<InputError>(HasSubstr("'name' cannot be read as a number; " + fields)));
}

TEST_F(JsonLines, AFieldThatOnlyALateLineHasIsFound) {
  std::string text;
  for (int line = 0; line < 20'000; ++line) text += "{\"early\":1}\n";
  const std::string path = file(text + R"({"late":{"x":5}})");
  EXPECT_THAT(jsonl_columns(path), ElementsAre("early", "late.x"));
  EXPECT_EQ(read_pieces(jsonl<Maybe<int>>(path, {"late.x"})).rows.back(), "5");
}

TEST_F(JsonLines, OneDocumentIsRefusedAsSuch) {
  EXPECT_THAT([&] { jsonl<Text>(file(R"([{"a":1}])"), {"a"}); },
              ThrowsMessage<InputError>(HasSubstr("JSON array")));
  EXPECT_THAT([&] { jsonl<Text>(file("{\n  \"a\": 1\n}\n"), {"a"}); },
              ThrowsMessage<InputError>(HasSubstr("a JSON object on each line")));
}

TEST_F(JsonLines, IsToldFromCsvThatStartsWithABrace) {
  EXPECT_EQ(table_kind(file("\n{ \"a\":1}")), TableKind::jsonl);
  EXPECT_EQ(table_kind(file("{f81d4fae},1\n")), TableKind::csv);
}

}  // namespace
}  // namespace yoke::test
