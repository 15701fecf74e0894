#include "master/checkpoint/older_formats.hpp"

#include <type_traits>

#include "base/archive.hpp"

namespace yoke::detail {
namespace {

/// A struct with no `fields` is written as it lies in memory.
template <class T>
constexpr bool is_packed_in(std::size_t bytes) {
  return sizeof(T) == bytes && std::has_unique_object_representations_v<T>;
}
static_assert(is_packed_in<SavedPack>(24) && is_packed_in<SavedColumn>(48) &&
              is_packed_in<SavedRange>(16) && is_packed_in<SavedPosition>(24) &&
              is_packed_in<SavedFile>(24) && is_packed_in<SavedInput>(40) &&
              is_packed_in<SavedOutput>(40));

/// As versions 1 and 2 have it, whose stages do not say what their states are.
struct NarrowProgress {
  SavedProgress progress;

  void fields(auto& archive) {
    const auto read_stage = [&](SavedStage& stage) {
      archive(stage.settled, stage.tallies, stage.cells, stage.commits);
      stage.states = SumStates::narrow;
    };
    read_stage(progress.first);
    archive(progress.cuts);
    read_stage(progress.second);
  }
};

Manifest decode_narrow_manifest(std::uint64_t version, std::string_view body) {
  ArchiveReader reader(std::as_bytes(std::span(body)));
  Manifest manifest;
  manifest.has_old_listings = true;
  reader(manifest.jobs);
  // In version 1, one job at most was running.
  const auto running = version == 1 ? std::uint64_t{1} : reader.read<std::uint64_t>();
  for (std::uint64_t job = 0; job < running; ++job)
    manifest.progress.push_back(reader.read<NarrowProgress>().progress);
  reader(manifest.join_ways, manifest.packs);
  return manifest;
}

}  // namespace

std::optional<Manifest> decode_manifest(std::uint64_t version, std::string_view body) {
  if (version == checkpoint_version) return from_state<Manifest>(body);
  // Version 3 lacks the last member.
  if (version == 3) return from_state<Manifest>(std::string(body) + to_state(true));
  if (version == 1 || version == 2) return decode_narrow_manifest(version, body);
  return std::nullopt;
}

}  // namespace yoke::detail
