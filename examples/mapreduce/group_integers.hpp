#pragma once

// The job of groupby for integers that a double would round, such as times in nanoseconds.

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>

#include <yoke/yoke.hpp>

/// Holds both signed and unsigned 64-bit integers, and any sum of them that can be counted.
__extension__ using WideInteger = __int128;

struct IntegerSummary {
  WideInteger count;
  WideInteger sum;
  WideInteger least;
  WideInteger most;
};

struct MergeSummaries {
  static constexpr WideInteger past_all = WideInteger{1} << 64;

  static IntegerSummary identity() { return {0, 0, past_all, -past_all}; }
  static IntegerSummary merge(IntegerSummary a, IntegerSummary b) {
    return {a.count + b.count, a.sum + b.sum, std::min(a.least, b.least), std::max(a.most, b.most)};
  }
};

/// A row has its value as a number and as text, so the same rows are empty or bad as for doubles.
struct GroupIntegers {
  using Key = yoke::Text;
  using Value = IntegerSummary;
  using Reduce = MergeSummaries;
  /// The counter of values that are not integers of 64 bits.
  static constexpr int other_values = 0;

  static constexpr yoke::Needs needs() { return {.host_only = true}; }

  void map(yoke::Tuple<yoke::Text, yoke::Maybe<double>, yoke::Text> row, auto& emit) const {
    const auto& [key, value, text] = row;
    if (!value) return;
    std::string_view digits(text.data(), text.size());
    digits.remove_prefix(std::min(digits.find_first_not_of(" +-"), digits.size()));
    std::uint64_t size = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), size);
    const std::string_view rest(end, digits.data() + digits.size());
    if (error != std::errc{} ||
        rest.substr(rest.starts_with('.') ? 1 : 0).find_first_not_of("0 ") !=
            std::string_view::npos ||
        static_cast<double>(size) != std::fabs(*value))
      return emit.count(other_values);
    const WideInteger number = *value < 0 ? -WideInteger{size} : WideInteger{size};
    emit(key, Value{1, number, number, number});
  }
};

struct SpellIntegers {
  using Value = yoke::Tuple<yoke::Text, yoke::Text, yoke::Text, yoke::Text, yoke::Text>;

  static constexpr yoke::Needs needs() { return {.host_only = true}; }

  static std::string spell(WideInteger number) {
    std::string digits;
    for (WideInteger left = number < 0 ? -number : number; digits.empty() || left > 0; left /= 10)
      digits.insert(digits.begin(), static_cast<char>('0' + left % 10));
    return number < 0 ? '-' + digits : digits;
  }

  void map(yoke::Tuple<yoke::Text, IntegerSummary> group, auto& emit) const {
    const auto& [key, summary] = group;
    emit(Value(key, spell(summary.count), spell(summary.sum), spell(summary.least),
               spell(summary.most)));
  }
};
