#include "master/checkpoint/journal.hpp"

#include <utility>

#include <fmt/core.h>

#include "job/registry.hpp"

namespace yoke::detail {
namespace {

bool has_ended(const SavedJob& job) {
  return job.kind != SavedJob::Kind::unknown && job.kind != SavedJob::Kind::running;
}

}  // namespace

Journal::Journal(const Settings& settings, const std::vector<std::string>& arguments)
    : folder_name_(settings.checkpoint_dir),
      accepts_other_build_(settings.checkpoint_accepts_other_build),
      accepts_lost_output_(settings.checkpoint_accepts_lost_output),
      watched_(seconds_after(Clock::now(), settings.checkpoint_every_seconds / 4)),
      arguments_(arguments) {}

void Journal::open() {
  if (refusal_.empty() && !writer_) {
    try {
      load();
    } catch (const Error& error) {
      refusal_ = error.what();
    }
  }
  if (!refusal_.empty()) throw InputError(refusal_);
}

bool Journal::has_old_listings() {
  const std::lock_guard entering(entering_);
  open();
  return has_old_listings_;
}

void Journal::load() {
  CheckpointFolder& folder = folder_.emplace(folder_name_);
  const std::vector<PackId> ids = folder.manifests();
  for (const PackId id : ids) {
    try {
      Manifest manifest = folder.read_manifest(id);
      check_build(manifest);
      Packs packs;
      for (const SavedPack& pack : manifest.packs)
        packs.check_and_add(pack, folder.open_pack(pack.id));
      resumed_ = manifest;
      has_old_listings_ = manifest.has_old_listings;
      watched_.resume(manifest);
      resumed_packs_ = std::move(packs);
      for (std::uint64_t index = 0; index < manifest.jobs.size(); ++index) {
        const SavedJob& job = manifest.jobs[index];
        if (job.kind == SavedJob::Kind::file) last_writes_[job.identity.sides] = index;
      }
      writer_.emplace(folder, id, std::move(manifest));
      const std::lock_guard lock(noting_);
      join_ways_ = resumed_.join_ways;
      return;
    } catch (const InputError&) {
      throw;
    } catch (const Error& damage) {
      print_notice(fmt::format("passing over a damaged checkpoint in '{}', for {}: {}",
                               folder_name_, id == ids.back() ? "a fresh start" : "the one before",
                               damage.what()));
    }
  }
  writer_.emplace(folder, std::nullopt, Manifest{});
}

void Journal::check_build(const Manifest& manifest) const {
  if (accepts_other_build_ || manifest.build_id.empty() || manifest.build_id == program_build_id())
    return;
  throw InputError(fmt::format(
      "the checkpoint in '{}' was saved by another build of this program; remove that folder to "
      "start afresh or, if its results still hold because you only mended a crash or upgraded "
      "yoke, set checkpoint.accept_other_build",
      folder_name_));
}

void Journal::check_arguments() {
  const auto global =
      resumed_.arguments ? arguments_.global_in_doubt(*resumed_.arguments) : std::nullopt;
  if (!global) return;
  refusal_ = fmt::format(
      "the checkpoint in '{}' is of a run with other arguments, which may have reached its jobs "
      "through the global '{}'; give the same arguments, or remove that folder to start afresh",
      folder_name_, *global);
  throw InputError(refusal_);
}

void Journal::match(const JobIdentity& saved, const JobIdentity& given) {
  const std::string other_input = change_of_input_
                                      ? fmt::format("has another input ({})", *change_of_input_)
                                      : "has another input";
  const std::string difference = saved.name != given.name               ? "is " + given.name
                                 : saved.input != given.input           ? other_input
                                 : saved.parameters != given.parameters ? "has other parameters"
                                 : saved.sides != given.sides           ? "has other side data"
                                                                        : "";
  if (difference.empty()) return;
  refusal_ = fmt::format(
      "the checkpoint in '{}' is of another run: its job {} is {}, which here {}; remove that "
      "folder, or set another checkpoint.dir",
      folder_name_, entries_, saved.name, difference);
  throw InputError(refusal_);
}

Digest Journal::identify(const std::shared_ptr<ContentCheck>& input, Digest identity) {
  const std::lock_guard lock(entering_);
  open();
  WatchedData::Input added = watched_.add_input(input, identity);
  if (added.change) change_of_input_ = std::move(added.change);
  return added.identity;
}

JournalEntry Journal::enter(DriverCall call, Parts& parts, Leases& leases) {
  const std::lock_guard lock(entering_);
  open();
  arguments_.look_at_globals();
  const std::uint64_t index = entries_++;
  JournalEntry entry{EntryId{index}, std::move(call.identity)};
  if (index >= resumed_.jobs.size()) return entry;

  const SavedJob& saved = resumed_.jobs[index];
  if (saved.kind != SavedJob::Kind::unknown) match(saved.identity, entry.identity);
  check_arguments();
  change_of_input_.reset();
  if (index == 0) print_notice(fmt::format("resuming from the checkpoint in '{}'", folder_name_));
  entry.is_latest = index + 1 == resumed_.jobs.size();
  entry.is_overwritten =
      saved.kind == SavedJob::Kind::file && last_writes_.at(saved.identity.sides) > index;
  // The runs of a join's right side are not saved, and are needed until the join has ended.
  const bool is_needed = saved.kind == SavedJob::Kind::runs &&
                         (entry.is_latest || !has_ended(resumed_.jobs[index + 1]));
  if (saved.kind == SavedJob::Kind::running) {
    entry.progress = restore_progress(resumed_.progress.at(running_entries_++), call.reducer,
                                      resumed_packs_, parts, leases);
  } else if (has_ended(saved) && !is_needed) {
    SourcePtr rows = saved.blocks ? resumed_packs_.rows(*saved.blocks, saved.columns) : nullptr;
    if (saved.kind == SavedJob::Kind::cells)
      rows = make_block_source(std::make_shared<HostBatch>(read_whole(*rows).copy()));
    entry.finished = {entry.id, saved, std::move(rows)};
  }
  if (entry.is_latest) {
    resumed_ = {};
    resumed_packs_ = {};
  }
  return entry;
}

std::optional<JoinRows::Way> Journal::next_join_way() {
  const std::lock_guard entering(entering_);
  open();
  const std::lock_guard lock(noting_);
  return joins_ < join_ways_.size() ? std::optional(from_saved(join_ways_[joins_])) : std::nullopt;
}

std::optional<std::string> Journal::change_of_output(const JournalEntry& write,
                                                     const std::string& path) {
  if (write.is_overwritten) return std::nullopt;
  return watched_.change_of_output(write.finished->job, path);
}

void Journal::note_lost_output(const JournalEntry& write, const std::string& change) {
  if (accepts_lost_output_) return;
  // The first run may have written the file again after its last checkpoint, as this one then will.
  print_notice(fmt::format(
      "{}, and the checkpoint no longer has its rows; the run will fail unless it writes that file "
      "again",
      change));
  const std::lock_guard lock(noting_);
  lost_outputs_[write.identity.sides] = change;
}

void Journal::require_outputs() {
  const std::lock_guard lock(noting_);
  if (lost_outputs_.empty()) return;
  throw InputError(fmt::format(
      "the output is not whole: {}{}, and the checkpoint in '{}' no longer has the rows; put the "
      "file back, or remove that folder to start afresh, or set checkpoint.accept_lost_output if "
      "the file is not needed",
      lost_outputs_.begin()->second,
      lost_outputs_.size() > 1 ? fmt::format(" (one of {} such files)", lost_outputs_.size()) : "",
      folder_name_));
}

void Journal::note_join_way(JoinRows::Way way) {
  const std::lock_guard lock(noting_);
  if (joins_ == join_ways_.size()) join_ways_.emplace_back();
  join_ways_[joins_++] = to_saved(way);
}

void Journal::note(FinishedJob job) {
  const bool is_write = job.job.kind == SavedJob::Kind::file;
  if (is_write) {
    job.job.file = size_and_time_of(job.path);
    watched_.add_output(job.job, job.path);
  }
  const std::lock_guard lock(noting_);
  if (is_write) lost_outputs_.erase(job.job.identity.sides);
  noted_.push_back(std::move(job));
}

std::vector<FinishedJob> Journal::take_noted() {
  const std::lock_guard lock(noting_);
  return std::exchange(noted_, {});
}

std::vector<SourcePtr> Journal::write(const Snapshot& snapshot, Parts& parts) {
  return writer_->write(snapshot, parts, [this](Manifest& manifest) {
    manifest.build_id = program_build_id();
    manifest.has_old_listings = has_old_listings_;
    manifest.arguments = arguments_.saved();
    watched_.save_to(manifest);
    const std::lock_guard lock(noting_);
    manifest.join_ways = join_ways_;
  });
}

std::optional<std::string> Journal::remove() {
  const std::lock_guard lock(entering_);
  if (!writer_) return std::nullopt;
  if (!refusal_.empty() || !resumed_.jobs.empty()) {
    return fmt::format(
        "keeping the checkpoint in '{}', which has jobs that this run did not come to",
        folder_name_);
  }
  try {
    folder_->remove_all();
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace yoke::detail
