#include "master/balance/profiles.hpp"

#include <atomic>
#include <sstream>
#include <thread>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include "master/balance/profile_file.hpp"
#include "support/temp_folder.hpp"

namespace yoke::detail {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsEmpty;
using testing::Pair;

const DeviceModel k80{"cuda", "Tesla K80", 1};
const DeviceModel v100{"cuda", "Tesla V100", 1};

std::string file_with(const std::string& speed, const std::string& fixed = "0",
                      const std::string& format = "1") {
  return fmt::format(R"({{"format": {}, "devices": [{{"kind": "cuda", "model": "Tesla K80",
                     "threads": 1, "items_per_second": {}, "fixed_seconds": {}}}]}})",
                     format, speed, fixed);
}

class SavedProfiles : public testing::Test {
 protected:
  SavedProfiles() { settings_.profiles_dir = folder_.path(); }

  fs::path path() const { return profile_path(folder_.path(), "A"); }
  void plant(const std::string& text) const { folder_.write(path().filename(), text); }
  std::string text() const { return (std::ostringstream() << std::ifstream(path()).rdbuf()).str(); }
  ModelProfiles read() const { return read_profiles(folder_.path(), "A").models; }
  void write(const ModelProfiles& profiles) const {
    write_profiles(folder_.path(), "A", {profiles});
  }
  std::ptrdiff_t file_count() const {
    return std::distance(fs::recursive_directory_iterator(folder_.path()), {});
  }

  /// Plays a run in which each of `jobs` measures one device.
  std::optional<std::string> run(const std::vector<std::string>& jobs) const {
    Profiles profiles(settings_, roster_);
    for (const std::string& job : jobs) profiles.record(job, DeviceId{0}, {100, 0});
    return profiles.save();
  }

  test::TempFolder folder_;
  Settings settings_;
  Roster roster_{{"host"}, {{{.name = "gpu", .kind = DeviceKind::cuda, .model = "Tesla K80"}}}};
};

/// Sets a variable, or with null unsets it, for as long as this lives.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const char* value) : name_(name) {
    if (const char* before = std::getenv(name)) before_ = before;
    set(value);
  }
  ~ScopedVariable() { set(before_ ? before_->c_str() : nullptr); }

 private:
  void set(const char* value) const {
    value != nullptr ? ::setenv(name_, value, 1) : ::unsetenv(name_);
  }

  const char* name_;
  std::optional<std::string> before_;
};

// The fixture stands for files on users' disks: it must never be changed or renamed.
TEST_F(SavedProfiles, OfFormat1AreStillFoundAndRead) {
  EXPECT_THAT(read_profiles(YOKE_FIXTURES, "WordCount").models,
              ElementsAre(Pair(FieldsAre("cpu", "cpu", 16), FieldsAre(2.5e9, 0)),
                          Pair(k80, FieldsAre(6200000000.5, 40e-6))));
}

TEST_F(SavedProfiles, KeepOtherModels) {
  write({{k80, {1, 0}}, {v100, {7, 0.5}}});
  write({{k80, {2, 0}}});
  EXPECT_THAT(read(), ElementsAre(Pair(k80, FieldsAre(2, 0)), Pair(v100, FieldsAre(7, 0.5))));
}

TEST_F(SavedProfiles, AreTheMeanOfAModelAndApplyOnlyToItsKindAndThreads) {
  const ClusterDevice gpu = roster_.devices[0];
  const ClusterDevice cpu{{.name = "cpu", .kind = DeviceKind::cpu, .threads = 4, .model = "cpu"}};
  roster_.devices = {gpu, gpu, gpu, cpu};
  Profiles first(settings_, roster_);
  first.record("A", DeviceId{0}, {100, 1});
  first.record("A", DeviceId{1}, {300, 2});
  first.record("A", DeviceId{2}, {});
  first.record("A", DeviceId{3}, {50, 0});
  first.save();

  roster_.devices = {cpu, gpu, cpu, gpu};
  roster_.devices[2].info.threads = 8;
  roster_.devices[3].info.kind = DeviceKind::emulated;
  Profiles second(settings_, roster_);
  EXPECT_THAT(second.of("A"),
              ElementsAre(FieldsAre(50, 0), FieldsAre(200, 1.5), FieldsAre(0, 0), FieldsAre(0, 0)));
  EXPECT_THAT(second.of("B"), testing::Each(FieldsAre(0, 0)));
}

TEST_F(SavedProfiles, AreReadOnceInARun) {
  Profiles profiles(settings_, roster_);
  profiles.of("A");
  plant(file_with("5"));
  EXPECT_THAT(profiles.of("A"), ElementsAre(FieldsAre(0, 0)));
}

TEST_F(SavedProfiles, AreNeitherReadNorWrittenWhenDisabled) {
  plant(file_with("5"));
  settings_ = load_settings({}, {"profiles.dir=" + folder_.path(), "job.A.profiles.enabled=false"});
  EXPECT_THAT(Profiles(settings_, roster_).of("A"), ElementsAre(FieldsAre(0, 0)));
  run({"A", "B"});
  EXPECT_EQ(text(), file_with("5"));
  EXPECT_EQ(file_count(), 2);
}

TEST_F(SavedProfiles, ThatAreCorruptOrAbsurdAreIgnoredAndReplaced) {
  plant(file_with("5"));
  ASSERT_EQ(read().size(), 1U);
  for (const std::string& bad :
       {std::string(), std::string("\xff\0x", 3), std::string("[]"), std::string(500'000, '['),
        std::string(200'000, '[') + std::string(200'000, ']'), file_with("5").substr(0, 70),
        std::string(R"({"format": 1, "devices": [1, null, {}]})"), file_with("0"), file_with("-5"),
        file_with("1e300"), file_with("1e999"), file_with("\"5\""), file_with("null"),
        file_with("5", "-1"), file_with("5", "1e300"), file_with("5", "0", "0"),
        file_with("5", "0", "[1]")}) {
    SCOPED_TRACE(bad.substr(0, 200));
    plant(bad);
    EXPECT_THAT(read(), IsEmpty());
    write({{v100, {7, 0}}});
    EXPECT_THAT(read(), ElementsAre(testing::Key(v100)));
  }
}

TEST_F(SavedProfiles, ThatMayComeFromANewerReleaseAreIgnoredAndKept) {
  for (const std::string& newer :
       {file_with("5", "0", "2"), file_with("5") + std::string(2 << 20, ' ')}) {
    plant(newer);
    EXPECT_THAT(read(), IsEmpty());
    write({{v100, {7, 0}}});
    EXPECT_TRUE(text() == newer);
  }
}

TEST_F(SavedProfiles, ThatAreNoFilesHoldNothingUp) {
  ASSERT_EQ(::mkfifo(path().c_str(), 0600), 0);
  fs::create_directory(profile_path(folder_.path(), "B"));
  EXPECT_THAT(read(), IsEmpty());
  EXPECT_EQ(run({"A", "B"}), std::nullopt);
  EXPECT_TRUE(fs::is_fifo(path()));
}

TEST_F(SavedProfiles, StayInTheirFolderAndApartWhateverTheJobsName) {
  const std::vector<std::string> names{"../up",
                                       "/up",
                                       "..",
                                       "a/b",
                                       "a_b",
                                       {"a\0b", 3},
                                       "a\377b",
                                       std::string(5000, 'x'),
                                       std::string(5001, 'x')};
  settings_.profiles_dir = folder_.path_of("inner");
  EXPECT_EQ(run(names), std::nullopt);
  EXPECT_EQ(std::distance(fs::directory_iterator(settings_.profiles_dir), {}), std::ssize(names));
  EXPECT_EQ(file_count(), std::ssize(names) + 1);
  for (const std::string& name : names)
    EXPECT_EQ(read_profiles(settings_.profiles_dir, name).models.size(), 1U);
}

TEST_F(SavedProfiles, AreKeptForAtMost256JobsOfARun) {
  std::vector<std::string> names(300);
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = std::to_string(i);
  run(names);
  EXPECT_EQ(file_count(), 256);
}

TEST_F(SavedProfiles, AreNeverSeenHalfWritten) {
  write({{k80, {1, 0}}});
  std::atomic<int> bad_reads = 0;
  const auto write_and_read = [&] {
    for (int i = 0; i < 100; ++i) {
      write({{k80, {1.0 + i, 0}}});
      if (read().size() != 1) ++bad_reads;
    }
  };
  {
    const std::jthread first(write_and_read);
    const std::jthread second(write_and_read);
  }
  EXPECT_EQ(bad_reads, 0);
  EXPECT_EQ(file_count(), 1);
}

TEST_F(SavedProfiles, ThatCannotBeWrittenGetANoticeOnlyInAConfiguredFolder) {
  settings_.profiles_dir = folder_.write("file", "") + "/below";
  EXPECT_EQ(run({"A", "B"}), "cannot save profiles in '" + settings_.profiles_dir +
                                 "' (profiles.dir): Not a directory");
  const ScopedVariable cache("XDG_CACHE_HOME", std::exchange(settings_.profiles_dir, "").c_str());
  EXPECT_EQ(run({"A"}), std::nullopt);
}

TEST(ProfileFolder, FollowsTheXdgRules) {
  const auto folder = [](const char* cache, const char* home) {
    const ScopedVariable cache_variable("XDG_CACHE_HOME", cache);
    const ScopedVariable home_variable("HOME", home);
    return profile_folder({}).string();
  };
  EXPECT_EQ(folder("/c", "/h"), "/c/yoke/profiles");
  EXPECT_EQ(folder("/c", nullptr), "/c/yoke/profiles");
  for (const char* ignored : {"", "relative", static_cast<const char*>(nullptr)}) {
    EXPECT_EQ(folder(ignored, "/h"), "/h/.cache/yoke/profiles");
    EXPECT_EQ(folder(ignored, ignored), "");
  }
}

}  // namespace
}  // namespace yoke::detail
