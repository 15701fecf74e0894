#pragma once

// Sources with the positions of another, and columns made from that one's.

#include <cstdint>
#include <vector>

#include <yoke/detail/data/source_core.hpp>
#include <yoke/scheduler/types.hpp>

namespace yoke::python {

/// Reads those positions of a source that another is made from, and passes its bad rows on to
/// `out`.
detail::HostBatch read_inner(const detail::SourceCore& inner, detail::ItemRange range,
                             detail::BatchWriter out);
/// Says where `rows` of `batch` are from. They are to be the rows of `out` from `place` on.
void pass_positions_on(const detail::HostBatch& batch, detail::ItemRange rows, std::uint64_t place,
                       detail::BatchWriter out);

/// Turns a column of one of yoke's C++ sources into a field, as cells/layout.hpp has those.
struct FieldRule {
  enum class From : std::uint8_t {
    number,
    maybe_number,
    number_list,
    /// A row whose text is not UTF-8 is a bad row.
    text,
    bytes,
    /// Likewise, and an empty cell is null.
    maybe_text,
    maybe_bytes,
    /// Takes no column: the name of the row's file.
    path,
  };

  From from{};
  /// Of a number, in bytes.
  std::uint32_t width = 0;

  void fields(auto& archive) { archive(from, width); }
};

detail::SourcePtr as_fields(const detail::SourcePtr& source, const std::vector<FieldRule>& rules);

/// One column of a source that picks, repeats and reorders another's.
struct ColumnPick {
  enum class Change : std::uint8_t {
    none,
    /// Takes no column: a byte that is the same in every row.
    constant,
    /// For the validity of one side's key in a join, in which a null matches nothing.
    nulls_apart,
    /// So that floats that are equal, and all NaNs, have equal bytes.
    float_key,
    /// To an int64.
    widen_signed,
    widen_unsigned,
  };

  std::uint32_t column = 0;
  Change change{};

  void fields(auto& archive) { archive(column, change); }
};

detail::SourcePtr pick_columns(const detail::SourcePtr& source,
                               const std::vector<ColumnPick>& picks);

}  // namespace yoke::python
