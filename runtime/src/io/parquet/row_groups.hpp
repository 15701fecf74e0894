#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "base/recent_values.hpp"
#include "data/sharded_source.hpp"
#include "io/parquet/group_reader.hpp"

namespace yoke::detail::parquet {

/// The runs of a Plan, as shards. Positions are rows, but not items, since a row may be bad.
class RowGroupSource : public ShardedSource {
 public:
  std::vector<std::string> files() const final { return names_of(plan_.entries); }
  std::vector<std::uint64_t> lines_at(const std::vector<Position>& positions) const final;

 protected:
  using Batches = std::vector<std::shared_ptr<const DecodedRows>>;

  RowGroupSource(Plan plan, std::uint32_t columns);

  const Plan& plan() const { return plan_; }
  virtual std::unique_ptr<File> open(std::uint32_t file) const = 0;
  /// `batches` hold the run's rows, and may start before it. `first` is its first row's position.
  virtual std::shared_ptr<const Shard> shard_of(const RowRun& run, Position first,
                                                Batches batches) const = 0;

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

  std::shared_ptr<const File> file_at(std::uint32_t index) const;
  std::shared_ptr<const Shard> decode(std::size_t shard) const final;
  bool follows_on(std::size_t shard) const final { return plan_.runs[shard].first_in_group > 0; }

  Plan plan_;
  mutable RecentValues<std::uint32_t, Footer> footers_;
  mutable RecentValues<std::pair<std::uint32_t, std::uint32_t>, Cursor> cursors_;
};

}  // namespace yoke::detail::parquet
