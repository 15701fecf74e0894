#include <algorithm>
#include <array>
#include <sstream>
#include <utility>

#include <fmt/core.h>

#include <yoke/detail/cpu/key_table.hpp>
#include <yoke/detail/job/batch_core.hpp>

#include "tables/operators.hpp"
#include "tables/tally.hpp"
#include "tooling/basics.hpp"
#include "tooling/tables.hpp"

namespace yoke::python {

/// The job's bytes.
struct Aggregate {
  std::uint32_t key_columns = 0;
  std::uint32_t rule_count = 0;
  /// By column of the key: whether its length must stand before it.
  std::array<bool, 2 * most_named_columns> has_length{};
  std::array<Aggregation, most_named_columns> rules{};
};

namespace {

using namespace detail;

constexpr std::string_view aggregate_prefix = "table aggregate ";

void stage_row_key(const Aggregate& job, const ColumnView* columns, std::uint64_t row,
                   KeyTable& table) {
  Buffer& bytes = table.key_scratch();
  bytes.resize(0);
  for (std::uint32_t i = 0; i < job.key_columns; ++i) {
    const auto cell = read_item<Span<std::byte>>(columns + i, row);
    append_key_column(bytes, cell.data(), cell.size(), job.has_length[i]);
  }
  table.stage({bytes.data(), bytes.size()}, true);
}

void aggregate_batch(const BatchCall& call) {
  const auto job = load_bytes<Aggregate>(call.job);
  const RowsView items = call.core.host_items();
  KeyTable& table = *call.core.host_sink().table;
  for (std::uint64_t row = 0; row < items.rows;) {
    const std::uint64_t first = row;
    while (row < items.rows && !table.must_resolve())
      stage_row_key(job, items.columns, row++, table);
    void* const* states = table.resolve();
    for (std::uint64_t i = first; i < row; ++i) {
      auto* const tallies = static_cast<Tally*>(states[i - first]);
      for (std::uint32_t rule = 0; rule < job.rule_count; ++rule)
        tallies[rule].add(job.rules[rule], items.columns, i);
    }
  }
}

void merge_tallies(void* into, const void* from, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i)
    static_cast<Tally*>(into)[i].merge(load_bytes<Tally>(static_cast<const Tally*>(from) + i));
}

void finish_tallies(const void* state, std::size_t count, BatchWriter out) {
  for (std::size_t i = 0; i < count; ++i)
    static_cast<const Tally*>(state)[i].finish(out.column(2 * i), out.column(2 * i + 1));
}

template <std::size_t Tallies>
constexpr ReducerOps reducer_of() {
  return {.state_bytes = Tallies * sizeof(Tally),
          .state_alignment = alignof(Tally),
          .fill_identity =
              [](void* states, std::size_t count) {
                std::uninitialized_fill_n(static_cast<Tally*>(states), count * Tallies, Tally());
              },
          .merge = [](void* into, const void* from,
                      std::size_t count) { merge_tallies(into, from, count * Tallies); },
          .finish = [](const void* state, std::size_t,
                       BatchWriter out) { finish_tallies(state, Tallies, out); },
          .narrow_state_bytes = Tallies * sizeof(Tally)};
}

/// The key has the number of aggregations, and then each key column's width, or 0 for a span.
JobType table_aggregate_type(const std::string& key) {
  static constexpr auto reducers = []<std::size_t... Index>(std::index_sequence<Index...>) {
    return std::array{reducer_of<Index + 1>()...};
  }(std::make_index_sequence<most_named_columns>());

  std::istringstream numbers(key.substr(aggregate_prefix.size()));
  std::size_t count = 0;
  numbers >> count;
  JobType type;
  type.job = type.call = &typeid(Aggregate);
  type.form = JobForm::keyed;
  for (std::uint32_t width = 0; numbers >> width;)
    type.key.push_back({std::max(width, 1U), width == 0});
  type.output.resize(2 * count);
  type.reducer = reducers.at(count - 1);
  type.map_batch_on_cpu = aggregate_batch;
  return type;
}

const bool aggregates_registered =
    register_job_family(std::string(aggregate_prefix), table_aggregate_type);

}  // namespace

TableJob aggregate_job(const Schema& key, const std::vector<Aggregation>& aggregations) {
  Aggregate job{static_cast<std::uint32_t>(key.size()),
                static_cast<std::uint32_t>(aggregations.size())};
  if (key.size() > job.has_length.size() || aggregations.size() > job.rules.size())
    throw InputError("an aggregate has at most 32 keys and 32 results");
  std::ranges::copy(aggregations, job.rules.begin());
  std::string type = fmt::format("{}{}", aggregate_prefix, aggregations.size());
  for (std::size_t i = 0; i < key.size(); ++i) {
    job.has_length[i] = key[i].is_span && i + 1 < key.size();
    type += fmt::format(" {}", key[i].is_span ? 0 : key[i].element_bytes);
  }
  return {type, to_state(job)};
}

}  // namespace yoke::python
