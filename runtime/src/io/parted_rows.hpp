#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include <yoke/detail/data/source_core.hpp>
#include <yoke/scheduler/types.hpp>

namespace yoke::detail {

/// The SourceSpec::kind of a PartedRows, whose state is its number of parts.
inline constexpr std::string_view parted_kind = "parted";

/// The parts into which some rows are cut for a folder. Its items are their numbers, so whichever
/// device writes a part, and however often, that part has the same name and the same rows.
class PartedRows final : public SourceCore {
 public:
  PartedRows(SourcePtr rows, std::uint64_t parts)
      : SourceCore({.positions = parts}), rows_(std::move(rows)) {}

  const SourceCore& rows() const { return *rows_; }
  /// Positions of rows().
  ItemRange part(std::uint64_t index) const;

  void read(std::uint64_t begin, std::uint64_t end, BatchWriter out) const override;
  std::vector<SourcePtr> inputs() const override { return {rows_}; }
  SourceSpec describe(SourceShipper& shipper) const override;

 private:
  SourcePtr rows_;
};

}  // namespace yoke::detail
