#include "shuffle/key_hash.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace yoke::detail {

std::uint64_t hash_long(KeyBytes key) { return XXH3_64bits(key.data(), key.size()); }

std::span<const unsigned char> hash_secret() { return XXH3_kSecret; }

}  // namespace yoke::detail
