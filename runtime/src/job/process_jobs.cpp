#include "job/process_jobs.hpp"

#include "job/job_families.hpp"

namespace yoke::detail {

/// The type that such jobs are named after.
struct Map {};

namespace {

const bool process_jobs_registered = register_job_family("process ", [](const std::string&) {
  JobType type;
  type.job = type.call = &typeid(Map);
  type.form = JobForm::transform;
  type.output = schema_of<Tuple<std::uint8_t, std::uint64_t, Text, Text>>();
  return type;
});

std::string_view text_in(const Column& column, std::uint64_t row) {
  const Span<std::byte> cell = column.cell(row);
  return {reinterpret_cast<const char*>(cell.data()), cell.size()};
}

}  // namespace

HostBatch FunctionSide::to_batch() const {
  HostBatch batch;
  batch.reset(2);
  batch.columns[0].push(code.data(), code.size());
  batch.columns[1].push(parts_marker.data(), parts_marker.size());
  return batch;
}

FunctionSide FunctionSide::of(const HostBatch& batch) {
  return {text_in(batch.columns[0], 0), text_in(batch.columns[1], 0)};
}

void Chunk::add_to(HostBatch& batch) const {
  if (batch.columns.empty()) batch.reset(columns);
  batch.columns[0].push(&kind, sizeof kind);
  batch.columns[1].push(&rows, sizeof rows);
  batch.columns[2].push(schema.data(), schema.size());
  batch.columns[3].push(content.data(), content.size());
}

Chunk Chunk::at(const HostBatch& batch, std::uint64_t row) {
  return {load_bytes<Kind>(batch.columns[0].cell(row).data()),
          load_bytes<std::uint64_t>(batch.columns[1].cell(row).data()),
          text_in(batch.columns[2], row), text_in(batch.columns[3], row)};
}

}  // namespace yoke::detail
