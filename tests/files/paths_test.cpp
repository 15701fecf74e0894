#include <filesystem>
#include <iterator>

#include <gtest/gtest.h>
#include <unistd.h>

#include "files/reading.hpp"
#include "files/saving.hpp"
#include "forms/checks.hpp"
#include "io/files.hpp"

namespace yoke::test {
namespace {

namespace fs = std::filesystem;

Strings words_of(const Paths& paths) { return collect_as<std::string>(words(paths)); }

std::ptrdiff_t open_descriptors() {
  return std::distance(fs::directory_iterator("/proc/self/fd"), {});
}

TEST(Patterns, MatchInSortedOrderUnlessAFileHasThatName) {
  const TempFolder folder;
  for (const char* name : {"b.txt", "B.txt", "a.txt", "a.log", "d.txt/deep", "[ab].log"})
    folder.write(name, name);
  EXPECT_EQ(words_of(folder.path_of("*.txt")), (Strings{"B.txt", "a.txt", "b.txt", "d.txt/deep"}));
  EXPECT_EQ(words_of({folder.path_of("[ab].log"), folder.path_of("*/de?p")}),
            (Strings{"[ab].log", "d.txt/deep"}));
  expect_error([&] { words(folder.path_of("*.csv")); }, "*.csv': no file has that name or matches");
  expect_error([&] { npy_info(folder.path_of("*.log")); }, "has 2 matches");
}

TEST(Folders, BehindALinkAreReadOnce) {
  const TempFolder folder;
  folder.write("data/2024/a", "near");
  folder.write("disk/2025/a", "far");
  fs::create_directory_symlink("2024", folder.path_of("data/1-latest"));
  fs::create_directory_symlink("../disk/2025", folder.path_of("data/2025"));
  fs::create_directory_symlink("../disk", folder.path_of("data/disk"));
  fs::create_directory_symlink("../../data", folder.path_of("disk/2025/back"));
  const auto text = words(folder.path_of("data"));
  EXPECT_EQ(collect_as<std::string>(text), (Strings{"near", "far"}));
  EXPECT_EQ(text.files(), (Strings{folder.path_of("data/2024/a"), folder.path_of("data/2025/a")}));
}

TEST(Folders, WithALinkThatLeadsNowhereAreRefused) {
  const TempFolder folder;
  folder.write("data/a", "here");
  fs::create_symlink("../unmounted/b", folder.path_of("data/b"));
  expect_error([&] { words(folder.path_of("data")); }, "data/b': the link cannot be followed");
}

TEST(Pipes, GiveTheSameDataEachTimeTheyAreNamed) {
  const FedPipe array(npy_file("<f4", "(1, 2)", bytes_of<float>({3, 4})));
  EXPECT_EQ(npy_info(array.path()).columns, 2);
  for (const Span<int> row : npy<int>(array.path()).collect()) EXPECT_EQ(row[1], 4);

  const FedPipe text(gzipped("a b"));
  EXPECT_EQ(words_of({text.path(), text.path()}), (Strings{"a", "b", "a", "b"}));
  EXPECT_EQ(words_of(text.path()), (Strings{"a", "b"}));
}

TEST(Pipes, MayBeDescriptors) {
  int ends[2];
  ASSERT_EQ(::pipe(ends), 0);
  ASSERT_EQ(::write(ends[1], "a b", 3), 3);
  ::close(ends[1]);
  EXPECT_EQ(words_of("/dev/fd/" + std::to_string(ends[0])), (Strings{"a", "b"}));
  ::close(ends[0]);
  expect_error([] { words("/dev/fd/9999"); }, "no such descriptor");
}

TEST(Spools, TakeFilesThatDoNotTellTheirSizeButNoEndlessDevice) {
  EXPECT_EQ(words_of("/proc/sys/kernel/ostype"), Strings{"Linux"});
  EXPECT_EQ(words_of("/dev/null"), Strings{});
  expect_error([] { words("/dev/zero"); }, "it is a device");
}

TEST(Spools, OfManyFilesTakeFewDescriptorsAndGoWithTheirDataset) {
  const TempFolder folder;
  Strings expected;
  for (int i = 1000; i < 3000; ++i)
    folder.write(expected.emplace_back(std::to_string(i)), gzipped(std::to_string(i)));
  const auto before = open_descriptors();
  {
    const auto text = words(folder.path());
    EXPECT_LE(open_descriptors(), before + 32);
    EXPECT_EQ(collect_as<std::string>(text), expected);
  }
  EXPECT_EQ(open_descriptors(), before);
}

TEST(Spools, AreMadeOnceForEachStateOfAFile) {
  const TempFolder folder;
  const std::string path = folder.write("a.gz", gzipped("old"));
  const detail::FileId looked_at = detail::find_file(path).place.id;
  EXPECT_EQ(detail::list_files(path, detail::Content::marked_bytes).at(0).place.id, looked_at);
  folder.write("a.gz", gzipped("new"));
  EXPECT_EQ(words_of(path), Strings{"new"});
}

TEST(Changes, AreCaughtThoughSizeAndTimeStayTheSame) {
  const TempFolder folder;
  for (const std::string written : {"text", "replacement"}) {
    const std::string path = folder.write("text", "old");
    const auto time = fs::last_write_time(path);
    const auto text = words(path);
    fs::last_write_time(folder.write(written, "new"), time);
    fs::rename(folder.path_of(written), path);
    expect_error([&] { text.collect().begin(); },
                 "text' on " + detail::this_host() + ": it changed during the run");
  }
}

}  // namespace
}  // namespace yoke::test
