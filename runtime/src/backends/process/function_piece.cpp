#include "backends/process/function_piece.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include <fmt/core.h>

#include "job/process_jobs.hpp"
#include "job/segment_writer.hpp"

namespace yoke::detail {

FunctionPiece::FunctionPiece(TaskPiece piece)
    : piece_(std::move(piece)), byte_ends_(piece_.items.rows() + 1) {
  for (const Column& column : piece_.items.columns) {
    for (std::uint64_t row = 0; row < column.rows; ++row)
      byte_ends_[row + 1] += static_cast<double>(column.cell(row).size());
  }
  std::partial_sum(byte_ends_.begin(), byte_ends_.end(), byte_ends_.begin());
  if (piece_.items.rows() > 0) put_back({{0, piece_.items.rows()}});
  try {
    SegmentWriter(stage(), noted_).note(piece_.items.bad_rows);
  } catch (const ItemError&) {
    fail(std::current_exception());
  }
}

RowSpan FunctionPiece::take(double wanted_bytes, double most_bytes) {
  RowSpan span = waiting_.extract(waiting_.begin()).mapped();
  const ItemRange all = span.rows;
  // Equal shares leave no small call for the end.
  const double bytes = bytes_of(all);
  const double calls = std::max(std::round(bytes / wanted_bytes), std::ceil(bytes / most_bytes));
  if (calls <= 1) return span;

  const auto first_bytes = [&](std::uint64_t end) { return bytes_of({all.begin, end}); };
  std::uint64_t end = all.begin + 1;
  while (end < all.end && std::midpoint(first_bytes(end), first_bytes(end + 1)) < bytes / calls &&
         first_bytes(end + 1) <= most_bytes)
    ++end;
  if (end == all.end) return span;
  put_back({{end, all.end}});
  return {{all.begin, end}};
}

CallFunction FunctionPiece::call_for(ItemRange rows) const {
  CallFunction call{stage().plan.id};
  call.rows.reset(piece_.items.columns.size());
  BatchWriter(call.rows).append(piece_.items, rows.begin, rows.end);
  return call;
}

void FunctionPiece::keep(ItemRange rows, ChildReply reply) {
  replies_.emplace(rows.begin, std::move(reply));
}

void FunctionPiece::put_back(RowSpan span) {
  if (!failure_) waiting_.emplace(span.rows.begin, span);
}

void FunctionPiece::put_back_in_parts(ItemRange rows, std::uint64_t parts, std::string cause) {
  if (first_cause_.empty()) first_cause_ = std::move(cause);
  for (std::uint64_t part = 0; part < parts; ++part) {
    put_back(
        {{rows.begin + rows.size() * part / parts, rows.begin + rows.size() * (part + 1) / parts}});
  }
}

void FunctionPiece::set_aside(std::uint64_t row, std::string cause) {
  has_blamed_a_row_ = true;
  const Position position =
      piece_.items.origins_view().position_of(static_cast<std::uint32_t>(row));
  // In text, an item's index need not be a position.
  const std::string items =
      stage().input->shape().counts_bytes
          ? fmt::format("'debug.items=[{},{}]'", piece_.range.begin, piece_.range.end - 1)
          : fmt::format("debug.items={}", position.index);
  cause +=
      fmt::format("To run it in the driver, as for pdb, add: --yoke-set debug.job={} --yoke-set {}",
                  stage().plan.faults.label.map_number, items);
  try {
    SegmentWriter(stage(), noted_).set_aside({{position, std::move(cause)}, 0});
  } catch (const ItemError&) {
    fail(std::current_exception());
  }
}

void FunctionPiece::fail(std::exception_ptr failure) {
  if (!failure_) failure_ = std::move(failure);
  waiting_.clear();
}

std::optional<std::string> FunctionPiece::unexplained_failure() const {
  if (first_cause_.empty() || has_blamed_a_row_ || failure_) return std::nullopt;
  return first_cause_;
}

PieceResult FunctionPiece::finish() && {
  if (failure_) std::rethrow_exception(failure_);
  PieceResult result{.tallies = std::move(noted_.tallies)};
  for (const auto& [first_row, reply] : replies_) {
    result.seconds += reply.seconds;
    if (reply.schema.empty()) continue;
    const std::string_view content(reply.content.as<char>(), reply.content.size());
    Chunk{Chunk::Kind::rows, reply.rows, reply.schema, content}.add_to(result.output);
  }
  return result;
}

}  // namespace yoke::detail
