#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

namespace yoke::detail {

/// Tells data that differs by accident. Checkpoints store it, so it must stay XXH3 of 64 bits.
enum class Digest : std::uint64_t {};

class Digester {
 public:
  Digester();
  Digester(Digester&&) noexcept;
  Digester& operator=(Digester&&) noexcept;
  ~Digester();

  /// How the bytes are divided among calls makes no difference.
  void add_bytes(const void* bytes, std::size_t count);
  void add(std::string_view text) {
    add(text.size());
    add_bytes(text.data(), text.size());
  }
  template <class Number>
    requires std::integral<Number> || std::is_enum_v<Number>
  void add(Number number) {
    const auto wide = static_cast<std::uint64_t>(number);  // NOLINT(bugprone-signed-char-misuse)
    add_bytes(&wide, sizeof wide);
  }

  /// Of all that has been added so far.
  Digest digest() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace yoke::detail
