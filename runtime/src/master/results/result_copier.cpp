#include "master/results/result_copier.hpp"

#include <limits>
#include <memory>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include <yoke/api/error.hpp>

#include "base/failure.hpp"
#include "data/sequential_reader.hpp"

namespace yoke::detail {

ResultCopier::ResultCopier(std::uint64_t small_bytes, std::string folder)
    : small_bytes_(small_bytes),
      store_(std::make_shared<MemoryBudget>(2 * small_bytes), std::move(folder)) {}

SourcePtr ResultCopier::copy(const SourceCore& rows, const std::string& job) {
  return copy_up_to(std::numeric_limits<std::uint64_t>::max(), rows, job);
}

SourcePtr ResultCopier::copy_if_small(const SourceCore& rows, const std::string& job) {
  return copy_up_to(small_bytes_, rows, job);
}

SourcePtr ResultCopier::copy_up_to(std::uint64_t most_bytes, const SourceCore& rows,
                                   const std::string& job) {
  // Fewer bytes than this say too little about the rest.
  constexpr std::uint64_t sampled_bytes = std::uint64_t{256} << 10;
  std::vector<Block> blocks;
  std::uint64_t bytes = 0;
  SequentialReader reader(rows);
  while (const HostBatch* batch = reader.next()) {
    bytes += batch->bytes();
    const double expected_bytes = static_cast<double>(bytes) / reader.share_read();
    if (bytes > most_bytes ||
        (bytes > sampled_bytes && expected_bytes > 2 * static_cast<double>(most_bytes)))
      return nullptr;
    try {
      blocks.push_back(store_.keep(batch->copy()));
    } catch (const Error& error) {
      print_notice(fmt::format(
          "the result of job {} is read with no copy on rank 0, so losing a worker may fail the "
          "run: {}",
          job, error.what()));
      return nullptr;
    }
  }
  return make_blocks_source(blocks, rows.shape().columns);
}

}  // namespace yoke::detail
