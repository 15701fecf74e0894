#pragma once

#include <cstddef>
#include <cstdint>

#include "io/files.hpp"

namespace yoke::detail::csv {

/// The bytes of a file, with each escaped quote turned into a doubled one. That keeps every offset,
/// and leaves one grammar for all who scan the text, forwards or back.
class FileText {
 public:
  FileText(const FileEntry& entry, char escape) : file_(entry), escape_(escape) {}

  std::uint64_t size() const { return file_.size(); }
  void read(std::uint64_t offset, char* to, std::size_t bytes) const;

 private:
  char byte_at(std::uint64_t offset) const;

  OpenFile file_;
  char escape_;
};

}  // namespace yoke::detail::csv
