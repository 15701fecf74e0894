// Any bytes are refused with an InputError, or read as rows of the width that the header gives.

#include <algorithm>

#include <yoke/api/error.hpp>
#include <yoke/api/file_sources.hpp>

#include "data/reading.hpp"
#include "files/fuzzing.hpp"

using namespace yoke;
using namespace yoke::test;

namespace {

template <class T>
void read_last_rows(const std::string& path, const NpyInfo& info) {
  const std::uint64_t rows = std::min<std::uint64_t>(info.rows, 64);
  detail::HostBatch batch;
  detail::read_batch(*untyped(npy<T>(path)), {info.rows - rows, info.rows}, batch);
  require(batch.rows() == rows && batch.bytes() == rows * info.columns * sizeof(T), "shape");
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string path = save_input("array.npy", as_text(data, size));
  try {
    const NpyInfo info = npy_info(path);
    read_last_rows<float>(path, info);
    read_last_rows<std::int64_t>(path, info);
    read_last_rows<std::uint8_t>(path, info);
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): a refusal is right
  }
  return 0;
}
