#pragma once

// The types of the built-in operators, and how they are described to the compiled core.

#include <cstdint>
#include <string>
#include <type_traits>
#include <variant>

#include <yoke/api/formats.hpp>
#include <yoke/detail/data/source_core.hpp>

namespace yoke::detail {

struct Table {
  SourcePtr source;
  Schema schema;
};

template <class Item>
Table table_of(SourcePtr source) {
  return {std::move(source), schema_of<Item>()};
}

struct JoinRequest {
  Table left;
  Table right;
  /// The first so many of each side's columns.
  std::uint32_t key_columns = 1;
  bool keeps_unmatched = false;
};

template <class Left, class Right>
struct Joined {
  static constexpr bool valid = false;
};
template <KeyField Key, class... Lefts, class... Rights>
struct Joined<Tuple<Key, Lefts...>, Tuple<Key, Rights...>> {
  static constexpr bool valid = true;
  static constexpr std::uint32_t key_columns = column_count<Key>;
  using Inner = Tuple<Key, Lefts..., Rights...>;
  using Outer = Tuple<Key, Lefts..., Rights..., bool>;
};

template <class Left, class Right>
constexpr bool check_join() {
  static_assert(Joined<Left, Right>::valid,
                "yoke: a join needs two datasets of yoke::Tuples whose first fields have one type, "
                "with no padding");
  return Joined<Left, Right>::valid;
}

template <class Left, class Right>
concept ValidJoin = check_join<Left, Right>();

using OutputFormat =
    std::variant<TextFormat, CsvFormat, BinaryFormat, NpyFormat, JsonLinesFormat, ParquetFormat>;

struct WriteRequest {
  Table table;
  std::string path;
  OutputFormat format;
};

template <class T>
inline constexpr bool is_printable = plain_column<T>.kind != ElementKind::opaque;
template <class T>
inline constexpr bool is_printable<Span<T>> = element_kind<T>() != ElementKind::opaque;
template <class... Ts>
inline constexpr bool is_printable<Tuple<Ts...>> = (is_printable<Ts> && ...);

template <class T>
inline constexpr bool fits_npy =
    element_kind<T>() != ElementKind::opaque && !std::is_same_v<T, char>;
template <class T>
inline constexpr bool fits_npy<Span<T>> = fits_npy<T>;

template <class Item, class Chosen>
constexpr bool check_format() {
  constexpr bool prints =
      !std::is_same_v<Chosen, BinaryFormat> && !std::is_same_v<Chosen, NpyFormat>;
  static_assert(!prints || is_printable<Item>,
                "yoke: text, CSV, JSON and Parquet output need numbers, Text, Spans or Maybes of "
                "numbers, or a Tuple of those");
  static_assert(!std::is_same_v<Chosen, NpyFormat> || fits_npy<Item>,
                "yoke: .npy output needs numbers, or Spans of numbers");
  return true;
}

template <class Chosen, class Item>
concept FormatFor = std::is_constructible_v<OutputFormat, Chosen> && check_format<Item, Chosen>();

}  // namespace yoke::detail
