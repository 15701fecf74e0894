#pragma once

// The rule that items, keys and values follow, and how such a type is laid out in columns.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <yoke/api/maybe.hpp>
#include <yoke/api/span.hpp>
#include <yoke/api/tuple.hpp>

namespace yoke::detail {

template <class T>
inline constexpr bool is_span = false;
template <class T>
inline constexpr bool is_span<Span<T>> = true;

template <class T>
inline constexpr bool is_tuple = false;
template <class... Ts>
inline constexpr bool is_tuple<Tuple<Ts...>> = true;

template <class T>
inline constexpr bool is_standard_view = false;
template <class T, std::size_t Extent>
inline constexpr bool is_standard_view<std::span<T, Extent>> = true;
template <class Char, class Traits>
inline constexpr bool is_standard_view<std::basic_string_view<Char, Traits>> = true;
template <class T>
inline constexpr bool is_standard_view<std::reference_wrapper<T>> = true;

template <class T>
constexpr bool shows_pointer();

// An aggregate's members are probed by initialising it from values that convert to anything, and
// again from values that refuse to convert to what holds a pointer.
template <std::size_t>
struct AnyMember {
  template <class T>
  operator T() const;
};
template <std::size_t>
struct PointerFreeMember {
  template <class T>
    requires(!shows_pointer<T>())
  operator T() const;
  template <class T>
    requires(shows_pointer<T>())
  operator T() const = delete;
};

inline constexpr std::size_t most_members_probed = 32;

template <class T, std::size_t... Seen>
constexpr bool member_shows_pointer(std::index_sequence<Seen...>) {
  constexpr std::size_t next = sizeof...(Seen);
  if constexpr (next < most_members_probed &&
                requires { T{AnyMember<Seen>{}..., AnyMember<next>{}}; }) {
    return member_shows_pointer<T>(std::make_index_sequence<next + 1>{});
  } else {
    return requires { T{AnyMember<Seen>{}...}; } && !requires { T{PointerFreeMember<Seen>{}...}; };
  }
}

template <class... Ts>
constexpr bool field_shows_pointer(const Tuple<Ts...>*) {
  return (shows_pointer<Ts>() || ...);
}

/// True if `T` is seen to hold an address. A class with constructors or private members cannot be
/// looked into, nor can the members past the first few dozen; they are taken on trust.
template <class T>
constexpr bool shows_pointer() {
  if constexpr (std::is_pointer_v<T> || is_span<T> || is_standard_view<T>) {
    return true;
  } else if constexpr (is_tuple<T>) {
    return field_shows_pointer(static_cast<const T*>(nullptr));
  } else if constexpr (std::is_class_v<T> && std::is_aggregate_v<T>) {
    return member_shows_pointer<T>(std::index_sequence<>{});
  } else {
    return false;
  }
}

/// Means the same after its bytes are copied to another process or a GPU.
template <class T>
concept Plain = std::is_trivially_copyable_v<T> && !std::is_array_v<T> && !shows_pointer<T>();

/// What an element is, as far as writing it out needs to know.
enum class ElementKind : std::uint8_t {
  opaque,
  character,
  boolean,
  signed_integer,
  unsigned_integer,
  floating
};

template <class T>
constexpr ElementKind element_kind() {
  if (std::is_same_v<T, char>) return ElementKind::character;
  if (std::is_same_v<T, bool>) return ElementKind::boolean;
  if (!std::is_arithmetic_v<T> || sizeof(T) > 8) return ElementKind::opaque;
  if (std::is_floating_point_v<T>) return ElementKind::floating;
  return std::is_signed_v<T> ? ElementKind::signed_integer : ElementKind::unsigned_integer;
}

/// One column of a batch: plain elements, one to an item or a span of them to an item.
struct ColumnType {
  std::uint32_t element_bytes = 0;
  bool is_span = false;
  ElementKind kind{};
  /// A Maybe, whose number fills the first half of the element.
  bool may_be_absent = false;
};

template <class T>
inline constexpr ColumnType plain_column{sizeof(T), false, element_kind<T>()};
template <class T>
inline constexpr ColumnType plain_column<Maybe<T>>{sizeof(Maybe<T>), false, element_kind<T>(),
                                                   true};

using Schema = std::vector<ColumnType>;

template <class T>
concept ComparableByBits = std::has_unique_object_representations_v<T> ||
                           std::is_same_v<T, float> || std::is_same_v<T, double>;

template <class T>
struct FieldTraits {
  static constexpr bool valid = Plain<T>;
  static constexpr bool valid_key = ComparableByBits<T>;
  static constexpr std::size_t columns = 1;
  static void describe(ColumnType*& next) { *next++ = plain_column<T>; }
};
template <class T>
struct FieldTraits<Span<T>> {
  static constexpr bool valid = Plain<T>;
  static constexpr bool valid_key = ComparableByBits<T>;
  static constexpr std::size_t columns = 1;
  static void describe(ColumnType*& next) { *next++ = {sizeof(T), true, element_kind<T>()}; }
};
template <class... Ts>
struct FieldTraits<Tuple<Ts...>> {
  static constexpr bool valid = (FieldTraits<Ts>::valid && ...);
  static constexpr bool valid_key = (FieldTraits<Ts>::valid_key && ...);
  static constexpr std::size_t columns = (FieldTraits<Ts>::columns + ...);
  static void describe(ColumnType*& next) { (FieldTraits<Ts>::describe(next), ...); }
};

/// A plain type, a Span of one, or a Tuple of those.
template <class T>
concept Field = FieldTraits<T>::valid;

template <class T>
concept KeyField = Field<T> && FieldTraits<T>::valid_key;

template <class T>
inline constexpr std::size_t column_count = FieldTraits<T>::columns;

/// The first column of a Tuple's field `Index`.
template <std::size_t Index, class... Ts>
inline constexpr std::size_t column_of_field = [] {
  constexpr std::array<std::size_t, sizeof...(Ts)> counts{column_count<Ts>...};
  std::size_t before = 0;
  for (std::size_t i = 0; i != Index; ++i) before += counts[i];
  return before;
}();

template <Field T>
Schema schema_of() {
  Schema schema(column_count<T>);
  ColumnType* next = schema.data();
  FieldTraits<T>::describe(next);
  return schema;
}

template <std::size_t First, class T, class Visitor>
YOKE_HD void visit_columns(const T& value, Visitor& visitor);

template <std::size_t First, class... Ts, std::size_t... Indices, class Visitor>
YOKE_HD void visit_fields(const Tuple<Ts...>& tuple, std::index_sequence<Indices...>,
                          Visitor& visitor) {
  (visit_columns<First + column_of_field<Indices, Ts...>>(get<Indices>(tuple), visitor), ...);
}

/// Calls `visitor(column, part)` for each plain value or Span in `value`, from column `First` on.
YOKE_CALLS_HOST_CODE
template <std::size_t First, class T, class Visitor>
YOKE_HD void visit_columns(const T& value, Visitor& visitor) {
  if constexpr (is_tuple<T>) {
    visit_fields<First>(value, std::make_index_sequence<std::tuple_size_v<T>>{}, visitor);
  } else {
    visitor(First, value);
  }
}

/// Reads a `T` from bytes of any alignment. `T` needs no default constructor.
template <class T>
T load_bytes(const void* bytes) {
  std::array<std::byte, sizeof(T)> copy;
  std::memcpy(copy.data(), bytes, sizeof(T));
  return std::bit_cast<T>(copy);
}

}  // namespace yoke::detail
