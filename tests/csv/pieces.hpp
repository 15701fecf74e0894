#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include <fmt/core.h>

#include <yoke/api/csv.hpp>
#include <yoke/api/error.hpp>

namespace yoke::test {

using Strings = std::vector<std::string>;

/// What some reads of a dataset gave. A row is spelled as its cells, with '|' between.
struct Found {
  Strings rows;
  std::vector<std::uint64_t> offsets;
  Strings causes;
  std::vector<std::uint64_t> bad_offsets;

  bool operator==(const Found&) const = default;
};

inline std::string spell(Text text) { return std::string(text); }

template <detail::NpyNumber T>
std::string spell(T number) {
  return fmt::format("{}", +number);
}
template <class T>
std::string spell(Maybe<T> number) {
  return number ? spell(*number) : "none";
}
template <class T>
std::string spell(Span<T> numbers) {
  std::string row;
  for (const T& number : numbers) row += (row.empty() ? "" : "|") + spell(number);
  return row;
}
template <class... Ts>
std::string spell(const Tuple<Ts...>& cells) {
  return [&]<std::size_t... Index>(std::index_sequence<Index...>) {
    return (((Index > 0 ? "|" : "") + spell(get<Index>(cells))) + ...);
  }(std::index_sequence_for<Ts...>{});
}

template <class T>
void read_piece(const Dataset<T>& data, std::uint64_t begin, std::uint64_t end, Found& found) {
  detail::HostBatch batch;
  batch.reset(detail::column_count<T>);
  untyped(data)->read(begin, end, detail::BatchWriter(batch));
  const auto columns = batch.views();
  for (std::uint32_t row = 0; row < batch.rows(); ++row) {
    found.rows.push_back(spell(detail::read_item<T>(columns.data(), row)));
    found.offsets.push_back(batch.origins_view().position_of(row).offset);
  }
  for (const detail::BadRow& row : batch.bad_rows) {
    found.causes.push_back(row.cause);
    found.bad_offsets.push_back(row.position.offset);
  }
}

/// Splits `data` at `cuts`, which wrap around, and reads the pieces last first. So no piece is
/// helped by what was learnt from those before it.
template <class T>
Found read_pieces(const Dataset<T>& data, std::vector<std::uint64_t> cuts = {}) {
  for (std::uint64_t& cut : cuts) cut %= data.size() + 1;
  cuts.insert(cuts.end(), {0, data.size()});
  std::ranges::sort(cuts);
  std::vector<Found> pieces(cuts.size() - 1);
  for (std::size_t i = pieces.size(); i-- > 0;) read_piece(data, cuts[i], cuts[i + 1], pieces[i]);

  Found all;
  const auto append = [](auto& to, const auto& from) {
    to.insert(to.end(), from.begin(), from.end());
  };
  for (const Found& piece : pieces) {
    append(all.rows, piece.rows);
    append(all.offsets, piece.offsets);
    append(all.causes, piece.causes);
    append(all.bad_offsets, piece.bad_offsets);
  }
  return all;
}

/// Reads `data` from start to end, `step` bytes at a time.
template <class T>
Found read_in_steps(const Dataset<T>& data, std::uint64_t step) {
  Found found;
  for (std::uint64_t at = 0; at < data.size(); at += step) {
    read_piece(data, at, std::min(at + step, data.size()), found);
  }
  return found;
}

}  // namespace yoke::test
