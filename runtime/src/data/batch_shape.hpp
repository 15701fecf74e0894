#pragma once

#include <cstdint>
#include <vector>

#include <yoke/detail/data/host_batch.hpp>

namespace yoke::detail {

/// A HostBatch less its contents: enough to make room for it, and to read it where it lands.
struct BatchShape {
  struct ColumnShape {
    Layout layout{};
    std::uint64_t rows = 0;
    std::uint64_t row_bytes = 0;
    std::uint64_t first_number = 0;
    std::uint64_t data_bytes = 0;
    std::uint64_t extent_bytes = 0;
  };

  std::vector<ColumnShape> columns;
  std::uint64_t origin_bytes = 0;
  std::uint64_t first_index = 0;
  bool places_are_bytes = false;
  std::vector<BadRow> bad_rows{};

  static BatchShape of(const HostBatch& batch);
  /// A batch of this shape, with its contents unset.
  HostBatch make_batch() const;

  std::uint64_t rows() const { return columns.front().rows; }
  std::uint64_t bytes() const;
  bool has_unsplit_text() const;
  /// Whether spell_out() would leave it as it is.
  bool is_spelled_out() const;

  void fields(auto& archive) {
    archive(columns, origin_bytes, first_index, places_are_bytes, bad_rows);
  }
};

/// Puts every item in memory where `map_batch` can index it: splits text, and writes numbers out.
void spell_out(HostBatch& batch);

}  // namespace yoke::detail
