#include "conversions.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <sstream>
#include <stdexcept>

#include <arrow/array.h>
#include <arrow/builder.h>
#include <arrow/compute/cast.h>
#include <arrow/compute/exec.h>
#include <arrow/extension_type.h>
#include <arrow/scalar.h>
#include <arrow/type.h>
#include <arrow/util/decimal.h>

#include "arrow_calls.hpp"

namespace yoke::detail::parquet {
namespace {

using arrow::Type;

ArrayPtr cast(const ArrayPtr& cells, const TypePtr& type) {
  if (cells->type()->Equals(type)) return cells;
  arrow::compute::ExecContext context(memory_pool());
  return value_of(
      arrow::compute::Cast(*cells, type, arrow::compute::CastOptions::Safe(), &context));
}

/// What an extension stores, or what a dictionary holds.
TypePtr plain_type_of(const TypePtr& type) {
  if (type->id() == Type::EXTENSION)
    return plain_type_of(static_cast<const arrow::ExtensionType&>(*type).storage_type());
  if (type->id() == Type::DICTIONARY)
    return plain_type_of(static_cast<const arrow::DictionaryType&>(*type).value_type());
  return type;
}

bool is_time(const arrow::DataType& type) {
  return arrow::is_temporal(type.id()) || type.id() == Type::DURATION;
}

bool is_number(const arrow::DataType& type) {
  return arrow::is_numeric(type.id()) || arrow::is_decimal(type.id()) || type.id() == Type::BOOL ||
         is_time(type);
}

bool is_bytes(const arrow::DataType& type) {
  return arrow::is_base_binary_like(type.id()) || arrow::is_binary_view_like(type.id()) ||
         type.id() == Type::FIXED_SIZE_BINARY;
}

bool is_any_list(const arrow::DataType& type) {
  return type.id() == Type::LIST || type.id() == Type::LARGE_LIST ||
         type.id() == Type::FIXED_SIZE_LIST;
}

std::string unit_of(const arrow::DataType& type) {
  std::ostringstream unit;
  if (type.id() == Type::DATE32) unit << "days";
  if (type.id() == Type::DATE64) unit << "ms";
  if (const auto* stamp = dynamic_cast<const arrow::TimestampType*>(&type)) unit << stamp->unit();
  if (const auto* time = dynamic_cast<const arrow::TimeType*>(&type)) unit << time->unit();
  if (const auto* span = dynamic_cast<const arrow::DurationType*>(&type)) unit << span->unit();
  return unit.str();
}

/// Arrow's own cast multiplies by a rounded power of ten, which can miss the nearest double.
ArrayPtr decimals_as_doubles(const ArrayPtr& cells) {
  constexpr int most_exact_digits = 15;
  const auto& type = static_cast<const arrow::DecimalType&>(*cells->type());
  if (type.precision() > 38) return cast(cast(cells, arrow::utf8()), arrow::float64());
  const arrow::Decimal128Array decimals(
      cast(cells, arrow::decimal128(type.precision(), type.scale()))->data());
  const arrow::Decimal128 most_exact = arrow::Decimal128::GetScaleMultiplier(most_exact_digits);
  const bool has_exact_scale = type.scale() >= 0 && type.scale() <= 22;
  const double scale = std::pow(10.0, type.scale());
  arrow::DoubleBuilder doubles(memory_pool());
  require(doubles.Reserve(decimals.length()));
  for (std::int64_t row = 0; row < decimals.length(); ++row) {
    const arrow::Decimal128 digits(decimals.GetValue(row));
    double number = 0;
    if (decimals.IsNull(row)) {
      doubles.UnsafeAppendNull();
      continue;
    }
    if (has_exact_scale && digits < most_exact && digits > -most_exact) {
      number = static_cast<double>(static_cast<std::int64_t>(digits.low_bits())) / scale;
    } else {
      const std::string text = digits.ToString(type.scale());
      std::from_chars(text.data(), text.data() + text.size(), number);
    }
    doubles.UnsafeAppend(number);
  }
  return value_of(doubles.Finish());
}

ArrayPtr decimals_as_integers(const ArrayPtr& cells) {
  try {
    return cast(cells, arrow::int64());
  } catch (const std::runtime_error&) {
    throw std::runtime_error("a column of " + cells->type()->ToString() +
                             " has a value that is no 64-bit integer; read it as double or Text");
  }
}

ArrayPtr as_numbers(const ArrayPtr& cells, Pick::As as) {
  const arrow::DataType& type = *cells->type();
  if (is_any_list(type)) {
    const auto lists = std::static_pointer_cast<arrow::ListArray>(
        cast(cells, arrow::list(plain_type_of(type.field(0)->type()))));
    const ArrayPtr elements = as_numbers(lists->values(), as);
    const std::shared_ptr<arrow::ArrayData> data = lists->data()->Copy();
    data->type = arrow::list(elements->type());
    data->child_data = {elements->data()};
    return arrow::MakeArray(data);
  }
  if (arrow::is_decimal(type.id()))
    return as == Pick::As::reals ? decimals_as_doubles(cells) : decimals_as_integers(cells);
  if (is_time(type))
    return value_of(cells->View(type.bit_width() == 32 ? arrow::int32() : arrow::int64()));
  if (type.id() == Type::HALF_FLOAT) return cast(cells, arrow::float32());
  if (type.id() == Type::BOOL || type.id() == Type::NA) return cast(cells, arrow::uint8());
  return cells;
}

ArrayPtr uuids_as_text(const arrow::FixedSizeBinaryArray& uuids) {
  arrow::BinaryBuilder texts(memory_pool());
  for (const std::optional<std::string_view> uuid : uuids) {
    std::string text;
    for (const char byte : uuid.value_or("")) {
      if (text.size() == 8 || text.size() == 13 || text.size() == 18 || text.size() == 23)
        text += '-';
      text += "0123456789abcdef"[static_cast<unsigned char>(byte) / 16];
      text += "0123456789abcdef"[static_cast<unsigned char>(byte) % 16];
    }
    require(texts.Append(text));
  }
  return value_of(texts.Finish());
}

/// Arrow spells a date past the year 32767 as a remark. DuckDB keeps infinity as the largest
/// number.
ArrayPtr with_infinities(const ArrayPtr& times, const ArrayPtr& spelled) {
  const auto& texts = static_cast<const arrow::BinaryArray&>(*spelled);
  const auto is_remark = [](std::optional<std::string_view> text) {
    return text.value_or("").starts_with('<');
  };
  // NOLINTNEXTLINE(modernize-use-ranges): Arrow's arrays are not ranges
  if (std::none_of(texts.begin(), texts.end(), is_remark)) return spelled;
  const std::int64_t largest = times->type()->bit_width() == 32 ? INT32_MAX : INT64_MAX;
  const arrow::Int64Array counts(
      cast(as_numbers(times, Pick::As::integers), arrow::int64())->data());
  arrow::BinaryBuilder mended(memory_pool());
  for (std::int64_t row = 0; row < texts.length(); ++row) {
    std::string_view text = texts[row].value_or("");
    if (is_remark(text)) {
      if (counts.Value(row) != largest && counts.Value(row) != -largest)
        throw std::runtime_error("a " + times->type()->ToString() +
                                 " is too large to be read as text");
      text = counts.Value(row) > 0 ? "infinity" : "-infinity";
    }
    require(mended.Append(text));
  }
  return value_of(mended.Finish());
}

ArrayPtr as_text(const ArrayPtr& cells) {
  const TypePtr plain = plain_type_of(cells->type());
  if (cells->type_id() == Type::DICTIONARY && is_bytes(*plain)) {
    const ArrayPtr texts = cast(cells, arrow::dictionary(arrow::int32(), arrow::binary()));
    // A damaged page may hold any index.
    require(texts->ValidateFull());
    return texts;
  }
  if (is_bytes(*plain)) return cast(cells, arrow::binary());
  ArrayPtr values = cast(cells, plain);
  // The same moment must be the same key in every file, whatever zone each was written in.
  if (const auto* stamp = dynamic_cast<const arrow::TimestampType*>(plain.get()))
    values = value_of(values->View(arrow::timestamp(stamp->unit())));
  const ArrayPtr spelled = cast(cast(values, arrow::utf8()), arrow::binary());
  return is_time(*plain) ? with_infinities(values, spelled) : spelled;
}

}  // namespace

ColumnFacts facts_of(std::string name, const TypePtr& type) {
  const TypePtr plain = plain_type_of(type);
  const bool is_list = is_any_list(*plain) && is_number(*plain_type_of(plain->field(0)->type()));
  const Holds holds = is_number(*plain)         ? Holds::numbers
                      : is_bytes(*plain)        ? Holds::text
                      : plain->id() == Type::NA ? Holds::only_nulls
                      : is_list                 ? Holds::lists_of_numbers
                                                : Holds::other;
  return {std::move(name), plain->ToString(), holds, unit_of(*plain)};
}

ArrayPtr convert(ArrayPtr cells, Pick::As as) {
  if (cells->type_id() == Type::EXTENSION) {
    const auto& extension = static_cast<const arrow::ExtensionArray&>(*cells);
    if (extension.extension_type()->extension_name() == "arrow.uuid")
      return uuids_as_text(static_cast<const arrow::FixedSizeBinaryArray&>(*extension.storage()));
    cells = ArrayPtr(extension.storage());
  }
  return as == Pick::As::text ? as_text(cells)
                              : as_numbers(cast(cells, plain_type_of(cells->type())), as);
}

ArrayPtr repeat_constant(const Pick& pick, std::int64_t rows) {
  const bool is_whole = pick.constant.find_first_not_of("-0123456789") == std::string::npos;
  const TypePtr type = pick.as == Pick::As::text ? arrow::binary()
                       : is_whole                ? arrow::int64()
                                                 : arrow::float64();
  if (pick.constant.empty()) return value_of(arrow::MakeArrayOfNull(type, rows, memory_pool()));
  return value_of(arrow::MakeArrayFromScalar(*value_of(arrow::Scalar::Parse(type, pick.constant)),
                                             rows, memory_pool()));
}

}  // namespace yoke::detail::parquet
