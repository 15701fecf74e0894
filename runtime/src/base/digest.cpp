#include "base/digest.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace yoke::detail {

struct Digester::State {
  XXH3_state_t hash;
};

Digester::Digester() : state_(std::make_unique<State>()) { XXH3_64bits_reset(&state_->hash); }
Digester::Digester(Digester&&) noexcept = default;
Digester& Digester::operator=(Digester&&) noexcept = default;
Digester::~Digester() = default;

void Digester::add_bytes(const void* bytes, std::size_t count) {
  if (count > 0) XXH3_64bits_update(&state_->hash, bytes, count);
}

Digest Digester::digest() const { return Digest{XXH3_64bits_digest(&state_->hash)}; }

}  // namespace yoke::detail
