#pragma once

// Lets a source of text read compressed files as its job runs. Each becomes a source of its own on
// the rank that unpacks it. Positions are then the bytes of the files as they lie on disk, and
// each stands for an equal share of its file's unpacked bytes.

#include <algorithm>
#include <concepts>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "base/archive.hpp"
#include "data/sharded_source.hpp"
#include "io/files.hpp"

namespace yoke::detail {

/// A way to read text, which can travel to other ranks. `open` makes a source of files that are
/// unpacked, whose positions are their bytes and whose items are all located.
template <class Reader>
concept TextReader = requires(const Reader& reader, std::vector<FileEntry> files) {
  { reader.open(files) } -> std::same_as<SourcePtr>;
  { reader.columns() } -> std::same_as<std::uint32_t>;
  // What a checkpoint knows the reader by.
  { reader.identity() } -> std::same_as<std::string>;
};

/// `entry` itself, unless it is a shard. Of a shard, whole lines of about `bytes` from its start.
FileEntry start_of_text(const FileEntry& entry, const std::string& encoding, std::uint64_t bytes);

class TextShardsBase : public ShardedSource {
 public:
  std::vector<std::string> files() const override { return names_of(entries_); }
  std::vector<std::uint64_t> lines_at(const std::vector<Position>& positions) const override;

 protected:
  TextShardsBase(std::vector<FileEntry> entries, std::string encoding, std::uint32_t columns);
  virtual SourcePtr open(FileEntry unpacked) const = 0;

  const std::vector<FileEntry> entries_;
  const std::string encoding_;

 private:
  std::shared_ptr<const Shard> decode(std::size_t shard) const override;
  FileEntry unpacked(std::size_t shard) const;
};

template <TextReader Reader>
class TextShards final : public TextShardsBase {
 public:
  TextShards(std::vector<FileEntry> entries, std::string encoding, Reader reader)
      : TextShardsBase(std::move(entries), std::move(encoding), reader.columns()),
        reader_(std::move(reader)) {}

  SourceSpec describe(SourceShipper&) const override {
    return {kind, to_state(entries_) + to_state(encoding_) + to_state(reader_), {}};
  }
  void add_listed_files(ListedFiles& to) const override {
    to.add(entries_);
    to.options = to_state(encoding_) + reader_.identity();
  }

 private:
  static SourcePtr restore(std::string_view state) {
    ArchiveReader archive(std::as_bytes(std::span(state)));
    auto entries = archive.read<std::vector<FileEntry>>();
    auto encoding = archive.read<std::string>();
    return std::make_shared<TextShards>(std::move(entries), std::move(encoding),
                                        archive.read<Reader>());
  }
  static inline const std::string kind = register_source(typeid(TextShards), restore);

  SourcePtr open(FileEntry unpacked) const override { return reader_.open({std::move(unpacked)}); }

  Reader reader_;
};

/// For `files` as list_files() gave them, with that `encoding`.
template <TextReader Reader>
SourcePtr text_source(std::vector<FileEntry> files, Reader reader, std::string encoding = "") {
  adopt(files);
  if (std::ranges::none_of(files, [](const FileEntry& file) { return file.codec.has_value(); }))
    return reader.open(std::move(files));
  return std::make_shared<TextShards<Reader>>(std::move(files), std::move(encoding),
                                              std::move(reader));
}

}  // namespace yoke::detail
