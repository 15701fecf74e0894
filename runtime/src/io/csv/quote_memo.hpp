#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "io/csv/file_text.hpp"
#include "io/csv/table.hpp"

namespace yoke::detail::csv {

/// Tells whether a place in one file is inside quotes, by looking back from it as far as it must.
/// It remembers what a rank's reads have seen, so that they seldom look far. Thread-safe.
///
/// Every answer is right up to the first row that is too long, whose reader fails the job.
class QuoteMemo {
 public:
  /// `offset` follows a newline. Nothing if that takes more than about `most_bytes` of reading.
  std::optional<bool> is_inside(const FileText& file, const Table& table,
                                std::uint64_t most_row_bytes, std::uint64_t offset,
                                std::uint64_t most_bytes);

  void note_no_quotes(std::uint64_t begin, std::uint64_t end);
  void note_row_start(std::uint64_t offset);

 private:
  /// The least offset from which no quote is known to lie before `end`.
  std::uint64_t start_of_no_quotes(std::uint64_t end) const;
  /// The last known one up to `offset`, or 0.
  std::uint64_t row_start_up_to(std::uint64_t offset) const;

  mutable std::mutex mutex_;
  /// Stretches that neither touch nor overlap, as end to begin.
  std::map<std::uint64_t, std::uint64_t> no_quotes_;
  std::set<std::uint64_t> row_starts_;
};

}  // namespace yoke::detail::csv
