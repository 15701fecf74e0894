#pragma once

#include <cstdint>
#include <deque>
#include <future>
#include <memory>
#include <optional>

#include <yoke/detail/data/source_core.hpp>
#include <yoke/scheduler/model/batch_sizer.hpp>
#include <yoke/scheduler/types.hpp>

#include "base/work_queue.hpp"

namespace yoke::detail {

/// Reads a source from start to end, in batches of about a megabyte whose text is split. Once it
/// has read a megabyte, threads of its own fetch or parse the next batches while the caller works.
class SequentialReader {
 public:
  static constexpr std::uint32_t usual_reads_ahead = 4;

  /// With no reads ahead, only the caller's thread reads. `source` must outlive the reader.
  explicit SequentialReader(const SourceCore& source,
                            std::uint32_t most_reads_ahead = usual_reads_ahead)
      : SequentialReader(source, {0, source.shape().positions}, most_reads_ahead) {}
  /// Reads only those `positions`.
  SequentialReader(const SourceCore& source, ItemRange positions, std::uint32_t most_reads_ahead);
  SequentialReader(const SequentialReader&) = delete;
  SequentialReader& operator=(const SequentialReader&) = delete;
  /// Waits for the reads that are under way.
  ~SequentialReader() { stop_reading_ahead(); }

  /// The part of the source's positions that has been handed out, from 0 to 1.
  double share_read() const;

  /// Valid until the next call. Null at the end, and never empty. What a read throws is thrown
  /// here when its turn comes, as is InputError for a bad row.
  const HostBatch* next();
  const HostBatch* next_with_bad_rows();

 private:
  struct ReadAhead {
    ItemRange range;
    std::shared_ptr<HostBatch> batch;
    /// What the batch held before its text was split.
    std::future<std::uint64_t> bytes;
  };

  ItemRange range_from(std::uint64_t begin) const;
  void advance();
  void read_ahead(std::uint64_t batch_bytes);
  void stop_reading_ahead();

  const SourceCore& source_;
  std::uint32_t most_reads_ahead_;
  BatchSizer sizer_;
  std::uint64_t position_;
  std::uint64_t end_;
  std::uint64_t bytes_read_ = 0;
  std::shared_ptr<HostBatch> batch_ = std::make_shared<HostBatch>();
  /// The batch before that one, whose memory the next read ahead takes.
  std::shared_ptr<HostBatch> spare_;
  std::deque<ReadAhead> ahead_;
  std::optional<WorkQueue> threads_;
};

}  // namespace yoke::detail
