#include "writing.hpp"

#include <arrow/c/bridge.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>
#include <parquet/arrow/writer.h>

#include "arrow_calls.hpp"

namespace yoke::detail::parquet {
namespace {

class CalledSink final : public arrow::io::OutputStream {
 public:
  explicit CalledSink(const WriteBytes& write) : write_(write) {}

  using OutputStream::Write;
  arrow::Status Write(const void* from, std::int64_t bytes) override {
    if (is_closed_) return arrow::Status::OK();
    position_ += bytes;
    return status_of(
        [&] { write_({static_cast<const char*>(from), static_cast<std::size_t>(bytes)}); });
  }
  arrow::Result<std::int64_t> Tell() const override { return position_; }
  arrow::Status Close() override {
    is_closed_ = true;
    return arrow::Status::OK();
  }
  bool closed() const override { return is_closed_; }

 private:
  const WriteBytes& write_;
  std::int64_t position_ = 0;
  bool is_closed_ = false;
};

void write_batches(arrow::RecordBatchReader& batches, ::parquet::arrow::FileWriter& writer) {
  // A group is held in memory until it ends, here and in most readers.
  constexpr std::int64_t most_group_bytes = 64 << 20;
  std::int64_t group_bytes = 0;
  while (const std::shared_ptr<arrow::RecordBatch> batch = value_of(batches.Next())) {
    if (group_bytes >= most_group_bytes) {
      require(writer.NewBufferedRowGroup());
      group_bytes = 0;
    }
    group_bytes += arrow::util::TotalBufferSize(*batch);
    require(writer.WriteRecordBatch(*batch));
  }
  require(writer.Close());
}

}  // namespace

void write_with_arrow(ArrowArrayStream& rows, const WriteBytes& write) {
  const std::shared_ptr<arrow::RecordBatchReader> batches =
      value_of(arrow::ImportRecordBatchReader(&rows));
  ::parquet::WriterProperties::Builder properties;
  properties.memory_pool(memory_pool())
      ->compression(arrow::Compression::ZSTD)
      ->enable_page_checksum();
  const auto sink = std::make_shared<CalledSink>(write);
  const std::unique_ptr<::parquet::arrow::FileWriter> writer =
      value_of(::parquet::arrow::FileWriter::Open(*batches->schema(), memory_pool(), sink,
                                                  properties.build()));
  const arrow::Status written = status_of([&] { write_batches(*batches, *writer); });
  // The writer's destructor would add a footer, and so make some of the rows look like all.
  require(sink->Close());
  require(written);
}

}  // namespace yoke::detail::parquet
