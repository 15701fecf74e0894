#pragma once

// How csv(), parquet() and jsonl() are told which columns to read, and as what.

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include <yoke/api/file_sources.hpp>
#include <yoke/api/maybe.hpp>

namespace yoke {

/// A column's name, or "#3" for the third. A list of names, which may be empty, reads as one Span
/// of numbers or as one Text. That text has the cells with commas between, each quoted only if it
/// holds a comma, a quote or a newline.
struct TableColumn {
  template <std::convertible_to<std::string> Name>
  TableColumn(const Name& name) : names{std::string(name)} {}
  TableColumn(std::vector<std::string> list) : names(std::move(list)), is_list(true) {}
  TableColumn(std::initializer_list<std::string> list) : names(list), is_list(true) {}

  std::vector<std::string> names;
  bool is_list = false;
};

namespace detail {

/// One column of a batch, and the cells that it is made from.
struct TableField {
  enum class Kind : std::uint8_t { text, text_list, number, maybe_number, number_list };

  Kind kind{};
  NumberType number{};
  std::vector<std::string> names;

  bool is_text() const { return kind == Kind::text || kind == Kind::text_list; }
  void fields(auto& archive) { archive(kind, number, names); }
};

template <class T>
inline constexpr bool is_maybe_number = false;
template <NpyNumber T>
inline constexpr bool is_maybe_number<Maybe<T>> = true;

template <class T>
inline constexpr bool is_number_list = false;
template <NpyNumber T>
inline constexpr bool is_number_list<Span<T>> = true;

template <class T>
concept TableCell =
    std::same_as<T, Text> || NpyNumber<T> || is_maybe_number<T> || is_number_list<T>;

template <class... Ts>
struct TableItem {
  using Type = Tuple<Ts...>;
};
template <class T>
struct TableItem<T> {
  using Type = T;
};
/// A Tuple for each row, or with one type the cell itself.
template <class... Ts>
using TableDataset = Dataset<typename TableItem<Ts...>::Type>;

/// Throws InputError for a list.
const std::string& only_name(const TableColumn& column);

template <TableCell T>
TableField table_field(const TableColumn& column) {
  using Kind = TableField::Kind;
  if constexpr (std::same_as<T, Text>) {
    return {column.is_list ? Kind::text_list : Kind::text, {}, column.names};
  } else if constexpr (is_number_list<T>) {
    return {Kind::number_list, number_type<typename T::value_type>(), column.names};
  } else if constexpr (is_maybe_number<T>) {
    return {Kind::maybe_number, number_type<decltype(T::value)>(), {only_name(column)}};
  } else {
    return {Kind::number, number_type<T>(), {only_name(column)}};
  }
}

template <TableCell... Ts>
std::vector<TableField> table_fields(const TableColumn* column) {
  return {table_field<Ts>(*column++)...};
}

}  // namespace detail
}  // namespace yoke
