#include "io/parquet/row_groups.hpp"

#include "data/item_names.hpp"

namespace yoke::detail::parquet {
namespace {

std::vector<std::uint64_t> ends_of(const std::vector<RowRun>& runs) {
  std::vector<std::uint64_t> ends;
  ends.reserve(runs.size());
  for (const RowRun& run : runs) ends.push_back((ends.empty() ? 0 : ends.back()) + run.rows);
  return ends;
}

}  // namespace

RowGroupSource::RowGroupSource(Plan plan, std::uint32_t columns)
    : ShardedSource({.columns = columns, .item_per_position = false}, {ends_of(plan.runs)}),
      plan_(std::move(plan)) {}

std::vector<std::uint64_t> RowGroupSource::lines_at(const std::vector<Position>& positions) const {
  return std::vector<std::uint64_t>(positions.size(), offset_is_row);
}

std::shared_ptr<const File> RowGroupSource::file_at(std::uint32_t index) const {
  const std::shared_ptr<Footer> footer = footers_.get(index);
  const std::lock_guard lock(footer->mutex);
  if (!footer->file) footer->file = open(index);
  return footer->file;
}

std::shared_ptr<const Shard> RowGroupSource::decode(std::size_t shard) const {
  const RowRun& run = plan_.runs[shard];
  const std::shared_ptr<Cursor> cursor = cursors_.get({run.file, run.group});
  const std::lock_guard lock(cursor->mutex);
  // A reader that has thrown is not put back.
  std::optional<GroupReader> reader = std::move(cursor->reader);
  cursor->reader.reset();
  if (!reader || !reader->can_reach(run.first_in_group))
    reader.emplace(file_at(run.file), plan_.entries[run.file].name, run.group,
                   plan_.picks[run.file]);
  std::shared_ptr<const Shard> decoded =
      shard_of(run, Position{layout()->ends[shard] - run.rows, run.file, run.first_in_file},
               reader->read({run.first_in_group, run.first_in_group + run.rows},
                            [this] { note_progress(); }));
  if (shard + 1 < plan_.runs.size() && follows_on(shard + 1))
    cursor->reader.emplace(std::move(*reader));
  return decoded;
}

}  // namespace yoke::detail::parquet
