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
  constexpr std::uint64_t most_batch_bytes = std::uint64_t{1} << 30;
  const double expected_bytes = estimate_bytes(source, extra_row_bytes);
  if (expected_bytes > static_cast<double>(most_bytes)) return std::nullopt;
  const std::uint64_t positions = source.shape().positions;
  const std::uint64_t step =
      positions / static_cast<std::uint64_t>(expected_bytes / batch_bytes + 1) + 1;
  std::vector<HostBatch> batches(positions / step + 1);

  std::atomic<std::uint64_t> bytes = 0;
  std::atomic<bool> gives_up = false;
  team.run(std::ssize(batches), [&](std::int64_t begin, std::int64_t end) {
    // Later items may be far larger than the first, so a batch is read in pieces.
    BatchSizer sizer({.first_items = first_read_items(source.shape()), .most_bytes = 1 << 20});
    HostBatch piece;
    HostBatch whole;
    for (auto i = static_cast<std::uint64_t>(begin); std::cmp_less(i, end); ++i) {
      whole.reset(source.shape().columns);
      for (ItemRange rest{i * step, std::min(positions, (i + 1) * step)}; !rest.empty();) {
        const std::uint64_t size = sizer.next(rest.size());
        read_batch(source, {rest.begin, rest.begin + size}, piece);
        rest.begin += size;
        spell_out(piece);
        sizer.observe(size, std::max(piece.bytes(), size), 0);
        bytes += piece.bytes() + piece.rows() * extra_row_bytes;
        if (bytes > most_bytes || whole.bytes() > most_batch_bytes || !piece.bad_rows.empty())
          gives_up = true;
        if (gives_up) return;
        BatchWriter(whole).append(piece, 0, piece.rows());
      }
      batches[i] = whole.copy();  // with no spare room
    }
  });
  if (gives_up) return std::nullopt;
  return batches;
}

}  // namespace yoke::detail
