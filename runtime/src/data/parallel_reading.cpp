#include "data/parallel_reading.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "data/batch_shape.hpp"
#include "data/reading.hpp"
#include "data/sequential_reader.hpp"

namespace yoke::detail {

double estimate_bytes(const SourceCore& source, std::uint64_t extra_row_bytes) {
  SequentialReader reader(source, 0);
  std::uint64_t bytes = 0;
  while (const HostBatch* batch = reader.next_with_bad_rows()) {
    bytes += batch->bytes() + (batch->rows() + batch->bad_rows.size()) * extra_row_bytes;
    if (bytes >= std::uint64_t{1} << 20) break;
  }
  return bytes == 0 ? 0 : static_cast<double>(bytes) / reader.share_read();
}

std::optional<std::vector<HostBatch>> read_in_parallel(const SourceCore& source,
                                                       std::uint64_t extra_row_bytes,
                                                       std::uint64_t most_bytes, ThreadTeam& team) {
  constexpr double batch_bytes = 4 << 20;
  const double expected_bytes = estimate_bytes(source, extra_row_bytes);
  if (expected_bytes > static_cast<double>(most_bytes)) return std::nullopt;
  const std::uint64_t positions = source.shape().positions;
  const std::uint64_t step =
      positions / static_cast<std::uint64_t>(expected_bytes / batch_bytes + 1) + 1;
  std::vector<HostBatch> batches(positions / step + 1);

  std::atomic<std::uint64_t> bytes = 0;
  std::atomic<bool> gives_up = false;
  team.run(std::ssize(batches), [&](std::int64_t begin, std::int64_t end) {
    HostBatch read;
    for (auto i = static_cast<std::uint64_t>(begin); std::cmp_less(i, end) && !gives_up; ++i) {
      read_batch(source, {i * step, std::min(positions, (i + 1) * step)}, read);
      spell_out(read);
      if ((bytes += read.bytes() + read.rows() * extra_row_bytes) > most_bytes ||
          !read.bad_rows.empty())
        gives_up = true;
      // A copy has no spare room, and needs no positions.
      read.origins.clear();
      batches[i] = read.copy();
    }
  });
  if (gives_up) return std::nullopt;
  return batches;
}

}  // namespace yoke::detail
