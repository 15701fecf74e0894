#pragma once

// Parquet with every type as it is. yoke lists the files, ships their bytes and shares out their
// rows, and pyarrow decodes them.

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "cells/layout.hpp"

namespace yoke::python {

/// What Python reads a file through.
class FileBytes {
 public:
  /// Throws InputError unless it looks like Parquet.
  explicit FileBytes(const detail::FileEntry& entry)
      : entry_(std::make_shared<detail::FileEntry>(entry)),
        file_(detail::parquet::open_bytes(*entry_)) {}

  const std::string& name() const { return entry_->name; }
  const detail::OpenFile& file() const { return *file_; }

 private:
  std::shared_ptr<const detail::FileEntry> entry_;
  std::shared_ptr<const detail::OpenFile> file_;
};

/// `groups` is by file, and `schema` is serialised by pyarrow.
detail::SourcePtr parquet_rows(const std::vector<detail::FileEntry>& files,
                               const std::vector<std::vector<detail::parquet::GroupFacts>>& groups,
                               const std::string& schema, const CellLayout& layout);

}  // namespace yoke::python
