#pragma once

#include <compare>
#include <concepts>
#include <cstddef>
#include <iosfwd>
#include <string_view>
#include <type_traits>

#include <yoke/api/annotations.hpp>

namespace yoke {

/// A read-only view of elements that lie side by side, for CPUs and GPUs alike.
template <class T>
class Span {
 public:
  using value_type = T;
  /// What find() returns if it finds nothing.
  static constexpr std::size_t npos = std::string_view::npos;

  constexpr Span() = default;
  YOKE_HD constexpr Span(const T* data, std::size_t size) : data_(data), size_(size) {}

  /// Views a std::vector, std::string, std::string_view or the like.
  template <class Container>
    requires requires(const Container& elements) {
      { elements.data() } -> std::convertible_to<const T*>;
      elements.size();
    }
  constexpr Span(const Container& elements) : data_(elements.data()), size_(elements.size()) {}

  /// Views a C string, less its final zero.
  YOKE_HD constexpr Span(const char* text)
    requires std::same_as<T, char>
      : data_(text) {
    while (text[size_] != '\0') ++size_;
  }

  YOKE_HD constexpr const T* data() const { return data_; }
  YOKE_HD constexpr std::size_t size() const { return size_; }
  YOKE_HD constexpr bool empty() const { return size_ == 0; }
  YOKE_HD constexpr const T* begin() const { return data_; }
  YOKE_HD constexpr const T* end() const { return data_ + size_; }
  YOKE_HD constexpr const T& operator[](std::size_t index) const { return data_[index]; }
  YOKE_HD constexpr Span subspan(std::size_t first, std::size_t count) const {
    return {data_ + first, count};
  }

  /// Up to `count` bytes from `first` on. Empty if `first` lies past the end.
  YOKE_HD constexpr Span substr(std::size_t first, std::size_t count = npos) const
    requires std::same_as<T, char>
  {
    if (first > size_) first = size_;
    return {data_ + first, count < size_ - first ? count : size_ - first};
  }

  YOKE_HD constexpr bool starts_with(Span prefix) const
    requires std::same_as<T, char>
  {
    return substr(0, prefix.size_) == prefix;
  }
  YOKE_HD constexpr bool starts_with(char byte) const
    requires std::same_as<T, char>
  {
    return size_ > 0 && data_[0] == byte;
  }

  /// The first offset from `from` on at which `wanted` starts, or npos.
  YOKE_HD constexpr std::size_t find(Span wanted, std::size_t from = 0) const
    requires std::same_as<T, char>
  {
    if (wanted.empty()) return from <= size_ ? from : npos;
    const Span starts = substr(0, wanted.size_ <= size_ ? size_ - wanted.size_ + 1 : 0);
    for (; (from = starts.find(wanted[0], from)) != npos; ++from) {
      if (subspan(from, wanted.size_) == wanted) break;
    }
    return from;
  }
  YOKE_HD constexpr std::size_t find(char wanted, std::size_t from = 0) const
    requires std::same_as<T, char>
  {
#if defined(__CUDA_ARCH__)
    for (; from < size_; ++from) {
      if (data_[from] == wanted) return from;
    }
    return npos;
#else
    return std::string_view(data_, size_).find(wanted, from);
#endif
  }

  constexpr operator std::string_view() const
    requires std::same_as<T, char>
  {
    return {data_, size_};
  }

  YOKE_HD friend constexpr bool operator==(Span left, Span right) {
    if (left.size_ != right.size_) return false;
    for (std::size_t i = 0; i < left.size_; ++i) {
      if (!(left[i] == right[i])) return false;
    }
    return true;
  }

  // Text is ordered by unsigned bytes, as in a sort. GPUs cannot use <=>, whose result has host
  // functions. These are templates so that a program's own operators win over them.
  template <std::same_as<char> = T>
  YOKE_HD friend constexpr bool operator<(Span left, Span right) {
    for (std::size_t i = 0; i < left.size_ && i < right.size_; ++i) {
      if (left[i] != right[i])
        return static_cast<unsigned char>(left[i]) < static_cast<unsigned char>(right[i]);
    }
    return left.size_ < right.size_;
  }
  template <std::same_as<char> = T>
  YOKE_HD friend constexpr bool operator>(Span left, Span right) {
    return right < left;
  }
  template <std::same_as<char> = T>
  YOKE_HD friend constexpr bool operator<=(Span left, Span right) {
    return !(right < left);
  }
  template <std::same_as<char> = T>
  YOKE_HD friend constexpr bool operator>=(Span left, Span right) {
    return !(left < right);
  }

  // Text and std::string_view each convert to the other, which would make these ambiguous.
  template <std::same_as<std::string_view> View>
    requires std::same_as<T, char>
  friend constexpr bool operator==(Span left, View right) {
    return View(left) == right;
  }
  template <std::same_as<std::string_view> View>
    requires std::same_as<T, char>
  friend constexpr std::strong_ordering operator<=>(Span left, View right) {
    return View(left) <=> right;
  }

 private:
  const T* data_ = nullptr;
  std::size_t size_ = 0;
};

/// Bytes of text, in any encoding and with no final zero.
using Text = Span<char>;

template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, Text text) {
  return out << std::string_view(text);
}

}  // namespace yoke
