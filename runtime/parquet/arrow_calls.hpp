#pragma once

#include <exception>
#include <stdexcept>
#include <utility>

#include <arrow/memory_pool.h>
#include <arrow/result.h>

namespace yoke::detail::parquet {

inline void require(const arrow::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

template <class T>
T value_of(arrow::Result<T> result) {
  require(result.status());
  return std::move(result).ValueUnsafe();
}

/// For code that Arrow calls, which must not throw.
arrow::Status status_of(const auto& call) {
  try {
    call();
    return arrow::Status::OK();
  } catch (const std::exception& error) {
    return arrow::Status::IOError(error.what());
  }
}

/// Holds the whole process to a share of the host's memory, whatever sizes a file claims.
arrow::MemoryPool* memory_pool();

}  // namespace yoke::detail::parquet
