#include <unistd.h>

#include "arrow_calls.hpp"
#include "file.hpp"
#include "writing.hpp"

namespace yoke::detail::parquet {
namespace {

class ArrowLibrary final : public Library {
 public:
  std::unique_ptr<File> open(ReadBytes read, std::uint64_t bytes) const override {
    return open_with_arrow(std::move(read), bytes);
  }
  void write(ArrowArrayStream& rows, const WriteBytes& write) const override {
    write_with_arrow(rows, write);
  }
};

}  // namespace

arrow::MemoryPool* memory_pool() {
  // Arrow's default pool reserves gigabytes of address space, which `ulimit -v` may not allow.
  // Never destroyed: a thread that was left behind may still use it.
  static auto* const pool = new arrow::CappedMemoryPool(
      arrow::system_memory_pool(), ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE) / 2);
  return pool;
}

extern "C" [[gnu::visibility("default")]] const Library* yoke_parquet_library_1() {
  static const ArrowLibrary library;
  return &library;
}

}  // namespace yoke::detail::parquet
