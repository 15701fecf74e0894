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
std::string bytes_without_padding(T value) {
  if constexpr (std::is_empty_v<T>) return std::string(sizeof value, '\0');
  clear_padding(&value, 1);
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace yoke::detail
