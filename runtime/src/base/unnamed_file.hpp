#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace yoke::detail {

/// Temporary data in a spill folder. The file has no name, so however the process ends, nothing of
/// it is left. Errors are thrown as Error, and name the folder.
class UnnamedFile {
 public:
  explicit UnnamedFile(std::string folder);
  UnnamedFile(const UnnamedFile&) = delete;
  UnnamedFile& operator=(const UnnamedFile&) = delete;
  ~UnnamedFile();

  int descriptor() const { return descriptor_; }
  void write(std::uint64_t offset, const void* from, std::size_t bytes) const;
  [[noreturn]] void fail(int error_number) const;

 private:
  std::string folder_;
  int descriptor_;
};

/// Calls pwrite until all is written. Returns 0, or the errno.
int write_all(int descriptor, std::uint64_t offset, const void* from, std::size_t bytes);

}  // namespace yoke::detail
