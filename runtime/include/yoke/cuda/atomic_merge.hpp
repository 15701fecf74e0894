#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include <yoke/cuda/intrinsics.hpp>
#include <yoke/detail/job/reduction.hpp>

namespace yoke::detail {

template <class T>
using UnsignedBits = std::conditional_t<sizeof(T) == 4, unsigned, Word>;

/// The one of CUDA's four atomic integer types that matches `T`.
template <class T>
using AtomicInteger =
    std::conditional_t<std::is_signed_v<T>, std::make_signed_t<UnsignedBits<T>>, UnsignedBits<T>>;

template <class To, class From>
__device__ __forceinline__ To same_bits(From from) {
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

/// CUDA has no atomic minimum or maximum of floats. States only improve, so a load, however
/// stale, spares most values the swap. That fails only when another thread has improved the state,
/// so no thread waits for another.
template <class Operator, class T>
__device__ __forceinline__ void atomic_float_extreme(T& into, T value) {
  using Bits = UnsignedBits<T>;
  Bits expected = load_relaxed(reinterpret_cast<const Bits*>(&into));
  while (true) {
    T merged = same_bits<T>(expected);
    Operator::merge(merged, value);
    if (same_bits<Bits>(merged) == expected) return;
    const Bits seen = atomicCAS(reinterpret_cast<Bits*>(&into), expected, same_bits<Bits>(merged));
    if (seen == expected) return;
    expected = seen;
  }
}

enum class Space : std::uint8_t { shared, global };

/// Shared memory has no 64-bit atomic add, and nvcc makes a retry loop of one. The halves
/// disagree for a moment, but nothing reads them before the block's barrier.
__device__ __forceinline__ void add_by_halves(unsigned* halves, Word value) {
  const auto low = static_cast<unsigned>(value);
  const unsigned carry = atomicAdd(&halves[0], low) + low < low ? 1 : 0;
  const unsigned high = static_cast<unsigned>(value >> 32) + carry;
  if (high != 0) atomicAdd(&halves[1], high);
}

/// In shared memory, by halves as well. Only the upper half of `low` can make it wrap.
__device__ __forceinline__ void add_by_halves(WideInteger& into, WideInteger amount) {
  auto* const halves = reinterpret_cast<unsigned*>(&into.low);
  const auto lower = static_cast<unsigned>(amount.low);
  const int carry = atomicAdd(&halves[0], lower) + lower < lower ? 1 : 0;
  const std::int64_t upper = (amount.low >> 32) + carry;
  if (upper != 0) {
    const auto old = static_cast<int>(atomicAdd(&halves[1], static_cast<unsigned>(upper)));
    const std::int64_t sum = old + upper;
    amount.high += ((sum - static_cast<int>(sum)) >> 32) * WideInteger::wrap;
  }
  if (amount.high != 0)
    add_by_halves(reinterpret_cast<unsigned*>(&into.high), static_cast<Word>(amount.high));
}

/// In global memory, where a sum below 2^55 takes one atomic. A thread that leaves `low` larger
/// moves the excess to `high`, whoever added it. So when a kernel ends, `low` has room for NCCL.
__device__ __forceinline__ void atomic_add_wide(WideInteger& into, WideInteger amount) {
  constexpr int low_bits = WideInteger::low_bits;
  Word* const low = reinterpret_cast<Word*>(&into.low);
  WideInteger sum = amount;
  sum += static_cast<std::int64_t>(atomicAdd(low, static_cast<Word>(amount.low)));
  if (sum.low >> low_bits != sum.low >> 63)
    sum.high += static_cast<std::int64_t>(atomicAnd(low, (Word{1} << low_bits) - 1)) >> low_bits;
  if (sum.high != 0) atomicAdd(reinterpret_cast<Word*>(&into.high), static_cast<Word>(sum.high));
}

/// A thread that finds a limb too large takes away all but one digit, whoever added it, and adds
/// that to the next limb. The limbs may then come out differently each time, but not their value.
template <class T>
__device__ __forceinline__ void atomic_add_to_limb(Limbs<T>& sum, int limb, std::int64_t amount) {
  for (; amount != 0; ++limb) {
    Word* const word = reinterpret_cast<Word*>(&sum.of[limb]);
    const Word old = atomicAdd(word, static_cast<Word>(amount));
    if (limb >= Limbs<T>::top || excess_of(static_cast<std::int64_t>(old) + amount) == 0) return;
    amount = static_cast<std::int64_t>(atomicAnd(word, Word{digit_mask})) >> digit_bits;
  }
}

template <class T>
__device__ __forceinline__ void atomic_add_exactly(Limbs<T>& into, T term) {
  const Digits digits = Limbs<T>::digits_of(term);
  for (int i = 0; i < Digits::count; ++i)
    atomic_add_to_limb(into, digits.first_limb + i, digits.of[i]);
}

template <class T>
__device__ __forceinline__ void atomic_add_exactly(Limbs<T>& into, const Limbs<T>& from) {
  for (int limb = 0; limb < Limbs<T>::count; ++limb) atomic_add_to_limb(into, limb, from.of[limb]);
}

template <class Operator, Space Where, class T, class From>
__device__ __forceinline__ void atomic_merge(T& into, const From& from);

template <Space Where, class... Operators, class T, class From, std::size_t... Indices>
__device__ __forceinline__ void atomic_merge_fields(const Tuple<Operators...>*, T& into,
                                                    const From& from,
                                                    std::index_sequence<Indices...>) {
  (atomic_merge<Operators, Where>(get<Indices>(into), get<Indices>(from)), ...);
}

/// For a Reduction whose `atomic` is true. `from` is a state or a value. Every state of Sum
/// is made of 64-bit numbers.
template <class Operator, Space Where, class T, class From>
__device__ __forceinline__ void atomic_merge(T& into, const From& from) {
  if constexpr (std::is_same_v<Operator, Mean> && is_tuple<From>) {
    atomic_merge<Tuple<Sum, Sum>, Where>(into, from);
  } else if constexpr (std::is_same_v<Operator, Mean>) {
    atomic_merge<Mean, Where>(into, state_from<Reduction<Mean, From>>(from));
  } else if constexpr (is_tuple<T>) {
    atomic_merge_fields<Where>(static_cast<const Operator*>(nullptr), into, from,
                               std::make_index_sequence<std::tuple_size_v<T>>{});
  } else if constexpr (is_limbs<T>) {
    atomic_add_exactly(into, from);
  } else if constexpr (std::is_same_v<T, WideInteger> && Where == Space::shared) {
    add_by_halves(into, WideInteger{} += from);
  } else if constexpr (std::is_same_v<T, WideInteger>) {
    atomic_add_wide(into, WideInteger{} += from);
  } else if constexpr (std::is_floating_point_v<T> && std::is_same_v<Operator, Sum>) {
    atomicAdd(&into, static_cast<T>(from));
  } else if constexpr (std::is_floating_point_v<T>) {
    atomic_float_extreme<Operator>(into, from);
  } else if constexpr (std::is_same_v<Operator, Sum> && Where == Space::shared) {
    add_by_halves(reinterpret_cast<unsigned*>(&into), static_cast<Word>(from));
  } else if constexpr (std::is_same_v<Operator, Sum>) {
    atomicAdd(reinterpret_cast<Word*>(&into), static_cast<Word>(from));
  } else if constexpr (std::is_same_v<Operator, Min>) {
    atomicMin(reinterpret_cast<AtomicInteger<T>*>(&into), static_cast<AtomicInteger<T>>(from));
  } else {
    atomicMax(reinterpret_cast<AtomicInteger<T>*>(&into), static_cast<AtomicInteger<T>>(from));
  }
}

template <class State>
inline constexpr bool holds_limbs = is_limbs<State>;
template <class... States>
inline constexpr bool holds_limbs<Tuple<States...>> = (holds_limbs<States> || ...);

/// Whether a job's states hold limbs, which are too many for registers: they stay in memory, and
/// values are added to them there.
template <class Job>
inline constexpr bool adds_in_memory = ReductionOf<Job>::atomic && holds_limbs<StateOfJob<Job>>;

}  // namespace yoke::detail
