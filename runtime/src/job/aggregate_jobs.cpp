#include "job/aggregate_jobs.hpp"

#include <sstream>
#include <string_view>

#include <fmt/core.h>

#include <yoke/api/error.hpp>
#include <yoke/detail/cpu/key_table.hpp>
#include <yoke/detail/job/batch_core.hpp>
#include <yoke/detail/job/erased_reducer.hpp>

#include "job/job_families.hpp"

namespace yoke::detail {

/// The type that such jobs are named after.
struct Aggregate {};

namespace {

constexpr std::string_view aggregate_prefix = "aggregate ";

void stage_key(KeyTable& table, const Schema& key, const ColumnView* columns, std::uint64_t row) {
  Buffer& bytes = table.key_scratch();
  bytes.resize(0);
  for (std::size_t i = 0; i < key.size(); ++i) {
    const auto cell = read_item<Span<std::byte>>(columns + i, row);
    append_key_column(bytes, cell.data(), cell.size(), key[i].is_span && i + 1 < key.size());
  }
  table.stage({bytes.data(), bytes.size()}, true);
}

template <BuiltInReducer Operator, class Number>
struct ReduceColumn {
  using Key = Text;
  using Value = Number;
  using Reduce = Operator;

  static void map_batch(const BatchCall& call) {
    const Schema& key = find_in_job_families(static_cast<const char*>(call.job))->key;
    const RowsView items = call.core.host_items();
    KeyTable& table = *call.core.host_sink().table;
    for (std::uint64_t row = 0; row < items.rows;) {
      const std::uint64_t first = row;
      while (row < items.rows && !table.must_resolve()) stage_key(table, key, items.columns, row++);
      void* const* states = table.resolve();
      for (std::uint64_t i = first; i < row; ++i) {
        ReductionOf<ReduceColumn>::add(*static_cast<StateOfJob<ReduceColumn>*>(states[i - first]),
                                       read_item<Value>(items.columns + key.size(), i));
      }
    }
  }
};

template <class Job>
void set_reducer(JobType& type) {
  type.reducer = ErasedReducer<Job>::ops();
  type.output = schema_of<typename Job::Value>();
  type.map_batch_on_cpu = Job::map_batch;
}

/// Returns whether `column` holds such numbers.
template <class Number>
bool set_reducer_if(JobType& type, ColumnType column, Arithmetic::Operator reducer) {
  if (column.is_span || column.may_be_absent || column.element_bytes != sizeof(Number) ||
      column.kind != element_kind<Number>())
    return false;
  reducer == Arithmetic::sum   ? set_reducer<ReduceColumn<Sum, Number>>(type)
  : reducer == Arithmetic::min ? set_reducer<ReduceColumn<Min, Number>>(type)
                               : set_reducer<ReduceColumn<Max, Number>>(type);
  return true;
}

JobType aggregate_type(Schema schema, Arithmetic::Operator reducer) {
  if (schema.size() < 2 || reducer == Arithmetic::none)
    throw Error("an aggregate needs a key, a value and a reducer");
  JobType type;
  type.job = type.call = &typeid(Aggregate);
  type.form = JobForm::keyed;
  const auto set_for_any = [&]<class... Numbers>(Numbers...) {
    return (set_reducer_if<Numbers>(type, schema.back(), reducer) || ...);
  };
  if (!set_for_any(std::int32_t{}, std::uint32_t{}, std::int64_t{}, std::uint64_t{}, 0.0F, 0.0))
    throw Error("the values of an aggregate must be integers or floats of 4 or 8 bytes");
  schema.pop_back();
  type.key = std::move(schema);
  return type;
}

JobType aggregate_type(const std::string& key) {
  std::istringstream words(key.substr(aggregate_prefix.size()));
  unsigned reducer = 0;
  words >> reducer;
  Schema schema;
  ColumnType column;
  for (unsigned kind = 0;
       words >> column.element_bytes >> column.is_span >> kind >> column.may_be_absent;) {
    column.kind = static_cast<ElementKind>(kind);
    schema.push_back(column);
  }
  return aggregate_type(std::move(schema), static_cast<Arithmetic::Operator>(reducer));
}

const bool aggregates_registered =
    register_job_family(std::string(aggregate_prefix), aggregate_type);

}  // namespace

std::string aggregate_job_key(const Schema& schema, Arithmetic::Operator reducer) {
  std::string key = fmt::format("{}{}", aggregate_prefix, static_cast<int>(reducer));
  for (const ColumnType& column : schema) {
    key += fmt::format(" {} {:d} {} {:d}", column.element_bytes, column.is_span,
                       static_cast<int>(column.kind), column.may_be_absent);
  }
  find_in_job_families(key);
  return key;
}

}  // namespace yoke::detail
