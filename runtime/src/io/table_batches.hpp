#pragma once

// What the readers of tables share to fill a batch.

#include <cstdint>
#include <string_view>
#include <vector>

#include <yoke/detail/data/host_batch.hpp>

namespace yoke::detail {

/// How full a batch's columns were, to go back to.
class Savepoint {
 public:
  Savepoint(BatchWriter out, std::size_t columns) : out_(out), sizes_(columns) { save(); }
  void save();
  void restore() const;

 private:
  struct Sizes {
    std::uint64_t rows;
    std::size_t data_bytes;
  };

  BatchWriter out_;
  std::vector<Sizes> sizes_;
};

/// Adds `count` rows to a column of spans. The caller fills their extents, and adds their data.
Extent* add_spans(Column& column, std::size_t count);
/// Throws Error if that is more than extents can count.
void require_extents_reach(std::uint64_t data_bytes);

/// Adds one cell of a list that is read as Text.
void append_as_csv(std::string_view text, Buffer& data);

}  // namespace yoke::detail
