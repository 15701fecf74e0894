// Tables are written here, so that what they hold is known without any reader.

#include <cstdlib>
#include <random>
#include <thread>

#include <gtest/gtest.h>
#include <hwy/targets.h>
#include <rapidcheck.h>

#include "csv/pieces.hpp"
#include "support/property.hpp"
#include "support/temp_folder.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

namespace yoke::test {
namespace {

template <class Check>
void for_each_instruction_set(Check run) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    run();
  }
  hwy::SetSupportedTargetsForTest(0);
}

std::uint32_t below(std::uint32_t end) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::uint32_t>(0, end));
}

std::string text_of(const std::string& alphabet, std::uint32_t most) {
  std::string text(below(most + 1), ' ');
  for (char& byte : text) byte = alphabet[below(static_cast<std::uint32_t>(alphabet.size()))];
  return text;
}

std::vector<std::uint64_t> random_cuts() {
  return {below(9000), below(9000), below(9000), below(200)};
}

struct Dialect {
  char delimiter = ",;\t|"[below(4)];
  char decimal = delimiter == ';' ? ',' : '.';
  std::string newline = Strings{"\n", "\r\n", "\r"}[below(3)];
  bool quotes_all = below(3) == 0;
  /// Else a quote inside a cell is left stray.
  bool quotes_quotes = below(2) == 0;

  std::string cell(const std::string& text) const {
    const std::size_t quote = text.find('"');
    const bool for_quote =
        quote != std::string::npos && (quotes_quotes || quote == text.find_first_not_of(' '));
    if (!quotes_all && !for_quote &&
        text.find_first_of(std::string{delimiter, '\r', '\n'}) == std::string::npos) {
      return text;
    }
    std::string quoted = "\"";
    for (const char byte : text) quoted.append(byte == '"' ? 2 : 1, byte);
    return quoted + '"';
  }
  std::string row(const std::string& a, const std::string& b, const std::string& c) const {
    return cell(a) + delimiter + cell(b) + delimiter + cell(c) + newline;
  }
};

TEST(CsvProperty, AnyTableInAnyDialectReadsBackAtAnySplit) {
  const TempFolder folder;
  for_each_instruction_set([&] {
    test::expect_property(60, [&] {
      const Dialect dialect;
      const std::string alphabet =
          Strings{"ab", "abc,;\t\n\r ", "a\"", "a\",;|\n\r \xc2"}[below(4)];
      std::string bytes = Strings{"", "\xef\xbb\xbf", "A title" + dialect.newline}[below(3)];
      bytes += dialect.row("note", " Text", "NUMBER");
      Found expected;
      for (std::uint32_t rows = below(40); rows > 0; --rows) {
        if (below(15) == 0) bytes += std::string(below(3), dialect.delimiter) + dialect.newline;
        const std::string text = text_of(alphabet, below(8) == 0 ? 150 : 6);
        const std::uint32_t whole = below(100'000);
        expected.rows.push_back(fmt::format("{}.25|{}", whole, text));
        expected.offsets.push_back(bytes.size());
        bytes +=
            dialect.row(text_of(alphabet, 4), text, fmt::format("{}{}25", whole, dialect.decimal));
      }
      if (below(2) == 0) bytes.resize(bytes.size() - dialect.newline.size());

      const std::string path = folder.write("table", bytes);
      CsvOptions options{.trim = false, .most_row_bytes = below(2) == 0 ? 340U : 1U << 20};
      options.encoding = "bytes";
      // Or else a cell whose lines look like rows is refused.
      if (dialect.delimiter != ',') options.escape = '"';
      const auto open = [&] { return csv<double, Text>(path, {"number", "text"}, options); };
      RC_ASSERT(read_pieces(open()).rows == expected.rows);
      RC_ASSERT(read_pieces(open(), random_cuts()) == expected);
      RC_ASSERT(read_in_steps(open(), 1 + below(100)) == expected);
    });
  });
}

TEST(CsvProperty, DecimalsHaveTheBitsThatTheCLibraryGives) {
  const TempFolder folder;
  for_each_instruction_set([&] {
    test::expect_property(10, [&] {
      std::string bytes = "a,b\n";
      Strings expected;
      for (int row = 0; row < 200; ++row) {
        std::string cell = text_of("0123456789", 17) + "0159"[below(4)];
        if (below(4) > 0) cell.insert(below(static_cast<std::uint32_t>(cell.size()) + 1), ".");
        if (below(2) == 0) cell.insert(0, "-");
        bytes += fmt::format("{0},{0}\n", cell);
        expected.push_back(
            spell(Tuple(std::strtod(cell.c_str(), nullptr), std::strtof(cell.c_str(), nullptr))));
      }
      RC_ASSERT(read_pieces(csv<double, float>(folder.write("table", bytes), {"a", "b"})).rows ==
                expected);
    });
  });
}

TEST(CsvProperty, EvenMalformedTextSplitsAsItReadsWhole) {
  test::expect_property(300, [] {
    const std::string choices{static_cast<char>(below(256)), static_cast<char>(below(256)),
                              static_cast<char>(below(20))};
    const std::string input = choices + "a,b\n" + text_of("11.a ,,\"\"\n\n\r", 200);
    LLVMFuzzerTestOneInput(reinterpret_cast<const std::uint8_t*>(input.data()), input.size());
  });
}

/// Far into such a cell, nothing near a split shows that it is inside quotes.
TEST(CsvSplits, ThreadsAgreeOnLongCellsThatLookLikeRows) {
  const TempFolder folder;
  std::mt19937 random(5);
  std::string bytes = "a,b\n";
  Strings expected;
  const auto add = [&](const std::string& text, const std::string& quote) {
    bytes += fmt::format("{0}{1}{0},{2}\n", quote, text, expected.size());
    expected.push_back(fmt::format("{}|{}", text, expected.size()));
  };
  for (int stretch = 0; stretch < 12; ++stretch) {
    std::string rows;
    for (auto count = random() % 20'000; count > 0; --count)
      rows += count % 999 == 0 ? "bad\n" : "x,1\n";
    add(rows, "\"");
    // Every quote of "\n" could open a cell as well as close one.
    for (auto count = random() % 5000; count > 0; --count)
      stretch % 2 == 0 ? add("y", "") : add("\n", "\"");
  }
  const auto data =
      csv<Text, int>(folder.write("table", bytes), {"a", "b"}, {.most_row_bytes = 81'000});

  constexpr std::uint64_t step = 7001;
  constexpr std::size_t thread_count = 4;
  std::vector<Found> pieces(data.size() / step + 1);
  std::vector<std::jthread> threads(thread_count);
  for (std::size_t thread = 0; thread < thread_count; ++thread) {
    threads[thread] = std::jthread([&, thread] {
      // A stride that is prime to the count visits every piece, out of order.
      for (std::size_t turn = thread; turn < pieces.size(); turn += thread_count) {
        const std::size_t i = turn * 1009 % pieces.size();
        read_piece(data, i * step, std::min((i + 1) * step, data.size()), pieces[i]);
      }
    });
  }
  threads.clear();

  Strings rows;
  for (const Found& piece : pieces) {
    EXPECT_TRUE(piece.causes.empty());
    rows.insert(rows.end(), piece.rows.begin(), piece.rows.end());
  }
  EXPECT_TRUE(rows == expected);
}

}  // namespace
}  // namespace yoke::test
