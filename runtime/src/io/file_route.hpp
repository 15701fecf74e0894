#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "io/files.hpp"
#include "io/hosts.hpp"

namespace yoke::detail {

/// How one rank gets at a listed file: it reads that very file, or a copy that it checks, or has
/// the holder ship the bytes. Any thread may call.
class FileRoute {
 public:
  /// On the holder. Null if the file's dataset is gone.
  explicit FileRoute(LocalFilePtr file) : chosen_(true), local_(std::move(file)) {}
  /// On another rank. `lease` is only kept.
  explicit FileRoute(std::shared_ptr<Hosts> hosts, std::shared_ptr<const void> lease)
      : hosts_(std::move(hosts)), lease_(std::move(lease)) {}

  /// For a route from make_route(), before any other call.
  void connect(const std::shared_ptr<Hosts>& hosts, const FilePlace& place);

  /// Null if the file must be shipped. The first call chooses.
  const LocalFile* local_file(const FilePlace& place);

  /// After local_file(). Throws unless these bytes of it are those of the holder's.
  void check_copy(const FilePlace& place, std::uint64_t offset, std::uint64_t bytes);

  Hosts& hosts() const;

  /// This rank's, for a shard. It is set before any thread reads.
  std::string spill_folder;

 private:
  struct Chunk {
    std::mutex mutex;
    std::atomic<bool> is_equal = false;
  };

  void choose(const FilePlace& place);
  void compare(const FilePlace& place, std::uint64_t chunk) const;

  std::shared_ptr<Hosts> hosts_;
  std::shared_ptr<const void> lease_;

  std::mutex choosing_;
  std::atomic<bool> chosen_ = false;
  LocalFilePtr local_;
  /// Empty unless `local_` is a copy.
  std::vector<Chunk> chunks_;
};

}  // namespace yoke::detail
