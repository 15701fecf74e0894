#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "config/settings.hpp"
#include "master/checkpoint/conversions.hpp"
#include "master/checkpoint/watched_arguments.hpp"
#include "master/checkpoint/watched_data.hpp"
#include "master/checkpoint/writer.hpp"

namespace yoke::detail {

/// A job or a write, as the driver has called for it.
struct DriverCall {
  JobIdentity identity;
  ReducerOps reducer{};
};

/// A call of the driver's, and what the checkpoint that the run resumes from has of it.
struct JournalEntry {
  EntryId id{};
  JobIdentity identity;
  std::optional<FinishedJob> finished{};
  JobProgress progress{};
  /// That checkpoint has no later entry.
  bool is_latest = true;
  /// It is a write, and that checkpoint has a later one to the same path.
  bool is_overwritten = false;
};

/// A run's checkpoints. It opens the folder with the first entry, so a command that runs no job
/// leaves it alone. Any thread may call.
class Journal {
 public:
  Journal(const Settings& settings, const std::vector<std::string>& arguments);

  // These four may read the whole checkpoint, and throw InputError. After one refusal, all fail.
  /// As WatchedData::add_input(), for an input of the next entry.
  Digest identify(const std::shared_ptr<ContentCheck>& input, Digest identity);
  JournalEntry enter(DriverCall call, Parts& parts, Leases& leases);
  /// How the run that this one resumes did its next join, if it came that far.
  std::optional<JoinRows::Way> next_join_way();
  /// As Manifest::has_old_listings.
  bool has_old_listings();

  /// For a write that the checkpoint has finished: a sentence, unless its file is still the same.
  std::optional<std::string> change_of_output(const JournalEntry& write, const std::string& path);
  /// Such a write cannot be done again.
  void note_lost_output(const JournalEntry& write, const std::string& change);

  void note_join_way(JoinRows::Way way);
  void note(FinishedJob job);
  std::vector<FinishedJob> take_noted();
  /// As CheckpointWriter::write(), from one thread.
  std::vector<SourcePtr> write(const Snapshot& snapshot, Parts& parts);

  /// Once the driver has ended.
  void stop_reading() { watched_.stop_reading(); }
  /// Throws InputError if an output was lost, and no later write has taken its place.
  void require_outputs();
  /// After a run that succeeded. Returns a notice if the checkpoint stays.
  std::optional<std::string> remove();

 private:
  void open();
  void load();
  void check_build(const Manifest& manifest) const;
  void check_arguments();
  void match(const JobIdentity& saved, const JobIdentity& given);

  const std::string folder_name_;
  const bool accepts_other_build_;
  const bool accepts_lost_output_;
  WatchedData watched_;
  WatchedArguments arguments_;

  /// Is held for long, so the loop takes it only once the driver has returned.
  std::mutex entering_;
  std::optional<CheckpointFolder> folder_;
  std::optional<CheckpointWriter> writer_;
  std::string refusal_;
  std::atomic<bool> has_old_listings_ = false;
  /// What identify() has found since the last entry.
  std::optional<std::string> change_of_input_;
  std::uint64_t entries_ = 0;
  std::size_t running_entries_ = 0;
  /// Empty once the driver has been through it.
  Manifest resumed_;
  Packs resumed_packs_;
  /// By the digest of a path.
  std::map<Digest, std::uint64_t> last_writes_;

  std::mutex noting_;
  std::vector<SavedJoinWay> join_ways_;
  std::uint64_t joins_ = 0;
  std::vector<FinishedJob> noted_;
  /// What became of each, by the digest of its path.
  std::map<Digest, std::string> lost_outputs_;
};

}  // namespace yoke::detail
