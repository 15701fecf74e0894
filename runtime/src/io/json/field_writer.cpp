#include "io/json/field_writer.hpp"

#include <charconv>
#include <cmath>
#include <cstring>

#include <fmt/core.h>

#include "io/csv/cells.hpp"
#include "io/number_types.hpp"
#include "io/table_batches.hpp"

namespace yoke::detail::json {
namespace {

/// Many programs write 64-bit integers and decimals as strings, so that no reader rounds them.
template <class T>
[[gnu::noinline]] bool parse_number(std::string_view text, T& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc{} && end == text.data() + text.size();
}

// These stay out of line, since all that a FieldWriter calls is otherwise inlined.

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

template <class T>
bool read_number(dom::element value, const std::string& name, T& number, std::string& cause) {
  const auto take = [&](auto found) {
    if (!can_hold<T>(found)) return false;
    number = static_cast<T>(found);
    return true;
  };
  const dom::element_type type = value.type();
  if (std::is_integral_v<T> && type == dom::element_type::DOUBLE &&
      std::abs(value.get_double().value_unsafe()) >= 0x1p53) {
    cause = may_be_rounded(name);
    return false;
  }
  if ((type == dom::element_type::DOUBLE && take(value.get_double().value_unsafe())) ||
      (type == dom::element_type::INT64 && take(value.get_int64().value_unsafe())) ||
      (type == dom::element_type::UINT64 && take(value.get_uint64().value_unsafe())) ||
      (type == dom::element_type::BOOL && take(value.get_bool().value_unsafe() ? 1 : 0)) ||
      (type == dom::element_type::STRING &&
       parse_number(value.get_string().value_unsafe(), number)))
    return true;
  cause = is_out_of_range<T>(value, name);
  return false;
}

/// A string is its text, and any other value but null its JSON.
std::string text_of(std::optional<dom::element> value) {
  if (!value) return {};
  return value->is_string() ? std::string(value->get_string().value_unsafe()) : spelled(*value);
}

class PathWriter : public FieldWriter {
 public:
  PathWriter(const TableField& field, FieldFinder& finder, Column& column)
      : names_(field.names), column_(column), finder_(finder) {
    for (const std::string& name : names_) paths_.push_back(finder.want(name));
  }

 protected:
  std::optional<dom::element> found(std::size_t name) const { return finder_.found(paths_[name]); }

  const std::vector<std::string>& names_;
  Column& column_;

 private:
  const FieldFinder& finder_;
  std::vector<FieldFinder::PathId> paths_;
};

class TextWriter final : public PathWriter {
 public:
  using PathWriter::PathWriter;

  [[gnu::flatten]] bool add(std::string&) override {
    const std::optional<dom::element> value = found(0);
    std::string_view text;
    if (!value || value->get(text) != simdjson::SUCCESS) return add_other(value);
    // Copying a little too much costs less than copying by length, and both buffers are padded.
    constexpr std::size_t step = 16;
    static_assert(step <= simdjson::SIMDJSON_PADDING);
    std::byte* const to = add_span(column_, text.size());
    for (std::size_t at = 0; at < text.size(); at += step)
      std::memcpy(to + at, text.data() + at, step);
    return true;
  }

 private:
  [[gnu::noinline]] bool add_other(std::optional<dom::element> value) {
    const std::string text = text_of(value);
    column_.push(text.data(), text.size());
    return true;
  }
};

class TextListWriter final : public PathWriter {
 public:
  using PathWriter::PathWriter;

  bool add(std::string&) override {
    list_.clear();
    for (std::size_t i = 0; i < names_.size(); ++i) {
      if (i > 0) list_.append(",", 1);
      append_as_csv(text_of(found(i)), list_);
    }
    column_.push(list_.data(), list_.size());
    return true;
  }

 private:
  Buffer list_;
};

template <class T>
class MaybeWriter final : public PathWriter {
 public:
  using PathWriter::PathWriter;

  [[gnu::flatten]] bool add(std::string& cause) override {
    const std::optional<dom::element> value = found(0);
    T number{};
    if (value && !read_number(*value, names_.front(), number, cause)) return false;
    store_maybe(column_.extend(1, sizeof(Maybe<T>)), number, value.has_value());
    return true;
  }
};

/// For one number too.
template <class T>
class NumbersWriter final : public PathWriter {
 public:
  NumbersWriter(const TableField& field, FieldFinder& finder, Column& column)
      : PathWriter(field, finder, column),
        takes_arrays_(field.kind == TableField::Kind::number_list) {}

  [[gnu::flatten]] bool add(std::string& cause) override {
    list_.clear();
    for (std::size_t i = 0; i < names_.size(); ++i) {
      const auto add_number = [&](dom::element value) {
        T number{};
        if (!read_number(value, names_[i], number, cause)) return false;
        list_.append(&number, sizeof number);
        return true;
      };
      const std::optional<dom::element> value = found(i);
      if (!value) {
        cause = is_absent(names_[i]);
        return false;
      }
      if (dom::array array; takes_arrays_ && value->get(array) == simdjson::SUCCESS) {
        for (const dom::element element : array) {
          if (!add_number(element)) return false;
        }
      } else if (!add_number(*value)) {
        return false;
      }
    }
    column_.push(list_.data(), list_.size());
    return true;
  }

 private:
  bool takes_arrays_;
  Buffer list_;
};

}  // namespace

bool suits(dom::element value, TableField::Kind kind) {
  if (kind == TableField::Kind::text || kind == TableField::Kind::text_list) return true;
  if (value.is_array()) return kind == TableField::Kind::number_list;
  double number = 0;
  return value.is_string() ? parse_number(value.get_string().value_unsafe(), number)
                           : !value.is_object();
}

std::unique_ptr<FieldWriter> make_field_writer(const TableField& field, FieldFinder& finder,
                                               Column& column) {
  using enum TableField::Kind;
  if (field.kind == text) return std::make_unique<TextWriter>(field, finder, column);
  if (field.kind == text_list) return std::make_unique<TextListWriter>(field, finder, column);
  std::unique_ptr<FieldWriter> writer;
  with_number_type(field.number, [&]<class T>(T) {
    if (field.kind == maybe_number) {
      writer = std::make_unique<MaybeWriter<T>>(field, finder, column);
    } else {
      writer = std::make_unique<NumbersWriter<T>>(field, finder, column);
    }
  });
  return writer;
}

}  // namespace yoke::detail::json
