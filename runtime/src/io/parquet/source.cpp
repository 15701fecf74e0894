#include <algorithm>
#include <deque>
#include <mutex>
#include <optional>
#include <utility>

#include <yoke/api/tables.hpp>

#include "base/archive.hpp"
#include "data/item_names.hpp"
#include "data/sharded_source.hpp"
#include "io/parquet/from_arrow.hpp"
#include "io/parquet/group_reader.hpp"

namespace yoke::detail {
namespace parquet {
namespace {

class DecodedRun final : public Shard {
 public:
  /// `first` is the position of the run's first row.
  DecodedRun(const std::vector<TableField>& fields, const RowRun& run, Position first,
             std::vector<std::shared_ptr<const DecodedRows>> batches)
      : fields_(fields), first_in_group_(run.first_in_group), first_(first) {
    for (std::shared_ptr<const DecodedRows>& rows : batches) {
      std::vector<ArrowCells> cells;
      for (std::int64_t i = 0; i < rows->array.n_children; ++i)
        bytes_ +=
            cells.emplace_back(*rows->schema->children[i], *rows->array.children[i]).memory_bytes();
      batches_.push_back({std::move(rows), std::move(cells)});
    }
  }

  std::uint64_t bytes() const override { return bytes_; }

  void read(ItemRange positions, BatchWriter out) const override {
    const ItemRange wanted{first_in_group_ + positions.begin, first_in_group_ + positions.end};
    for (const auto& [decoded, cells] : batches_) {
      const ItemRange held = decoded->rows;
      if (held.end <= wanted.begin || wanted.end <= held.begin) continue;
      // The first batch may start before the run, and the sums wrap round to the right rows.
      const std::uint64_t shift = held.begin - first_in_group_;
      append_arrow_rows(fields_, cells,
                        {std::max(held.begin, wanted.begin) - held.begin,
                         std::min(held.end, wanted.end) - held.begin},
                        {first_.index + shift, first_.file, first_.offset + shift}, out);
    }
  }

 private:
  struct Batch {
    std::shared_ptr<const DecodedRows> decoded;
    std::vector<ArrowCells> cells;
  };

  const std::vector<TableField>& fields_;
  std::uint64_t first_in_group_;
  Position first_;
  std::vector<Batch> batches_;
  std::uint64_t bytes_ = 0;
};

/// The few values that were asked for last. Any thread may call.
template <class Key, class Value>
class RecentValues {
 public:
  std::shared_ptr<Value> get(const Key& key) {
    constexpr std::size_t most_values = 4;
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find(values_, key, &Entry::first);
    Entry entry = found != values_.end() ? *found : Entry(key, std::make_shared<Value>());
    if (found != values_.end()) values_.erase(found);
    if (values_.size() == most_values) values_.pop_front();
    return values_.emplace_back(std::move(entry)).second;
  }

 private:
  using Entry = std::pair<Key, std::shared_ptr<Value>>;
  std::mutex mutex_;
  std::deque<Entry> values_;
};

std::vector<std::uint64_t> ends_of(const std::vector<RowRun>& runs) {
  std::vector<std::uint64_t> ends;
  ends.reserve(runs.size());
  for (const RowRun& run : runs) ends.push_back((ends.empty() ? 0 : ends.back()) + run.rows);
  return ends;
}

/// Positions are rows, but not items, since a row may be bad.
class ParquetFiles final : public ShardedSource {
 public:
  explicit ParquetFiles(Plan plan)
      : ShardedSource(
            {.columns = static_cast<std::uint32_t>(plan.wanted.size()), .item_per_position = false},
            {ends_of(plan.runs)}),
        plan_(std::move(plan)) {}

  SourceSpec describe(SourceShipper&) const override { return {kind, to_state(plan_), {}}; }
  void add_listed_files(ListedFiles& to) const override {
    to.add(plan_.entries);
    to.options = to_state(plan_.wanted);
    for (const std::vector<Pick>& picks : plan_.picks) {
      for (const Pick& pick : picks) to.options += to_state(pick.constant);
    }
  }
  std::vector<std::string> files() const override { return names_of(plan_.entries); }
  std::vector<std::uint64_t> lines_at(const std::vector<Position>& positions) const override {
    return std::vector<std::uint64_t>(positions.size(), offset_is_row);
  }

 private:
  struct Footer {
    std::mutex mutex;
    std::shared_ptr<const File> file;
  };
  /// Where the last run of a large group left off, so that the next need not start over.
  struct Cursor {
    std::mutex mutex;
    std::optional<GroupReader> reader;
  };

  static SourcePtr restore(std::string_view state) {
    return std::make_shared<ParquetFiles>(from_state<Plan>(state));
  }
  static const std::string kind;

  std::shared_ptr<const File> file_at(std::uint32_t index) const {
    const std::shared_ptr<Footer> footer = footers_.get(index);
    const std::lock_guard lock(footer->mutex);
    if (!footer->file) footer->file = open_file(plan_.entries[index]);
    return footer->file;
  }

  std::shared_ptr<const Shard> decode(std::size_t shard) const override {
    const RowRun& run = plan_.runs[shard];
    const std::shared_ptr<Cursor> cursor = cursors_.get({run.file, run.group});
    const std::lock_guard lock(cursor->mutex);
    // A reader that has thrown is not put back.
    std::optional<GroupReader> reader = std::move(cursor->reader);
    cursor->reader.reset();
    if (!reader || !reader->can_reach(run.first_in_group))
      reader.emplace(file_at(run.file), plan_.entries[run.file].name, run.group,
                     plan_.picks[run.file]);
    const auto decoded = std::make_shared<DecodedRun>(
        plan_.wanted, run, Position{layout()->ends[shard] - run.rows, run.file, run.first_in_file},
        reader->read({run.first_in_group, run.first_in_group + run.rows},
                     [this] { note_progress(); }));
    if (shard + 1 < plan_.runs.size() && follows_on(shard + 1))
      cursor->reader.emplace(std::move(*reader));
    return decoded;
  }

  bool follows_on(std::size_t shard) const override { return plan_.runs[shard].first_in_group > 0; }

  Plan plan_;
  mutable RecentValues<std::uint32_t, Footer> footers_;
  mutable RecentValues<std::pair<std::uint32_t, std::uint32_t>, Cursor> cursors_;
};

const std::string ParquetFiles::kind = register_source(typeid(ParquetFiles), restore);

}  // namespace
}  // namespace parquet

SourcePtr parquet_files(const Paths& paths, std::vector<TableField> fields) {
  return std::make_shared<parquet::ParquetFiles>(parquet::plan_reading(paths, std::move(fields)));
}

}  // namespace yoke::detail
