#include "file.hpp"

#include <algorithm>
#include <set>

#include <arrow/array.h>
#include <arrow/c/bridge.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/metadata.h>

#include "arrow_calls.hpp"
#include "conversions.hpp"

namespace yoke::detail::parquet {
namespace {

class CalledBytes final : public arrow::io::RandomAccessFile {
 public:
  CalledBytes(ReadBytes read, std::uint64_t bytes)
      : read_(std::move(read)), bytes_(static_cast<std::int64_t>(bytes)) {}

  arrow::Result<std::int64_t> GetSize() override { return bytes_; }
  arrow::Result<std::int64_t> Read(std::int64_t bytes, void* to) override {
    bytes = std::clamp<std::int64_t>(bytes_ - position_, 0, bytes);
    ARROW_RETURN_NOT_OK(status_of([&] {
      read_(static_cast<std::uint64_t>(position_), to, static_cast<std::size_t>(bytes));
    }));
    position_ += bytes;
    return bytes;
  }
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(std::int64_t bytes) override {
    bytes = std::clamp<std::int64_t>(bytes_ - position_, 0, bytes);
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> buffer,
                          arrow::AllocateBuffer(bytes, memory_pool()));
    ARROW_RETURN_NOT_OK(Read(bytes, buffer->mutable_data()));
    return buffer;
  }
  arrow::Status Seek(std::int64_t position) override {
    position_ = position;
    return arrow::Status::OK();
  }
  arrow::Result<std::int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  ReadBytes read_;
  std::int64_t bytes_;
  std::int64_t position_ = 0;
};

/// Where a column lies in the file's schema.
struct ColumnPlace {
  /// The index of a top field, and then the names of the fields of structs.
  int top_field = 0;
  std::vector<std::string> path;
  /// Parquet's own columns.
  std::vector<int> leaves;
};

void add_leaves(const ::parquet::arrow::SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const ::parquet::arrow::SchemaField& child : field.children) add_leaves(child, leaves);
}

/// A dictionary is decoded once, and its text is not copied for each row.
bool is_all_in_dictionary(const ::parquet::ColumnChunkMetaData& chunk) {
  return chunk.type() == ::parquet::Type::BYTE_ARRAY && chunk.has_dictionary_page() &&
         std::ranges::none_of(chunk.encoding_stats(),
                              [](const ::parquet::PageEncodingStats& pages) {
                                return pages.page_type != ::parquet::PageType::DICTIONARY_PAGE &&
                                       pages.encoding != ::parquet::Encoding::RLE_DICTIONARY &&
                                       pages.encoding != ::parquet::Encoding::PLAIN_DICTIONARY;
                              });
}

/// Turns the batches of some of a group's leaves into those of the picks.
class PickedBatches final : public arrow::RecordBatchReader {
 public:
  PickedBatches(std::unique_ptr<::parquet::arrow::FileReader> reader, int group,
                std::vector<Pick> picks, const std::vector<ColumnPlace>& places)
      : reader_(std::move(reader)), picks_(std::move(picks)), places_(places) {
    std::set<int> leaves;
    for (const Pick& pick : picks_) {
      if (!pick.column) continue;
      leaves.insert(places[*pick.column].leaves.begin(), places[*pick.column].leaves.end());
      top_fields_.insert(places[*pick.column].top_field);
    }
    batches_ = value_of(reader_->GetRecordBatchReader({group}, {leaves.begin(), leaves.end()}));
    schema_ = pick_from(*value_of(arrow::RecordBatch::MakeEmpty(batches_->schema(), memory_pool())))
                  ->schema();
  }

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }
  arrow::Status ReadNext(std::shared_ptr<arrow::RecordBatch>* out) override {
    return status_of([&] {
      const std::shared_ptr<arrow::RecordBatch> batch = value_of(batches_->Next());
      *out = batch ? pick_from(*batch) : nullptr;
    });
  }

 private:
  ArrayPtr cells_of(const arrow::RecordBatch& batch, const ColumnPlace& place) const {
    ArrayPtr cells = batch.column(
        static_cast<int>(std::distance(top_fields_.begin(), top_fields_.find(place.top_field))));
    for (const std::string& name : place.path) {
      const auto& fields = static_cast<const arrow::StructArray&>(*cells);
      const int index = fields.struct_type()->GetFieldIndex(name);
      if (index < 0) throw std::runtime_error("a struct has two fields named " + name);
      cells = value_of(fields.GetFlattenedField(index, memory_pool()));
    }
    return cells;
  }

  std::shared_ptr<arrow::RecordBatch> pick_from(const arrow::RecordBatch& batch) const {
    arrow::ArrayVector columns;
    arrow::FieldVector fields;
    for (const Pick& pick : picks_) {
      columns.push_back(pick.column ? convert(cells_of(batch, places_[*pick.column]), pick.as)
                                    : repeat_constant(pick, batch.num_rows()));
      fields.push_back(arrow::field("", columns.back()->type()));
    }
    return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), batch.num_rows(),
                                    std::move(columns));
  }

  std::unique_ptr<::parquet::arrow::FileReader> reader_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
  std::vector<Pick> picks_;
  const std::vector<ColumnPlace>& places_;
  /// A batch has just these, in this order.
  std::set<int> top_fields_;
  std::shared_ptr<arrow::Schema> schema_;
};

class ArrowFile final : public File {
 public:
  ArrowFile(ReadBytes read, std::uint64_t bytes) : read_(std::move(read)), bytes_(bytes) {
    const std::unique_ptr<::parquet::arrow::FileReader> reader = make_reader(usual_properties());
    footer_ = reader->parquet_reader()->metadata();
    for (int top_field = 0; const auto& field : reader->manifest().schema_fields)
      add_columns(field, field.field->name(), {top_field++, {}, {}});
    for (int group = 0; group < footer_->num_row_groups(); ++group) {
      const std::unique_ptr<::parquet::RowGroupMetaData> facts = footer_->RowGroup(group);
      groups_.push_back({static_cast<std::uint64_t>(facts->num_rows()),
                         static_cast<std::uint64_t>(facts->total_byte_size())});
    }
  }

  const std::vector<ColumnFacts>& columns() const override { return columns_; }
  const std::vector<GroupFacts>& groups() const override { return groups_; }

  void read(std::uint32_t group, const std::vector<Pick>& picks,
            ArrowArrayStream& out) const override {
    // A batch stays in a core's cache while it is decoded, unless its rows are few and wide.
    constexpr std::uint64_t most_batch_bytes = 16 << 20;
    constexpr std::uint64_t most_batch_rows = 32 << 10;
    ::parquet::ArrowReaderProperties properties = usual_properties();
    require(status_of([&] {
      const auto facts = footer_->RowGroup(static_cast<int>(group));
      std::uint64_t bytes = 0;
      for (const Pick& pick : picks) {
        for (const int leaf : pick.column ? places_[*pick.column].leaves : std::vector<int>()) {
          const auto chunk = facts->ColumnChunk(leaf);
          bytes += static_cast<std::uint64_t>(chunk->total_uncompressed_size());
          properties.set_read_dictionary(leaf, is_all_in_dictionary(*chunk));
        }
      }
      const std::uint64_t row_bytes = bytes / std::max<std::uint64_t>(groups_[group].rows, 1) + 1;
      properties.set_batch_size(static_cast<std::int64_t>(
          std::clamp<std::uint64_t>(most_batch_bytes / row_bytes, 1, most_batch_rows)));
      require(arrow::ExportRecordBatchReader(
          std::make_shared<PickedBatches>(make_reader(properties), static_cast<int>(group), picks,
                                          places_),
          &out));
    }));
  }

 private:
  static ::parquet::ArrowReaderProperties usual_properties() {
    ::parquet::ArrowReaderProperties properties;
    properties.set_use_threads(false);
    properties.set_pre_buffer(false);
    properties.set_arrow_extensions_enabled(true);
    // Spark's old timestamps have that precision, and in nanoseconds only reach from 1677 to 2262.
    properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
    return properties;
  }

  std::unique_ptr<::parquet::arrow::FileReader> make_reader(
      const ::parquet::ArrowReaderProperties& properties) const {
    constexpr std::int64_t buffer_bytes = 256 << 10;
    ::parquet::ReaderProperties reading(memory_pool());
    reading.enable_buffered_stream();
    reading.set_buffer_size(buffer_bytes);
    reading.set_page_checksum_verification(true);
    ::parquet::arrow::FileReaderBuilder builder;
    require(builder.Open(std::make_shared<CalledBytes>(read_, bytes_), reading, footer_));
    return value_of(builder.memory_pool(memory_pool())->properties(properties)->Build());
  }

  void add_columns(const ::parquet::arrow::SchemaField& field, const std::string& name,
                   ColumnPlace place) {
    if (field.field->type()->id() != arrow::Type::STRUCT) {
      add_leaves(field, place.leaves);
      columns_.push_back(facts_of(name, field.field->type()));
      // Arrow gives the twelve bytes of an interval as they are.
      if (field.is_leaf() &&
          footer_->schema()->Column(field.column_index)->logical_type()->is_interval())
        columns_.back() = {name, "interval", Holds::other, ""};
      places_.push_back(std::move(place));
      return;
    }
    for (const ::parquet::arrow::SchemaField& child : field.children) {
      ColumnPlace below = place;
      below.path.push_back(child.field->name());
      add_columns(child, name + '.' + child.field->name(), std::move(below));
    }
  }

  ReadBytes read_;
  std::uint64_t bytes_;
  std::shared_ptr<::parquet::FileMetaData> footer_;
  std::vector<ColumnFacts> columns_;
  std::vector<ColumnPlace> places_;
  std::vector<GroupFacts> groups_;
};

}  // namespace

std::unique_ptr<File> open_with_arrow(ReadBytes read, std::uint64_t bytes) {
  std::unique_ptr<File> file;
  require(status_of([&] { file = std::make_unique<ArrowFile>(std::move(read), bytes); }));
  return file;
}

}  // namespace yoke::detail::parquet
