#include <algorithm>
#include <utility>

#include <yoke/api/tables.hpp>

#include "base/archive.hpp"
#include "io/parquet/from_arrow.hpp"
#include "io/parquet/row_groups.hpp"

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

class ParquetFiles final : public RowGroupSource {
 public:
  explicit ParquetFiles(const Plan& given)
      : RowGroupSource(given, static_cast<std::uint32_t>(given.wanted.size())) {}

  SourceSpec describe(SourceShipper&) const override { return {kind, to_state(plan()), {}}; }
  void add_listed_files(ListedFiles& to) const override {
    to.add(plan().entries);
    to.options = to_state(plan().wanted);
    for (const std::vector<Pick>& picks : plan().picks) {
      for (const Pick& pick : picks) to.options += to_state(pick.constant);
    }
  }

 private:
  static SourcePtr restore(std::string_view state) {
    return std::make_shared<ParquetFiles>(from_state<Plan>(state));
  }
  static const std::string kind;

  std::unique_ptr<File> open(std::uint32_t file) const override {
    return open_file(plan().entries[file]);
  }
  std::shared_ptr<const Shard> shard_of(const RowRun& run, Position first,
                                        Batches batches) const override {
    return std::make_shared<DecodedRun>(plan().wanted, run, first, std::move(batches));
  }
};

const std::string ParquetFiles::kind = register_source(typeid(ParquetFiles), restore);

}  // namespace
}  // namespace parquet

SourcePtr parquet_files(const Paths& paths, std::vector<TableField> fields) {
  return std::make_shared<parquet::ParquetFiles>(parquet::plan_reading(paths, std::move(fields)));
}

}  // namespace yoke::detail
