#pragma once

#include <cstdint>
#include <exception>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "backends/process/backend.hpp"
#include "backends/process/channel.hpp"

namespace yoke::detail {

/// Some rows of a piece, for one call of a function.
struct RowSpan {
  ItemRange rows;
  /// The children that have crashed or hung on these very rows.
  std::uint32_t lost_children = 0;
};

/// A piece on its way through a function. Its rows go in as many calls as it takes: a call that
/// fails is made again in parts, until the row that is to blame is alone.
class FunctionPiece {
 public:
  explicit FunctionPiece(TaskPiece piece);

  const Stage& stage() const { return *piece_.stage; }
  double bytes_of(ItemRange rows) const { return byte_ends_[rows.end] - byte_ends_[rows.begin]; }
  bool has_rows_to_call() const { return !waiting_.empty(); }

  /// The first rows that wait, as many as come near `wanted_bytes` and stay within `most_bytes`.
  RowSpan take(double wanted_bytes, double most_bytes);
  CallFunction call_for(ItemRange rows) const;

  // One of these follows each take().
  void keep(ItemRange rows, ChildReply reply);
  void put_back(RowSpan span);
  /// `cause` is why they failed together.
  void put_back_in_parts(ItemRange rows, std::uint64_t parts, std::string cause);
  /// The piece fails if its job can spare no more rows.
  void set_aside(std::uint64_t row, std::string cause);
  void fail(std::exception_ptr failure);

  /// Why some rows failed together, if no one of them has been blamed.
  std::optional<std::string> unexplained_failure() const;
  /// Once no rows wait or are in a call. Throws what the piece has failed with.
  PieceResult finish() &&;

 private:
  TaskPiece piece_;
  /// By row, from a first of 0.
  std::vector<double> byte_ends_;
  /// These two are by first row.
  std::map<std::uint64_t, RowSpan> waiting_;
  std::map<std::uint64_t, ChildReply> replies_;
  /// Only for its tallies.
  SegmentOutput noted_;
  std::exception_ptr failure_;
  std::string first_cause_;
  bool has_blamed_a_row_ = false;
};

}  // namespace yoke::detail
