#include <gtest/gtest.h>

#include "forms/checks.hpp"
#include "support/reference.hpp"
#include "support/temp_folder.hpp"

namespace yoke::test {
namespace {

template <class T>
std::vector<std::vector<T>> rows_of(const std::string& file) {
  const TempFolder folder;
  std::vector<std::vector<T>> rows;
  for (const Span<T> row : npy<T>(folder.write("array.npy", file)).collect()) {
    rows.emplace_back(row.begin(), row.end());
  }
  return rows;
}

const std::string six_floats = bytes_of<float>({1, 2, 3, 4, 5, 6});

TEST(Npy, ReadsEitherOrderAndEitherByteOrder) {
  using Rows = std::vector<std::vector<double>>;
  EXPECT_EQ(rows_of<double>(npy_file("<f4", "(3, 2)", six_floats)), (Rows{{1, 2}, {3, 4}, {5, 6}}));
  EXPECT_EQ(rows_of<double>(npy_file("<f4", "(3, 2)", six_floats, true)),
            (Rows{{1, 4}, {2, 5}, {3, 6}}));
  EXPECT_EQ(rows_of<double>(npy_file("<f4", "(1, 3, 2)", six_floats)), (Rows{{1, 2, 3, 4, 5, 6}}));
  EXPECT_EQ(rows_of<double>(npy_file("<f4", "(1, 3, 2)", six_floats, true)),
            (Rows{{1, 4, 2, 5, 3, 6}}));
  EXPECT_EQ(rows_of<double>(npy_file(">i2", "(2,)", "\x01\x02\xff\xfe")), (Rows{{258}, {-2}}));
  EXPECT_EQ(rows_of<double>(npy_file("<f4", "(0, 2)", "")), Rows{});
}

TEST(Npy, EveryTruncationIsNamedAsSuch) {
  const std::string file = npy_file("<f4", "(3, 2)", six_floats);
  for (std::size_t size = 0; size < file.size(); ++size) {
    expect_error([&] { rows_of<float>(file.substr(0, size)); }, "is truncated");
  }
}

TEST(Npy, WhatItCannotReadIsRefusedWithTheCause) {
  const auto refused = [](const std::string& file, const char* cause) {
    expect_error([&] { rows_of<std::uint8_t>(file); }, cause);
  };
  refused("x,y\n1,2\n3,4\n5,6\n", "is not a .npy file");
  refused("PK\x03\x04 and so on", ".npz");
  refused(npy_file("<c8", "(3,)", six_floats), "values of type '<c8'");
  refused(npy_file("", "(3,)", six_floats), "values of type ''");
  refused(npy_file("<f4", "(-3,)", six_floats), "damaged");
  refused(npy_file("<f4", "(4611686018427387904, 4)", six_floats), "damaged");
  refused(npy_file("<f4", "(4611686018427387904, 0)", ""), "has no numbers");
  refused(npy_file("<f4", "(2, 1)", bytes_of<float>({1, 2.5})), "in row 1");
  refused(npy_file("<i4", "(2, 1)", bytes_of<int>({256, 0})), "in row 0");
}

TEST(Records, AreReadAcrossFilesAndAPartialOneIsRefused) {
  const TempFolder folder;
  folder.write("a", bytes_of<int>({1, 2}));
  folder.write("b", "");
  folder.write("c", bytes_of<int>({3}));
  EXPECT_EQ(collect_as<int>(records<int>(folder.path())), (std::vector{1, 2, 3}));
  expect_error([&] { records<double>(folder.path()); }, "no whole number of 8-byte records");
}

TEST(Zip, NestsAndRefusesUnequalSizes) {
  const auto zipped = zip(zip(range(5, 7), dataset(std::vector<std::string>{"a", "bc"})),
                          dataset(std::vector{true, false}));
  auto rows = zipped.collect();
  auto row = rows.begin();
  EXPECT_TRUE(*++row == Tuple(Tuple(std::uint64_t{6}, Text("bc")), false));
  EXPECT_TRUE(++row == rows.end());
  expect_error([] { zip(range(2), range(3)); }, "have 2 and 3 items");
  expect_error([] { range(3, 2); }, "ends before it begins");
}

}  // namespace
}  // namespace yoke::test
