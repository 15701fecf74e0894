#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <yoke/detail/data/buffer.hpp>

#include "base/unnamed_file.hpp"

namespace yoke::detail {

/// Bytes of unknown size that are written once and then read by many threads. They lie in memory,
/// and past a limit in the spill folder.
class ScratchBytes {
 public:
  explicit ScratchBytes(std::string spill_folder) : spill_folder_(std::move(spill_folder)) {}

  std::uint64_t size() const { return size_; }
  void append(std::string_view bytes);
  /// The range lies within size().
  void read(std::uint64_t offset, void* to, std::size_t bytes) const;

 private:
  std::string spill_folder_;
  std::uint64_t size_ = 0;
  std::vector<Buffer> pages_;
  /// What follows the pages.
  std::optional<UnnamedFile> rest_;
};

}  // namespace yoke::detail
