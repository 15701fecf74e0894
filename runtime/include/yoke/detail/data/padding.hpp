#pragma once

#include <cstddef>
#include <cstring>
#include <string>
#include <type_traits>

namespace yoke::detail {

/// Zeroes the bytes between the members of plain values, so that equal ones have equal bytes.
template <class T>
void clear_padding([[maybe_unused]] T* values, [[maybe_unused]] std::size_t count) {
#if __has_builtin(__builtin_clear_padding)
  if constexpr (std::is_class_v<T> && !std::has_unique_object_representations_v<T>) {
    // Through a mask, since a compiler need not keep what is stored to an object's padding.
    alignas(T) unsigned char mask[sizeof(T)];
    std::memset(mask, 0xff, sizeof mask);
    __builtin_clear_padding(reinterpret_cast<T*>(mask));
    if (std::memchr(mask, 0, sizeof mask) == nullptr) return;
    auto* bytes = reinterpret_cast<unsigned char*>(values);
    for (; count > 0; --count) {
      for (const unsigned char kept : mask) *bytes++ &= kept;
    }
  }
#endif
}

template <class T>
std::string bytes_without_padding(const T& value) {
  std::string bytes(sizeof value, '\0');
  if constexpr (requires { value.for_each_inner_job([](const auto&) {}); }) {
    // nvcc cannot clear padding, and the author of a job has no say in that of yoke's wrappers.
    value.for_each_inner_job([&]<class Job>(const Job& job) {
      const auto offset =
          reinterpret_cast<const char*>(&job) - reinterpret_cast<const char*>(&value);
      if (!std::is_empty_v<Job>) bytes_without_padding(job).copy(bytes.data() + offset, sizeof job);
    });
  } else if constexpr (!std::is_empty_v<T>) {
    T copy = value;
    clear_padding(&copy, 1);
    std::memcpy(bytes.data(), &copy, sizeof copy);
  }
  return bytes;
}

}  // namespace yoke::detail
