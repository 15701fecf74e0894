#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include <yoke/api/annotations.hpp>

namespace yoke {

/// The ends of a number type, infinite where it has infinities. Unlike std::numeric_limits, these
/// can be used on GPUs.
template <class T>
  requires std::is_arithmetic_v<T>
inline constexpr T highest =
    std::numeric_limits<T>::has_infinity ? std::numeric_limits<T>::infinity()
                                         : std::numeric_limits<T>::max();
template <class T>
  requires std::is_arithmetic_v<T>
inline constexpr T lowest = std::numeric_limits<T>::has_infinity ? static_cast<T>(-highest<T>)
                                                                 : std::numeric_limits<T>::min();

// Each reduces numbers, or every field of a Tuple of numbers. A Tuple of reducers gives each field
// its own. Min and Max pass over NaN.

/// As a job's Reduce, it accumulates floats in double and integers in a wider integer, and the job
/// fails if a total does not fit its Value. Only sums of std::uint64_t wrap around. Called from a
/// reducer of your own, these two functions work in the type that they are given.
struct Sum {
  template <class T>
  YOKE_HD static constexpr T identity() {
    return T{};
  }
  template <class T>
  YOKE_HD static constexpr void merge(T& into, const T& from) {
    into += from;
  }
};

struct Min {
  template <class T>
    requires std::is_arithmetic_v<T>
  YOKE_HD static constexpr T identity() {
    return highest<T>;
  }
  template <class T>
  YOKE_HD static constexpr void merge(T& into, const T& from) {
    if (from < into) into = from;
  }
};

struct Max {
  template <class T>
    requires std::is_arithmetic_v<T>
  YOKE_HD static constexpr T identity() {
    return lowest<T>;
  }
  template <class T>
  YOKE_HD static constexpr void merge(T& into, const T& from) {
    if (into < from) into = from;
  }
};

/// The mean as a double, which is NaN if nothing was emitted. It adds in double.
struct Mean {};

/// Up to `K` values, the greatest first.
template <class T, std::size_t K>
struct Greatest {
  T values[K];
  std::uint32_t count;

  YOKE_HD std::size_t size() const { return count; }
  YOKE_HD const T& operator[](std::size_t index) const { return values[index]; }
  YOKE_HD const T* begin() const { return values; }
  YOKE_HD const T* end() const { return values + count; }
};

/// Keeps the `K` greatest values, by their operator<. Unless that tells all different values apart,
/// which of two ties is kept depends on the schedule. It passes over NaN.
template <class T, std::size_t K>
  requires(K > 0)
struct TopK {
  using State = Greatest<T, K>;

  YOKE_HD static State identity() { return {}; }

  YOKE_HD static void add(State& state, const T& value) {
    if constexpr (std::is_floating_point_v<T>) {
      if (!(value <= highest<T>)) return;
    }
    if (state.count == K && !(state.values[K - 1] < value)) return;
    std::size_t place = state.count == K ? K - 1 : state.count++;
    for (; place > 0 && state.values[place - 1] < value; --place) {
      state.values[place] = state.values[place - 1];
    }
    state.values[place] = value;
  }

  YOKE_HD static void merge(State& into, const State& from) {
    for (const T& value : from) add(into, value);
  }
};

}  // namespace yoke
