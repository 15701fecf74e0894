#pragma once

// The few device operations that are spelled differently by GPU generation, or by the tests'
// stand-in for CUDA. No other file may test __CUDA_ARCH__: g++ would run the wrong branch.

#include <cstddef>
#include <cstdint>
#include <cstring>

#include <yoke/cuda/kernel_interface.hpp>

namespace yoke {

/// The block's dynamic shared memory, aligned to 16 bytes.
template <class T>
__device__ __forceinline__ T* shared_memory() {
#if defined(__CUDACC__)
  extern __shared__ __align__(16) std::byte yoke_shared_memory[];
  return reinterpret_cast<T*>(yoke_shared_memory);
#else
  return reinterpret_cast<T*>(cuda_on_host::dynamic_shared_memory());
#endif
}

namespace detail {

inline constexpr unsigned whole_warp = 0xffffffffU;

/// After this, all that the writer of `*address` stored before its fence can be read.
__device__ __forceinline__ Word load_acquire(const Word* address) {
#if !defined(__CUDACC__)
  return cuda_on_host::load_acquire(address);
#elif __CUDA_ARCH__ >= 700
  Word value;
  asm volatile("ld.acquire.gpu.u64 %0, [%1];" : "=l"(value) : "l"(address) : "memory");
  return value;
#else
  const Word value = *static_cast<const volatile Word*>(address);
  __threadfence();
  return value;
#endif
}

/// These two may race with atomics and with each other. They order nothing, and leave L1 alone.
template <class T>
__device__ __forceinline__ T load_relaxed(const T* address) {
#if defined(__CUDACC__)
  return *static_cast<const volatile T*>(address);
#else
  return cuda_on_host::load_relaxed(address);
#endif
}

template <class T>
__device__ __forceinline__ void store_relaxed(T* address, T value) {
#if defined(__CUDACC__)
  *static_cast<volatile T*>(address) = value;
#else
  cuda_on_host::store_relaxed(address, value);
#endif
}

/// As __threadfence() and then atomicCAS, but it does not invalidate L1.
__device__ __forceinline__ Word compare_and_swap_release(Word* address, Word expected,
                                                         Word desired) {
#if defined(__CUDACC__) && __CUDA_ARCH__ >= 700
  Word seen;
  asm volatile("atom.release.gpu.global.cas.b64 %0, [%1], %2, %3;"
               : "=l"(seen)
               : "l"(__cvta_generic_to_global(address)), "l"(expected), "l"(desired)
               : "memory");
  return seen;
#else
  __threadfence();
  return atomicCAS(address, expected, desired);
#endif
}

/// The `count` bytes from `first`, which must lie within one aligned word, at the low end of the
/// result. Its other bytes are undefined.
__device__ __forceinline__ Word load_within_word(const unsigned char* first, unsigned count) {
#if defined(__CUDACC__)
  Word word = 0;
  // An aligned word of global memory cannot fault, though it may reach past an object that is not
  // from yoke's pool, which compute-sanitizer reports. A thread's own array is read by bytes.
  if (__isGlobal(first)) {
    const std::size_t address = __cvta_generic_to_global(first);
    asm volatile("ld.global.u64 %0, [%1];"
                 : "=l"(word)
                 : "l"(address & ~(sizeof(Word) - 1))
                 : "memory");
    return word >> address % sizeof(Word) * 8;
  }
  YOKE_DO_NOT_UNROLL
  for (unsigned i = 0; i < count; ++i) word |= Word{first[i]} << 8 * i;
  return word;
#else
  return cuda_on_host::load_within_word(first, count);
#endif
}

/// Tells the compiler where a pointer that was loaded from memory leads. It may be null.
template <class T>
__device__ __forceinline__ const T* in_global_memory(const T* pointer) {
#if defined(__CUDACC__)
  // The compiler would cancel its own conversion against the one back.
  std::size_t address;
  asm("cvta.to.global.u64 %0, %1;" : "=l"(address) : "l"(pointer));
  return static_cast<const T*>(__cvta_global_to_generic(address));
#else
  return pointer;
#endif
}

/// True only if `address` is in the thread's own memory. nvcc mostly knows this as it compiles, and
/// can keep an array in registers if its address has no other use.
__device__ __forceinline__ bool is_known_local([[maybe_unused]] const void* address) {
#if defined(__CUDACC__)
  return __isLocal(address) != 0;
#else
  return false;
#endif
}

/// In a block of any shape.
__device__ __forceinline__ unsigned warp_lane() {
  return ((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) % warp_threads;
}

/// The lanes of the warp that are at this call together, with the same `address`. The caller is
/// among them, and may be alone.
__device__ __forceinline__ unsigned lanes_at(const void* address) {
#if !defined(__CUDACC__)
  return cuda_on_host::lanes_at(address);
#elif __CUDA_ARCH__ >= 700
  return __match_any_sync(__activemask(), reinterpret_cast<Word>(address));
#else
  const unsigned active = __activemask();
  const auto own = reinterpret_cast<Word>(address);
  const bool same = own == __shfl_sync(active, own, __ffs(static_cast<int>(active)) - 1);
  const unsigned lanes = __ballot_sync(active, same);
  return same ? lanes : 1U << warp_lane();
#endif
}

/// Passes each 32-bit word of a trivially copyable `value` through `shuffle`.
template <class T, class Shuffle>
__device__ __forceinline__ T shuffle_words(T value, Shuffle shuffle) {
  unsigned words[(sizeof(T) + 3) / 4] = {};
  std::memcpy(words, &value, sizeof(T));
  for (unsigned& word : words) word = shuffle(word);
  std::memcpy(static_cast<void*>(&value), words, sizeof(T));
  return value;
}

/// __shfl_down_sync and __shfl_sync, over a whole warp.
template <class T>
__device__ __forceinline__ T shuffle_down(T value, unsigned lanes) {
  return shuffle_words(value,
                       [=](unsigned word) { return __shfl_down_sync(whole_warp, word, lanes); });
}

template <class T>
__device__ __forceinline__ T shuffle_from(T value, int lane) {
  return shuffle_words(value, [=](unsigned word) { return __shfl_sync(whole_warp, word, lane); });
}

__device__ __forceinline__ unsigned grid_thread() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ __forceinline__ unsigned grid_threads() { return gridDim.x * blockDim.x; }

}  // namespace detail
}  // namespace yoke
