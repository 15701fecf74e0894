// sort_baseline FILE RUNS: stably sorts a file's 100-byte records by their first 10 bytes, with
// CUB. Each run reads the file, and leaves the sorted records on the GPU.

#include <cstdint>
#include <limits>

#include <cub/device/device_radix_sort.cuh>

#include "common.hpp"
#include "uploader.hpp"

namespace baseline {
namespace {

using Word = unsigned long long;

constexpr std::uint32_t record_bytes = 100;
constexpr std::uint32_t record_words = record_bytes / sizeof(std::uint32_t);

/// Bytes `begin` to `end` of each record that `order` names, as a number. The first pass has no
/// order yet, and writes one.
__global__ void take_keys(const unsigned char* records, std::uint32_t count, unsigned begin,
                          unsigned end, bool is_first, std::uint32_t* order, Word* keys) {
  for (std::size_t place = grid_thread(); place < count; place += grid_threads()) {
    if (is_first) order[place] = static_cast<std::uint32_t>(place);
    const unsigned char* record = records + std::size_t{order[place]} * record_bytes;
    Word key = 0;
    for (unsigned at = begin; at < end; ++at) key = key << 8 | record[at];
    keys[place] = key;
  }
}

__global__ void gather(const std::uint32_t* records, std::size_t words, const std::uint32_t* order,
                       std::uint32_t* sorted) {
  for (std::size_t word = grid_thread(); word < words; word += grid_threads())
    sorted[word] =
        records[std::size_t{order[word / record_words]} * record_words + word % record_words];
}

/// Adds each record's place, from 1, times the number that make_input gave it.
__global__ void add_digest(const unsigned char* sorted, std::uint32_t count, Word* digest) {
  Word sum = 0;
  for (std::size_t place = grid_thread(); place < count; place += grid_threads()) {
    Word number = 0;
    for (unsigned at = 11; at <= 26; ++at)
      number = 10 * number + (sorted[place * record_bytes + at] - Word{'0'});
    sum += (place + 1) * number;
  }
  atomicAdd(digest, sum);
}

void time_sort(const cudaDeviceProp& gpu, const File& file, unsigned runs) {
  if (file.size() == 0 || file.size() % record_bytes != 0 ||
      file.size() / record_bytes > std::numeric_limits<std::uint32_t>::max()) {
    file.reject("it must hold from one to four billion records of 100 bytes");
  }
  const auto count = static_cast<std::uint32_t>(file.size() / record_bytes);
  const std::size_t words = std::size_t{count} * record_words;
  std::vector<Chunk> chunks;
  for (std::size_t at = 0; at < file.size(); at += chunk_bytes) {
    const std::size_t bytes = std::min(chunk_bytes, file.size() - at);
    chunks.push_back({at, bytes, at, bytes});
  }
  const Uploader uploader(file, chunks);
  auto* const records = allocate<std::uint32_t>(words);
  auto* const sorted = allocate<std::uint32_t>(words);
  auto* const digest = allocate<Word>(1);
  cub::DoubleBuffer<Word> keys(allocate<Word>(count), allocate<Word>(count));
  cub::DoubleBuffer<std::uint32_t> order(allocate<std::uint32_t>(count),
                                         allocate<std::uint32_t>(count));
  std::size_t storage_bytes = 0;
  check(cub::DeviceRadixSort::SortPairs(nullptr, storage_bytes, keys, order, count));
  void* const storage = allocate<char>(storage_bytes);

  const auto sort_by_bytes = [&](unsigned begin, unsigned end, bool is_first) {
    launch(gpu, nullptr, count, 0, take_keys, reinterpret_cast<const unsigned char*>(records),
           count, begin, end, is_first, order.Current(), keys.Current());
    check(cub::DeviceRadixSort::SortPairs(storage, storage_bytes, keys, order, count, 0,
                                          static_cast<int>(8 * (end - begin))));
  };
  timed::print_runs(
      runs, file.size(),
      [&] {
        uploader.upload(records, [](const Chunk&, cudaStream_t) {});
        sort_by_bytes(8, 10, true);
        sort_by_bytes(0, 8, false);
        launch(gpu, nullptr, words, 0, gather, records, words, order.Current(), sorted);
        check(cudaDeviceSynchronize());
        return reinterpret_cast<const unsigned char*>(sorted);
      },
      [&](const unsigned char* result) {
        clear(digest, 1);
        launch(gpu, nullptr, count, 0, add_digest, result, count, digest);
        return std::to_string(download(digest, 1)[0]);
      });
  finish_output();
}

}  // namespace
}  // namespace baseline

int main(int argc, char** argv) {
  using namespace baseline;
  const unsigned runs = argc == 3 ? timed::parse_count<unsigned>(argv[2]).value_or(0) : 0;
  if (runs == 0) fail(Exit::bad_input, "usage: sort_baseline FILE RUNS");
  time_sort(open_gpu(), File(argv[1]), runs);
}
