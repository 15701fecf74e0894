#pragma once

// hash_of() for kernels. Runs are in the order of these hashes, whichever device made them.

#include "backends/cuda/rows/cells.hpp"
#include "shuffle/key_hash.hpp"

namespace yoke::detail {

class CellHasher {
 public:
  /// A copy of hash_secret() in device memory.
  explicit CellHasher(const void* secret) : secret_(static_cast<const unsigned char*>(secret)) {}

  __device__ Word operator()(Cell key) const {
    if (key.bytes > KeyTable::most_inline_bytes) return xxh3(key.first, key.bytes);
    return hash_short(key.bytes > 0 ? key.word_at(0) : 0,
                      (key.bytes > 8 ? key.word_at(8) : 0) | (key.bytes + 1) << 56);
  }

 private:
  using Bytes = const unsigned char*;
  static constexpr Word prime = 0x9e3779b185ebca87;
  static constexpr Word small_prime = 0x9e3779b1;
  static constexpr Word stripe_bytes = 64;
  static constexpr Word secret_bytes = 192;

  __device__ static Word load(Bytes first) { return load_padded_word(first, sizeof(Word)); }
  __device__ static Word fold(Word left, Word right) {
    const __uint128_t product = static_cast<__uint128_t>(left) * right;
    return static_cast<Word>(product) ^ static_cast<Word>(product >> 64);
  }
  __device__ static Word avalanche(Word hash) {
    hash = (hash ^ hash >> 37) * 0x165667919e3779f9;
    return hash ^ hash >> 32;
  }
  __device__ Word mix(Bytes input, Word secret_at) const {
    return fold(load(input) ^ load(secret_ + secret_at),
                load(input + 8) ^ load(secret_ + secret_at + 8));
  }

  /// XXH3 with no seed, as its specification has it, for 16 bytes or more.
  [[gnu::noinline]] __device__ Word xxh3(Bytes input, Word bytes) const {
    if (bytes == 16) {
      const Word low = load(input) ^ load(secret_ + 24) ^ load(secret_ + 32);
      const Word high = load(input + 8) ^ load(secret_ + 40) ^ load(secret_ + 48);
      return avalanche(bytes + reverse_bytes(low) + high + fold(low, high));
    }
    Word hash = bytes * prime;
    if (bytes <= 128) {
      YOKE_DO_NOT_UNROLL
      for (Word i = 0; 32 * i < bytes; ++i)
        hash += mix(input + 16 * i, 32 * i) + mix(input + bytes - 16 * (i + 1), 32 * i + 16);
    } else if (bytes <= 240) {
      YOKE_DO_NOT_UNROLL
      for (Word i = 0; i < bytes / 16; ++i) {
        hash += mix(input + 16 * i, i < 8 ? 16 * i : 16 * (i - 8) + 3);
        if (i == 7) hash = avalanche(hash);
      }
      hash += mix(input + bytes - 16, 119);
    } else {
      hash += merge_stripes(input, bytes);
    }
    return avalanche(hash);
  }

  /// XXH3's eight accumulators mix only in pairs, so this takes one pair at a time.
  __device__ Word merge_stripes(Bytes input, Word bytes) const {
    constexpr Word stripes_per_block = (secret_bytes - stripe_bytes) / 8;
    const Word stripes = (bytes - 1) / stripe_bytes;
    Word sum = 0;
    YOKE_DO_NOT_UNROLL
    for (Word at = 0; at < stripe_bytes; at += 16) {
      Word even = at == 0    ? 0xc2b2ae3d
                  : at == 16 ? 0xc2b2ae3d27d4eb4f
                  : at == 32 ? 0x85ebca77c2b2ae63
                             : 0x27d4eb2f165667c5;
      Word odd = at == 0    ? prime
                 : at == 16 ? 0x165667b19e3779f9
                 : at == 32 ? 0x85ebca77
                            : small_prime;
      YOKE_DO_NOT_UNROLL
      for (Word stripe = 0; stripe <= stripes; ++stripe) {
        const bool is_last = stripe == stripes;
        const Bytes data = input + at + (is_last ? bytes - stripe_bytes : stripe * stripe_bytes);
        const Bytes secret =
            secret_ + at +
            (is_last ? secret_bytes - stripe_bytes - 7 : stripe % stripes_per_block * 8);
        even += load(data + 8) + halves_product(load(data) ^ load(secret));
        odd += load(data) + halves_product(load(data + 8) ^ load(secret + 8));
        if (is_last || (stripe + 1) % stripes_per_block != 0) continue;
        even = scramble(even, secret_bytes - stripe_bytes + at);
        odd = scramble(odd, secret_bytes - stripe_bytes + at + 8);
      }
      sum += fold(even ^ load(secret_ + 11 + at), odd ^ load(secret_ + 19 + at));
    }
    return sum;
  }
  __device__ static Word halves_product(Word word) { return (word & 0xffffffff) * (word >> 32); }
  __device__ Word scramble(Word lane, Word secret_at) const {
    return (lane ^ lane >> 47 ^ load(secret_ + secret_at)) * small_prime;
  }

  const unsigned char* secret_;
};

}  // namespace yoke::detail
