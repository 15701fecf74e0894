#pragma once

// Input that cannot be read at any offset as it is, copied once to where it can.

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "io/local_file.hpp"
#include "io/unpack/unpacking.hpp"

namespace yoke::detail {

/// Lays what one thread spools end to end, so that thousands of files take one descriptor.
class Spooler {
 public:
  explicit Spooler(std::string folder) : folder_(std::move(folder)) {}

  /// Holds what `produce` writes.
  LocalFile spool(std::string name, const std::function<void(const WritePiece&)>& produce);

 private:
  std::string folder_;
  std::shared_ptr<const UnnamedFile> file_;
  std::uint64_t end_ = 0;
};

/// Whether `name` is `-`, /dev/stdin or /dev/fd/N, which mean something else to every process.
bool names_a_descriptor(std::string_view name);

/// All that a pipe, a terminal or a descriptor gives. As it gives that only once, the spool is kept
/// for the rest of the run, and a later call gets the same.
LocalFilePtr spool_stream(const std::string& name, const std::string& folder);

/// Spools a file that does not tell its size, as those of /proc and /sys do not.
LocalFilePtr open_regular(const std::string& name, Spooler& spooler);

/// Gives what it made before, if that is still held and `file` has not changed.
LocalFilePtr spool_unpacked(const LocalFilePtr& file, const std::string& name,
                            const Unpacking& unpacking, Spooler& spooler);

/// Gives the bytes of `file`, a LocalReader or an OpenFile, in pieces. `file` must outlive it.
NextPiece pieces_of(const auto& file, std::uint64_t bytes) {
  static constexpr std::uint64_t most_bytes = 256 << 10;
  return [&file, bytes, piece = std::string(), offset = std::uint64_t{0}]() mutable {
    piece.resize(std::min(most_bytes, bytes - offset));
    file.read(offset, piece.data(), piece.size());
    offset += piece.size();
    return std::string_view(piece);
  };
}

}  // namespace yoke::detail
