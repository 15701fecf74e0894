#pragma once

#include <cstdint>
#include <string_view>

#include <yoke/api/file_sources.hpp>
#include <yoke/scheduler/types.hpp>

#include "io/parquet/arrow_c.hpp"

namespace yoke::detail {

/// Arrow's format of each NumberType that C++ has, in that order.
inline constexpr std::string_view arrow_number_formats = "csilCSILfg";

/// One column of a record batch, of a type that parquet::File::read() gives.
class ArrowCells {
 public:
  ArrowCells(const ArrowSchema& schema, const ArrowArray& array)
      : schema_(&schema), array_(&array) {}

  bool may_have_nulls() const { return array_->null_count != 0 && array_->buffers[0] != nullptr; }
  bool is_null(std::uint64_t row) const {
    const std::uint64_t bit = row + offset();
    return may_have_nulls() && (buffer<std::uint8_t>(0)[bit / 8] >> bit % 8 & 1) == 0;
  }

  NumberType number_type() const {
    return static_cast<NumberType>(arrow_number_formats.find(schema_->format[0]));
  }
  template <class T>
  const T* numbers() const {
    return buffer<T>(1) + offset();
  }

  bool is_list() const { return schema_->format[0] == '+'; }
  ArrowCells elements() const { return {*schema_->children[0], *array_->children[0]}; }
  /// Of a list its elements, and of binary its bytes.
  ItemRange span_at(std::uint64_t row) const {
    const std::int32_t* const offsets = numbers<std::int32_t>() + row;
    return {static_cast<std::uint64_t>(offsets[0]), static_cast<std::uint64_t>(offsets[1])};
  }

  bool is_dictionary() const { return array_->dictionary != nullptr; }
  ArrowCells dictionary() const { return {*schema_->dictionary, *array_->dictionary}; }
  std::uint64_t size() const { return static_cast<std::uint64_t>(array_->length); }
  /// Of binary.
  const char* bytes() const { return buffer<char>(2); }
  /// Of binary, or a dictionary of that. A null is empty.
  std::string_view text_at(std::uint64_t row) const {
    if (is_null(row)) return {};
    if (is_dictionary())
      return dictionary().text_at(static_cast<std::uint64_t>(numbers<std::int32_t>()[row]));
    return {bytes() + span_at(row).begin, span_at(row).size()};
  }

  /// About what its buffers hold.
  std::uint64_t memory_bytes() const {
    if (size() == 0) return 0;
    const bool is_binary = schema_->format[0] == 'z';
    return 8 * size() + (is_dictionary() ? dictionary().memory_bytes()
                         : is_list()     ? elements().memory_bytes()
                         : is_binary     ? span_at(size() - 1).end
                                         : 0);
  }

 private:
  std::uint64_t offset() const { return static_cast<std::uint64_t>(array_->offset); }
  template <class T>
  const T* buffer(std::size_t index) const {
    return static_cast<const T*>(array_->buffers[index]);
  }

  const ArrowSchema* schema_;
  const ArrowArray* array_;
};

}  // namespace yoke::detail
