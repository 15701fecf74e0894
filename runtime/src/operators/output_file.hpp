#pragma once

#include <cstdint>
#include <string>

#include "job/steps.hpp"

namespace yoke::detail {

/// A result on its way to `name`, on the driver's host. Until commit(), what is there stays as it
/// is. Errors name the file.
class OutputFile {
 public:
  /// Where all ranks are on `one_host`, the file has no name until commit(), so that not even a
  /// killed run leaves it behind. Elsewhere it has a hidden one. Throws InputError.
  OutputFile(std::string name, bool one_host);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  /// Stdout, a pipe or a device, which only append() can write to.
  bool is_stream() const { return final_path_.empty(); }
  void append(Span<std::byte> bytes) const;

  /// Makes room for `bytes` in all, and says how other ranks reach the file.
  OutputTarget share(std::uint64_t bytes) const;

  void commit();

 private:
  void open_stream();
  void open_temporary(bool one_host);
  std::string own_path() const;

  std::string name_;
  std::string final_path_;
  std::string hidden_path_;
  bool has_hidden_name_ = false;
  int descriptor_ = -1;
};

/// On any rank. Throws DeviceUnfit if this one cannot reach the file.
void write_to_target(const OutputTarget& target, std::uint64_t offset, Span<std::byte> bytes);

}  // namespace yoke::detail
