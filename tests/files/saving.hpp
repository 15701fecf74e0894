#pragma once

// Makes input the way that other programs do.

#include <string>
#include <string_view>
#include <thread>

#include <sys/stat.h>
#include <zlib.h>

#include "support/temp_folder.hpp"

namespace yoke::test {

inline std::string gzipped(std::string text) {
  z_stream stream{};
  ::deflateInit2(&stream, 1, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
  std::string packed(::deflateBound(&stream, text.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(text.data());
  stream.avail_in = static_cast<uInt>(text.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  ::deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  ::deflateEnd(&stream);
  return packed;
}

/// A named pipe that gives `bytes`, once. The test must read it.
class FedPipe {
 public:
  explicit FedPipe(std::string bytes) {
    ::mkfifo(path().c_str(), 0600);
    writer_ = std::jthread([this, fed = std::move(bytes)] { folder_.write("pipe", fed); });
  }

  std::string path() const { return folder_.path_of("pipe"); }

 private:
  TempFolder folder_;
  std::jthread writer_;
};

}  // namespace yoke::test
