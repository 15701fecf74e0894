#pragma once

// Turns the keys of a sort into bytes that compare as the keys do. No key's bytes are the start of
// another's, so the fields of a Tuple can simply follow one another.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include <yoke/api/order.hpp>
#include <yoke/detail/job/job_type.hpp>

namespace yoke::detail {

template <class T>
inline constexpr bool is_sort_key =
    (std::is_arithmetic_v<T> && sizeof(T) <= 8) || std::is_enum_v<T>;
template <class T>
inline constexpr bool is_sort_key<Span<T>> = is_sort_key<T>;
template <class T>
inline constexpr bool is_sort_key<Maybe<T>> = is_sort_key<T>;
template <class T>
inline constexpr bool is_sort_key<Descending<T>> = is_sort_key<T>;
template <class... Ts>
inline constexpr bool is_sort_key<Tuple<Ts...>> = (is_sort_key<Ts> && ...);

template <class T>
inline constexpr bool is_float_key = std::is_floating_point_v<T>;
template <template <class...> class Holder, class... Ts>
inline constexpr bool is_float_key<Holder<Ts...>> = (is_float_key<Ts> || ...);

class SortKeyWriter {
 public:
  /// Adds `key` as a row of `keys`.
  template <class Key>
  static void write(const Key& key, Column& keys) {
    const std::size_t begin = keys.data.size();
    const std::size_t bytes = write(key, keys.data.extend(size_of<Size::at_most>(key)));
    // Adding the row leaves its bytes as they are, since there is room for them already.
    keys.data.resize(begin);
    keys.extend(1, bytes);
  }

  /// Returns how many bytes it wrote.
  template <class Key>
  YOKE_HD static std::size_t write(const Key& key, std::byte* to) {
    auto* const first = reinterpret_cast<std::uint8_t*>(to);
    return static_cast<std::size_t>(put(key, first) - first);
  }

  /// How many it would write.
  template <class Key>
  YOKE_HD static std::size_t bytes_of(const Key& key) {
    return size_of<Size::exact>(key);
  }

 private:
  enum class Size : std::uint8_t { exact, at_most };

  template <class T>
  static constexpr bool is_byte =
      sizeof(T) == 1 &&
      (std::is_same_v<T, char> || std::is_same_v<T, std::byte> || std::is_unsigned_v<T>);

  template <Size Wanted, class T>
  YOKE_HD static std::size_t size_of(const T&) {
    return sizeof(T);
  }
  template <Size Wanted, class T>
  YOKE_HD static std::size_t size_of(const Span<T>& span) {
    std::size_t bytes = span.size() + 1;
    for (const T& element : span) {
      if constexpr (is_byte<T> && Wanted == Size::exact) {
        bytes += static_cast<std::uint8_t>(element) <= 1 ? 1 : 0;
      } else {
        bytes += size_of<Wanted>(element);
      }
    }
    return bytes;
  }
  template <Size Wanted, class T>
  YOKE_HD static std::size_t size_of(const Maybe<T>& maybe) {
    return 1 + size_of<Wanted>(maybe.present ? maybe.value : T{});
  }
  template <Size Wanted, class T>
  YOKE_HD static std::size_t size_of(const Descending<T>& reversed) {
    return size_of<Wanted>(reversed.key);
  }
  template <Size Wanted, class... Ts>
  YOKE_HD static std::size_t size_of(const Tuple<Ts...>& tuple) {
    return size_of_fields<Wanted>(tuple, std::index_sequence_for<Ts...>{});
  }
  template <Size Wanted, class Fields, std::size_t... Index>
  YOKE_HD static std::size_t size_of_fields(const Fields& tuple, std::index_sequence<Index...>) {
    return (size_of<Wanted>(get<Index>(tuple)) + ...);
  }

  // Each of these returns the end of what it wrote.

  /// Numbers by value, with NaN last.
  template <class T>
  YOKE_HD static std::uint8_t* put(T number, std::uint8_t* to) {
    if constexpr (std::is_enum_v<T>) {
      return put(static_cast<std::underlying_type_t<T>>(number), to);
    } else {
      const std::uint64_t bits = rising_bits(number);
      put_bytes(bits, to, std::make_index_sequence<sizeof(T)>{});
      return to + sizeof(T);
    }
  }
  template <class T>
  YOKE_HD static std::uint64_t rising_bits(T number) {
    constexpr std::uint64_t sign = std::uint64_t{1} << (8 * sizeof(T) - 1);
    if constexpr (std::is_floating_point_v<T>) {
      constexpr std::uint64_t infinity = sizeof(T) == 4 ? 0x7f800000 : 0x7ff0000000000000;
      std::uint64_t bits = 0;
      std::memcpy(&bits, &number, sizeof(T));
      if ((bits & ~sign) > infinity) return ~std::uint64_t{0};
      return bits > sign ? ~bits : bits | sign;
    } else {
      return static_cast<std::uint64_t>(+number) ^ (std::is_signed_v<T> && !is_byte<T> ? sign : 0);
    }
  }
  /// The highest first. A CPU's compiler makes one store of them.
  template <std::size_t... Index>
  YOKE_HD static void put_bytes(std::uint64_t bits, std::uint8_t* to,
                                std::index_sequence<Index...>) {
    ((to[Index] = static_cast<std::uint8_t>(bits >> 8 * (sizeof...(Index) - 1 - Index))), ...);
  }

  /// Ends in 0. Bytes stand for themselves, but 0 and 1 become 1 1 and 1 2; other elements follow
  /// a 1.
  template <class T>
  YOKE_HD static std::uint8_t* put(const Span<T>& span, std::uint8_t* to) {
    for (const T element : span) {
      if constexpr (is_byte<T>) {
        auto byte = static_cast<std::uint8_t>(element);
        if (byte <= 1) [[unlikely]] {
          *to++ = 1;
          ++byte;
        }
        *to++ = byte;
      } else {
        *to++ = 1;
        to = put(element, to);
      }
    }
    *to++ = 0;
    return to;
  }

  template <class T>
  YOKE_HD static std::uint8_t* put(const Maybe<T>& maybe, std::uint8_t* to) {
    return put(maybe.present ? maybe.value : T{}, put(maybe.present, to));
  }

  template <class T>
  YOKE_HD static std::uint8_t* put(const Descending<T>& reversed, std::uint8_t* to) {
    std::uint8_t* const end = put(reversed.key, to);
    for (; to != end; ++to) *to = static_cast<std::uint8_t>(~*to);
    return end;
  }

  template <class... Ts>
  YOKE_HD static std::uint8_t* put(const Tuple<Ts...>& tuple, std::uint8_t* to) {
    return put_fields(tuple, to, std::index_sequence_for<Ts...>{});
  }
  template <class Fields, std::size_t... Index>
  YOKE_HD static std::uint8_t* put_fields(const Fields& tuple, std::uint8_t* to,
                                          std::index_sequence<Index...>) {
    ((to = put(get<Index>(tuple), to)), ...);
    return to;
  }
};

/// Sorts by the whole item.
struct WholeItem {
  template <class Item>
  YOKE_HD const Item& operator()(const Item& item) const {
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): the caller uses it at once
    return item;
  }
};

template <class Function>
struct Reversed {
  Function function;

  template <class Item>
  auto operator()(const Item& item) const {
    return Descending{function(item)};
  }
};

/// Whether GPUs may call a key function.
template <class Function>
inline constexpr bool is_key_on_gpu = requires { requires Function::on_gpu; };
template <>
inline constexpr bool is_key_on_gpu<WholeItem> = true;
template <class Function>
inline constexpr bool is_key_on_gpu<Reversed<Function>> = is_key_on_gpu<Function>;

template <class Function, class Item>
constexpr bool check_sort_key() {
  constexpr bool travels =
      std::is_empty_v<Function> || (std::is_aggregate_v<Function> && Plain<Function>);
  static_assert(travels,
                "yoke: a sort's key function must be a lambda that captures nothing, or a plain "
                "struct with no pointers");
  if constexpr (std::is_invocable_v<const Function&, const Item&>) {
    constexpr bool comparable =
        is_sort_key<std::remove_cvref_t<std::invoke_result_t<const Function&, const Item&>>>;
    static_assert(comparable,
                  "yoke: a sort key is a number, a yoke::Span or yoke::Maybe of numbers, Text, a "
                  "yoke::Descending, or a yoke::Tuple of those");
    return travels && comparable;
  } else {
    static_assert(sizeof(Item) == 0, "yoke: a sort's key function must take the dataset's item");
    return false;
  }
}

template <class Function, class Item>
concept ValidSortKey = check_sort_key<Function, Item>();

/// A key function, as the registry of jobs sees it.
template <class Function, class Item>
struct Sort {
  static constexpr bool has_floats_in_key =
      is_float_key<std::remove_cvref_t<std::invoke_result_t<const Function&, const Item&>>>;

  static void write_keys(const void* bytes, const RowsView& items, Column& keys) {
    const auto function = load_bytes<Function>(bytes);
    for (std::uint64_t row = 0; row < items.rows; ++row) {
      SortKeyWriter::write(function(read_item<Item>(items.columns, row)), keys);
    }
  }

  static JobType type() {
    JobType result;
    result.job = result.call = &typeid(Sort);
    result.form = JobForm::transform;
    result.job_bytes = sizeof(Function);
    result.output = schema_of<Item>();
    result.write_sort_keys = write_keys;
    return result;
  }
};

}  // namespace yoke::detail
