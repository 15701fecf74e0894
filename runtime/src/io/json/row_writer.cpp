#include "io/json/row_writer.hpp"

#include <charconv>
#include <cmath>

#include <fmt/core.h>

#include "io/csv/cells.hpp"
#include "io/number_types.hpp"

namespace yoke::detail::json {
namespace {

/// Many programs write 64-bit integers and decimals as strings, so that no reader rounds them.
template <class T>
[[gnu::noinline]] bool parse_number(std::string_view text, T& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc{} && end == text.data() + text.size();
}

// These stay out of line, since all that RowWriter::add calls is otherwise inlined.

[[gnu::noinline]] std::string spelled(dom::element value) { return simdjson::minify(value); }

[[gnu::noinline]] std::string is_absent(std::string_view name) {
  return fmt::format("the field {} is null or absent, and a number is needed", csv::shown(name));
}

[[gnu::noinline]] std::string may_be_rounded(std::string_view name) {
  return fmt::format(
      "the field {} has a point or an exponent, and is too large to be read as an exact integer",
      csv::shown(name));
}

template <class T>
[[gnu::noinline]] std::string is_out_of_range(dom::element value, std::string_view name) {
  return fmt::format("{} in the field {} is not {}", csv::shown(spelled(value)), csv::shown(name),
                     describe_range<T>());
}

}  // namespace

bool suits(dom::element value, TableField::Kind kind) {
  if (kind == TableField::Kind::text || kind == TableField::Kind::text_list) return true;
  if (value.is_array()) return kind == TableField::Kind::number_list;
  double number = 0;
  return value.is_string() ? parse_number(value.get_string().value_unsafe(), number)
                           : !value.is_object();
}

RowWriter::RowWriter(const std::vector<TableField>& fields, BatchWriter out)
    : fields_(fields), out_(out), row_start_(out, fields.size()) {
  for (const TableField& field : fields) {
    std::vector<FieldFinder::PathId>& paths = paths_.emplace_back();
    for (const std::string& name : field.names) paths.push_back(finder_.want(name));
  }
}

[[gnu::flatten]] void RowWriter::add(const Position& position, dom::object object) {
  if (!finder_.search(object)) return out_.reject({position, finder_.fault()});
  row_start_.save();
  // The origin of a row that is then rejected is overridden by that of the next.
  out_.locate(position, 0);
  for (std::size_t index = 0; index < fields_.size(); ++index) {
    if (add_field(index)) continue;
    row_start_.restore();
    return out_.reject({position, std::move(cause_)});
  }
}

bool RowWriter::add_field(std::size_t index) {
  const TableField& field = fields_[index];
  if (field.kind == TableField::Kind::text) {
    const std::string_view text = text_of(paths_[index].front());
    out_.column(index).push(text.data(), text.size());
    return true;
  }
  if (field.kind == TableField::Kind::text_list) {
    list_.clear();
    for (const FieldFinder::PathId& path : paths_[index]) {
      if (&path != &paths_[index].front()) list_.append(",", 1);
      append_as_csv(text_of(path), list_);
    }
    out_.column(index).push(list_.data(), list_.size());
    return true;
  }
  bool is_good = false;
  with_number_type(field.number, [&]<class T>(T) { is_good = add_numbers<T>(index); });
  return is_good;
}

template <class T>
bool RowWriter::add_numbers(std::size_t index) {
  const TableField& field = fields_[index];
  T number{};
  if (field.kind == TableField::Kind::maybe_number) {
    const std::optional<dom::element> value = finder_.found(paths_[index].front());
    if (value && !read_number(*value, field.names.front(), number)) return false;
    store_maybe(out_.column(index).extend(1, sizeof(Maybe<T>)), number, value.has_value());
    return true;
  }
  list_.clear();
  for (std::size_t i = 0; i < field.names.size(); ++i) {
    const auto add_number = [&](dom::element value) {
      if (!read_number(value, field.names[i], number)) return false;
      list_.append(&number, sizeof number);
      return true;
    };
    const std::optional<dom::element> value = finder_.found(paths_[index][i]);
    if (!value) {
      cause_ = is_absent(field.names[i]);
      return false;
    }
    if (dom::array array;
        field.kind == TableField::Kind::number_list && value->get(array) == simdjson::SUCCESS) {
      for (const dom::element element : array) {
        if (!add_number(element)) return false;
      }
    } else if (!add_number(*value)) {
      return false;
    }
  }
  out_.column(index).push(list_.data(), list_.size());
  return true;
}

template <class T>
bool RowWriter::read_number(dom::element value, const std::string& name, T& number) {
  const auto take = [&](auto found) {
    if (!can_hold<T>(found)) return false;
    number = static_cast<T>(found);
    return true;
  };
  const dom::element_type type = value.type();
  if (std::is_integral_v<T> && type == dom::element_type::DOUBLE &&
      std::abs(value.get_double().value_unsafe()) >= 0x1p53) {
    cause_ = may_be_rounded(name);
    return false;
  }
  if ((type == dom::element_type::DOUBLE && take(value.get_double().value_unsafe())) ||
      (type == dom::element_type::INT64 && take(value.get_int64().value_unsafe())) ||
      (type == dom::element_type::UINT64 && take(value.get_uint64().value_unsafe())) ||
      (type == dom::element_type::BOOL && take(value.get_bool().value_unsafe() ? 1 : 0)) ||
      (type == dom::element_type::STRING &&
       parse_number(value.get_string().value_unsafe(), number)))
    return true;
  cause_ = is_out_of_range<T>(value, name);
  return false;
}

/// A string is its text, and any other value but null its JSON. Valid until the next call.
std::string_view RowWriter::text_of(FieldFinder::PathId path) {
  const std::optional<dom::element> value = finder_.found(path);
  if (!value) return {};
  if (std::string_view text; value->get(text) == simdjson::SUCCESS) return text;
  return spelled_ = spelled(*value);
}

}  // namespace yoke::detail::json
