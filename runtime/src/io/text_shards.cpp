#include "io/text_shards.hpp"

#include <limits>
#include <map>
#include <span>

#include "io/file_route.hpp"
#include "io/scratch_bytes.hpp"
#include "io/spool.hpp"

namespace yoke::detail {
namespace {

/// A shard's size is not known until it is read, so its indexes have room for the most that it may
/// unpack to.
ShardLayout layout_of_shards(const std::vector<FileEntry>& files) {
  // Converting text to UTF-8 makes it at most this many times as long.
  constexpr std::uint64_t most_growth = 4;
  ShardLayout layout;
  std::uint64_t position = 0;
  std::uint64_t index = 0;
  for (const FileEntry& file : files) {
    layout.ends.push_back(position += file.bytes);
    layout.first_indexes.push_back(index);
    index += file.codec ? most_growth * most_unpacked_bytes(file.bytes) : file.bytes;
  }
  return layout;
}

/// Unpacks up to the first line end from `enough_bytes` on.
FileEntry unpack_shard(const FileEntry& shard, const std::string& encoding,
                       std::uint64_t enough_bytes, const std::function<void()>& on_progress) {
  struct HasEnough {};
  const auto text = std::make_shared<ScratchBytes>(shard.route->spill_folder);
  const OpenFile file(shard);
  try {
    const Unpacking unpacking{shard.codec, true, encoding};
    unpacking.run(shard.name, pieces_of(file, shard.bytes), [&](std::string_view piece) {
      on_progress();
      const std::uint64_t missing_bytes = enough_bytes - std::min(enough_bytes, text->size());
      const std::size_t line_end = piece.find('\n', missing_bytes);
      text->append(line_end == std::string_view::npos ? piece : piece.substr(0, line_end + 1));
      if (line_end != std::string_view::npos)
        throw HasEnough{};  // NOLINT(bugprone-std-exception-baseclass)
    });
  } catch (const HasEnough&) {  // NOLINT(bugprone-empty-catch): the rest is not wanted
  }
  return {.name = shard.name, .bytes = text->size(), .place = {}, .unpacked = text};
}

/// One file as a source of its own, and where it stands among all.
class TextShard final : public Shard {
 public:
  TextShard(SourcePtr text, const FileEntry& listed, Position first)
      : text_(std::move(text)),
        positions_(listed.bytes),
        is_unpacked_(listed.codec.has_value()),
        first_(first) {}

  std::uint64_t bytes() const override { return is_unpacked_ ? text_->shape().positions : 0; }

  void read(ItemRange positions, BatchWriter out) const override {
    // No zip takes text, so this writer has the batch's origins.
    Buffer& origins = *out.origins();
    const std::size_t earlier_origins = origins.size() / sizeof(Origin);
    const std::size_t earlier_bad_rows = out.bad_rows().size();
    text_->read(offset_at(positions.begin), offset_at(positions.end), out);
    for (Origin& origin : std::span(origins.as<Origin>(), origins.size() / sizeof(Origin))
                              .subspan(earlier_origins)) {
      origin.file = first_.file;
      origin.index += first_.index;
    }
    for (BadRow& row : out.bad_rows().subspan(earlier_bad_rows)) {
      row.position.file = first_.file;
      row.position.index += first_.index;
    }
  }

 private:
  std::uint64_t offset_at(std::uint64_t position) const {
    __extension__ using Product = unsigned __int128;
    return static_cast<std::uint64_t>(Product{position} * text_->shape().positions / positions_);
  }

  SourcePtr text_;
  std::uint64_t positions_;
  bool is_unpacked_;
  Position first_;
};

}  // namespace

FileEntry start_of_text(const FileEntry& entry, const std::string& encoding, std::uint64_t bytes) {
  return entry.codec ? unpack_shard(entry, encoding, bytes, [] {}) : entry;
}

TextShardsBase::TextShardsBase(std::vector<FileEntry> entries, std::string encoding,
                               std::uint32_t columns)
    : ShardedSource({.columns = columns, .item_per_position = false, .counts_bytes = true},
                    layout_of_shards(entries)),
      entries_(std::move(entries)),
      encoding_(std::move(encoding)) {}

FileEntry TextShardsBase::unpacked(std::size_t shard) const {
  if (!entries_[shard].codec) return entries_[shard];
  return unpack_shard(entries_[shard], encoding_, std::numeric_limits<std::uint64_t>::max(),
                      [this] { note_progress(); });
}

std::shared_ptr<const Shard> TextShardsBase::decode(std::size_t shard) const {
  const Position first{layout()->first_indexes[shard], static_cast<std::uint32_t>(shard), 0};
  return std::make_shared<TextShard>(open(unpacked(shard)), entries_[shard], first);
}

std::vector<std::uint64_t> TextShardsBase::lines_at(const std::vector<Position>& positions) const {
  std::map<std::uint32_t, std::vector<std::size_t>> by_file;
  for (std::size_t i = 0; i < positions.size(); ++i) by_file[positions[i].file].push_back(i);
  std::vector<std::uint64_t> lines(positions.size());
  for (const auto& [file, places] : by_file) {
    std::vector<Position> in_file;
    for (const std::size_t place : places) in_file.push_back({.offset = positions[place].offset});
    const std::vector<std::uint64_t> found = open(unpacked(file))->lines_at(in_file);
    for (std::size_t i = 0; i < places.size(); ++i) lines[places[i]] = found[i];
  }
  return lines;
}

}  // namespace yoke::detail
