#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <yoke/detail/data/source_core.hpp>
#include <yoke/detail/job/job_type.hpp>

#include "base/failure.hpp"

namespace yoke::detail {

/// A bad row, or an item that called emit.fail.
struct SetAside {
  BadRow row;
  /// Set in place of the row's cause.
  std::optional<std::int64_t> code{};

  Failure::Kind kind() const { return code ? Failure::Kind::run : Failure::Kind::input; }
  void fields(auto& archive) { archive(row, code); }
};

/// What a segment holds besides its result, and commits with it.
struct Tallies {
  /// Up to the last that is not 0.
  std::vector<std::uint64_t> counters;
  std::vector<SetAside> set_aside;

  void count(Span<std::uint64_t> amounts);
  void absorb(const Tallies& other);

  void fields(auto& archive) { archive(counters, set_aside); }
};

/// `line` is that of the item in `files`, or 0.
std::string describe(const SetAside& item, const std::vector<std::string>& files,
                     std::uint64_t line);
std::string describe(const SetAside& item, const SourceCore& input);

/// The start of the message of a job that ends so.
std::string too_many_failed(std::uint64_t max_failed_items);

}  // namespace yoke::detail
