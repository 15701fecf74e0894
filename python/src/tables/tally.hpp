#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

#include <yoke/api/error.hpp>
#include <yoke/detail/data/host_batch.hpp>

#include "tables/operators.hpp"

namespace yoke::python {

/// The state of one aggregation for one key. It knows its own rule, since a reducer's functions get
/// nothing but states. All zeros is the state of no rows.
class Tally {
 public:
  using Function = Aggregation::Function;

  /// For every row, null or not.
  void add(const Aggregation& rule, const detail::ColumnView* columns, std::uint64_t row) {
    rule_ = rule;
    const detail::ColumnView* const validity = columns + rule.column;
    if (rule.function != Function::count_rows &&
        detail::read_item<std::uint8_t>(validity, row) == 0)
      return;
    if (counts_only()) return static_cast<void>(++count_);
    const auto cell = detail::read_item<Span<std::byte>>(validity + 1, row);
    if (rule.kind == ValueKind::floating) {
      add_real(cell.size() == sizeof(float) ? detail::load_bytes<float>(cell.data())
                                            : detail::load_bytes<double>(cell.data()));
    } else {
      const bool is_negative =
          rule.kind == ValueKind::signed_integer && cell[cell.size() - 1] >= std::byte{0x80};
      Whole value = is_negative ? -1 : 0;
      std::memcpy(&value, cell.data(), cell.size());
      add_whole(value);
    }
    ++count_;
  }

  void merge(const Tally& other) {
    if (other.rule_.width == 0) return;
    rule_ = other.rule_;
    if (other.count_ == 0) return;
    if (!counts_only())
      rule_.kind == ValueKind::floating ? add_real(other.real()) : add_whole(other.whole());
    count_ += other.count_;
  }

  /// Throws Error for a sum that its type cannot hold.
  void finish(detail::Column& validity, detail::Column& values) const {
    *validity.extend(1, 1) = static_cast<std::byte>(counts_only() || count_ > 0);
    if (counts_only()) return values.push(&count_, sizeof count_);
    if (rule_.kind != ValueKind::floating && rule_.function != Function::mean) {
      if (!fits(whole())) refuse_sum();
      return values.push(value_.data(), rule_.width);
    }
    double wide = rule_.kind == ValueKind::floating ? real() : static_cast<double>(whole());
    if (rule_.function == Function::mean && count_ > 0)
      wide /= static_cast<double>(count_) * rule_.divisor;
    const auto narrow = static_cast<float>(wide);
    values.push(rule_.width == sizeof narrow ? static_cast<const void*>(&narrow) : &wide,
                rule_.width);
  }

 private:
  __extension__ using Whole = __int128;

  [[noreturn]] static void refuse_sum() { throw Error("a sum is too large for its column's type"); }

  bool counts_only() const { return rule_.function <= Function::count; }
  bool adds() const { return rule_.function <= Function::mean; }
  Whole whole() const { return detail::load_bytes<Whole>(value_.data()); }
  double real() const { return detail::load_bytes<double>(value_.data()); }

  bool fits(Whole value) const {
    constexpr Whole half_of_digits = 10'000'000'000'000'000'000U;
    if (rule_.width == sizeof(Whole))
      return value < half_of_digits * half_of_digits && value > -half_of_digits * half_of_digits;
    const int bits = 8 * rule_.width;
    if (rule_.kind == ValueKind::unsigned_integer) return value >> bits == 0;
    return value >> (bits - 1) == 0 || value >> (bits - 1) == -1;
  }

  void add_whole(Whole value) {
    if (count_ > 0 && !adds()) {
      value = rule_.function == Function::min ? std::min(value, whole()) : std::max(value, whole());
    } else if (__builtin_add_overflow(value, whole(), &value)) {
      refuse_sum();
    }
    std::memcpy(value_.data(), &value, sizeof value);
  }

  /// A NaN is the least or the greatest only where there is nothing else.
  void add_real(double value) {
    if (count_ > 0) {
      value = adds()                            ? value + real()
              : rule_.function == Function::min ? std::fmin(value, real())
                                                : std::fmax(value, real());
    }
    std::memcpy(value_.data(), &value, sizeof value);
  }

  std::array<std::uint64_t, 2> value_{};
  std::uint64_t count_ = 0;
  Aggregation rule_{.divisor = 0};
};

}  // namespace yoke::python
