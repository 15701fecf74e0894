#include "io/parted_rows.hpp"

#include <algorithm>

#include "base/archive.hpp"

namespace yoke::detail {

ItemRange PartedRows::part(std::uint64_t index) const {
  const std::uint64_t positions = rows_->shape().positions;
  const std::uint64_t parts = shape().positions;
  const auto start_of = [&](std::uint64_t part) {
    return positions / parts * part + std::min(part, positions % parts);
  };
  return {start_of(index), start_of(index + 1)};
}

void PartedRows::read(std::uint64_t begin, std::uint64_t end, BatchWriter out) const {
  for (; begin < end; ++begin) out.push(begin);
}

SourceSpec PartedRows::describe(SourceShipper& shipper) const {
  return {std::string(parted_kind), to_state(shape().positions), {rows_->describe(shipper)}};
}

}  // namespace yoke::detail
