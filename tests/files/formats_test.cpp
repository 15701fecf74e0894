#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "config/settings.hpp"
#include "data/reading.hpp"
#include "files/reading.hpp"
#include "files/saving.hpp"
#include "forms/checks.hpp"
#include "io/files.hpp"
#include "support/property.hpp"

namespace yoke::test {
namespace {

using namespace std::string_literals;

Strings lines_of(const std::string& saved, std::uint32_t item_lines = 1,
                 const char* name = "text") {
  const TempFolder folder;
  return collect_as<std::string>(lines(folder.write(name, saved), item_lines));
}

/// The compiler has done the encoding.
template <class Unit>
std::string saved_as(const std::basic_string<Unit>& text, bool big_endian) {
  std::string bytes = bytes_of(std::vector<Unit>(text.begin(), text.end()));
  for (auto unit = bytes.begin(); big_endian && unit != bytes.end(); unit += sizeof(Unit)) {
    std::reverse(unit, unit + sizeof(Unit));
  }
  return bytes;
}

TEST(Lines, AnyGroupingOfAnyFilesIsRightAtAnySplit) {
  expect_property(100, [] {
    const Strings pieces{"\n",
                         "\n",
                         "\r",
                         "\r\n",
                         " ",
                         "a",
                         "bc",
                         "\xef\xbb\xbf",
                         std::string(9000, 'x'),
                         std::string(9001, '\n')};
    const auto item_lines = *rc::gen::inRange<std::uint32_t>(1, 6);
    const TempFolder folder;
    TextRead expected;
    for (const char* name : {"a", "b", "c"}) {
      std::string text;
      for (auto count = *rc::gen::inRange(0, 40); count > 0; --count)
        text += *rc::gen::elementOf(pieces);
      if (*rc::gen::inRange(0, 4) == 0) std::ranges::replace(text, '\n', '\r');
      folder.write(name, *rc::gen::arbitrary<bool>() ? gzipped(text) : text);
      add_reference_groups(text, item_lines, expected);
    }
    const auto cuts = *rc::gen::arbitrary<std::vector<std::uint64_t>>();
    RC_ASSERT(read_cut(lines(folder.path(), item_lines), cuts) == expected);
  });
}

TEST(Lines, GroupsAreRightAtEverySplitAroundTheEdgeOfABlock) {
  const TempFolder folder;
  for (std::size_t first = 16'378; first < 16'386; ++first) {
    const std::string filler(first, 'x');
    const auto text = lines(folder.write("text", filler + "\na\r\nb\n\nc\nd"), 2);
    for (std::uint64_t cut = first - 2; cut <= text.size(); ++cut) {
      ASSERT_EQ(read_cut(text, {cut}).items, (Strings{filler + "\na", "b\n", "c\nd"})) << cut;
    }
  }
}

TEST(Lines, AreNumberedInEachFileFromAnyRange) {
  std::vector<std::pair<std::uint64_t, std::string>> expected{{1, "a"}, {2, ""}, {3, ""}};
  std::string many;
  for (std::uint64_t number = 1; number <= 9000; ++number)
    many += expected.emplace_back(number, std::string(scramble(number) % 9, 'm')).second + "\r\n";
  expected.insert(expected.end(), {{1, "old"}, {2, "mac"}});
  const TempFolder folder;
  const auto numbered = numbered_lines({folder.write("a",
                                                     "\xef\xbb\xbf"
                                                     "a\n\n\n"),
                                        folder.write("b", ""), folder.write("c.gz", gzipped(many)),
                                        folder.write("d", "old\rmac")});

  for (const std::uint64_t step : {97U, 16'384U, 100'000U}) {
    std::vector<std::pair<std::uint64_t, std::string>> found;
    detail::HostBatch batch;
    for (std::uint64_t at = 0; at < numbered.size(); at += step) {
      detail::read_batch(*untyped(numbered), {at, std::min(at + step, numbered.size())}, batch);
      for (std::uint64_t row = 0; row < batch.rows(); ++row) {
        const auto [number, line] =
            detail::read_item<Tuple<std::uint64_t, Text>>(batch.views().data(), row);
        found.emplace_back(number, line);
      }
    }
    EXPECT_TRUE(found == expected) << step;
  }
}

TEST(Lines, CrEndsALineOnlyInAFileWithNoLf) {
  EXPECT_EQ(lines_of("a\r\rb\r"), (Strings{"a", "", "b"}));
  EXPECT_EQ(lines_of("a\rb\nc"), (Strings{"a\rb", "c"}));
  EXPECT_EQ(lines_of("a\r" + std::string(300'000, 'b') + "\n").size(), 1);
}

TEST(Lines, AnIncompleteGroupIsNamedByItsLineAndBlankLinesAreNone) {
  EXPECT_EQ(lines_of("@\r\nA\r\n+\r\nI\r\n\r\n\n\n\n\n", 4), Strings{"@\nA\n+\nI"});
  EXPECT_EQ(lines_of("@\n\n+\n\n", 4), Strings{"@\n\n+\n"});
  expect_error([] { lines_of("@\r1\nA\n+\nI\n@\nC\n", 4); },
               "text' line 5: the file ends after 2 of the 4 lines");
  expect_error([] { lines_of("a\rb\rc\r", 2); }, "text' line 3");
  expect_error([] { lines_of("", 0); }, "1 or more");
}

TEST(Lines, NumbersCountEveryKindOfLineEndOnceInAnyOrder) {
  const TempFolder folder;
  folder.write("a", "1\n2\r\n3\r4");
  folder.write("b", std::string((256 << 10) - 1, 'x') + "\r\n2");
  const auto entries = detail::list_files(folder.path(), detail::Content::text);
  EXPECT_EQ(detail::lines_at(entries,
                             {{0, 0, 7}, {0, 1, (256 << 10) + 1}, {0, 0, 0}, {0, 0, 4}, {0, 0, 5}}),
            (std::vector<std::uint64_t>{4, 2, 1, 2, 3}));
}

TEST(Encodings, Utf16AndUtf32ReadAsUtf8Does) {
  const Strings expected{"Köln 😀", "plain text"};
  for (const bool big : {false, true}) {
    EXPECT_EQ(lines_of(saved_as(u"\ufeffKöln 😀\r\nplain text\r\n"s, big)), expected);
    EXPECT_EQ(lines_of(saved_as(u"Köln 😀\rplain text"s, big)), expected);
    EXPECT_EQ(lines_of(gzipped(saved_as(U"\ufeffKöln 😀\nplain text"s, big))), expected);
    EXPECT_EQ(lines_of(saved_as(u"Привет, мир"s, big)), Strings{"Привет, мир"});
  }
  std::u16string pairs = u"\ufeff";
  std::string utf8;
  for (int i = 0; i < 70'000; ++i, utf8 += "😀") pairs += u"😀";
  EXPECT_TRUE(lines_of(saved_as(pairs, false)) == Strings{utf8});
}

TEST(Encodings, TextWithSomeZerosIsLeftAlone) {
  for (const std::string& text : {"abc\0def\0ghi\0"s, "\1\0\2\0\3\0"s, "a\0"s})
    EXPECT_EQ(lines_of(text), Strings{text});
}

TEST(Encodings, BrokenUtf16IsRefused) {
  expect_error([] { lines_of("\xff\xfe!\0!"s); }, "text' is truncated");
  expect_error([] { lines_of("\xff\xfe!\0\0\xd8!\0"s); }, "no such character at byte 4");
}

TEST(Gzip, MembersFollowOneAnotherAndPaddingIsDropped) {
  const std::string long_line(1 << 20, 'x');
  EXPECT_TRUE(lines_of(gzipped("a\nb") + gzipped("") + gzipped("c\n" + long_line) + "\0\0\0"s) ==
              (Strings{"a", "bc", long_line}));
}

TEST(Gzip, TruncationAndDamageNameTheFile) {
  const std::string whole = gzipped("one\ntwo\n");
  for (std::size_t size = 0; size < whole.size(); ++size) {
    expect_error([&] { lines_of(whole.substr(0, size), 1, "x.gz"); }, "x.gz' is truncated");
  }
  std::string damaged = whole;
  damaged[damaged.size() - 6] ^= 1;
  for (const std::string& bad : {damaged, whole + "more", whole + "\0more"s}) {
    expect_error([&] { lines_of(bad); }, "text' has damaged gzip data");
  }
  expect_error([] { lines_of("plain", 1, "x.gz"); }, "not gzip data");
}

TEST(Files, AreWholeAndUnchangedUnlessNamedGz) {
  const TempFolder folder;
  const Strings contents{"", gzipped("packed"), "\xff\xfe!\0\r\0"s, "", "unpacked"};
  for (std::size_t i = 0; i < 4; ++i) folder.write(std::to_string(i), contents[i]);
  folder.write("4.gz", gzipped(contents[4]));
  const auto whole = files(folder.path());
  EXPECT_EQ(collect_as<std::string>(whole), contents);

  detail::HostBatch batch;
  detail::read_batch(*untyped(whole), {2, 5}, batch);
  EXPECT_EQ(whole.files().at(batch.origins_view().position_of(1).file), folder.path_of("3"));
}

detail::Settings config_of(const std::string& saved) {
  const TempFolder folder;
  return detail::load_settings({folder.write("c.toml", saved)}, {});
}

TEST(ConfigFiles, ReadAlikeHoweverTheyWereSaved) {
  for (const std::string& saved :
       {"\xef\xbb\xbf[devices]\r\nstreams = 7\r\n"s, "# a\r[devices]\rstreams = 7\r"s,
        saved_as(u"\ufeff[devices]\r\nstreams = 7"s, false),
        saved_as(u"[devices]\nstreams = 7"s, true),
        "devices.streams = 7 # it's" + std::string(99, '.') + "\nshuffle.spill_dir = \"\\\"" +
            std::string(99, '.') + '"'}) {
    EXPECT_EQ(config_of(saved).streams, 7);
  }
}

TEST(ConfigFiles, AreRefusedPastTheirLimits) {
  const auto repeated = [](const std::string& piece) {
    std::string text;
    for (int i = 0; i < 200'000; ++i) text += piece;
    return text;
  };
  expect_error([&] { config_of("\n" + repeated("'='.") + "a = 1"); },
               "c.toml:2: a key has more than 16 names");
  expect_error([&] { config_of("a = " + repeated("[")); }, "nested");
  expect_error([&] { config_of(repeated("[[a]]\n")); }, "more than 50,000 tables");
  expect_error([] { detail::load_settings({"/dev/zero"}, {}); }, "larger than 16 MiB");
}

}  // namespace
}  // namespace yoke::test
