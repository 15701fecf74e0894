// The two stages of Cluster::write(): rows to bytes, and bytes to their place in the file.

#include "steps/format_rows.hpp"
#include "steps/host_step.hpp"
#include "steps/output_target.hpp"
#include "steps/write_file.hpp"

namespace yoke::detail {

std::unique_ptr<const HostStep> make_step(const FormatRows& step) {
  return step_from([&step](const StepCall& call) {
    Buffer formatted;
    formatted.reserve(2 * call.batch.bytes());
    format_rows(step, call.batch, *call.stage.input, formatted);
    HostBatch bytes;
    bytes.reset(1);
    std::copy_n(formatted.data(), formatted.size(),
                bytes.columns.front().extend(formatted.size(), 1));
    call.writer.keep_rows(call.batch.first_index, std::move(bytes));
    return std::uint64_t{formatted.size()};
  });
}

std::unique_ptr<const HostStep> make_step(const WriteRows& step) {
  return step_from([&step](const StepCall& call) {
    const Column& rows = call.batch.columns.front();
    if (rows.layout != Layout::even || rows.row_bytes != step.row_bytes) {
      throw Error("rows of another size reached the file than were planned");
    }
    write_to_target(step.target, step.first_offset + call.batch.first_index * step.row_bytes,
                    {rows.data.data(), rows.rows * rows.row_bytes});
    return std::uint64_t{0};
  });
}

std::unique_ptr<const HostStep> make_step(const CopyRows&) {
  return step_from([](const StepCall& call) {
    HostBatch rows;
    rows.reset(call.batch.columns.size());
    BatchWriter(rows).append(call.batch, 0, call.batch.rows());
    call.writer.keep_rows(call.batch.first_index, std::move(rows));
    return call.batch.bytes();
  });
}

std::unique_ptr<const HostStep> make_step(const WriteParts& step) {
  return step_from([&step](const StepCall& call) {
    require_shared_folder(step.target);
    const auto& parts = dynamic_cast<const PartedRows&>(*call.stage.input);
    for (std::uint64_t row = 0; row < call.batch.rows(); ++row) {
      write_part(step.format, parts, call.batch.first_index + row, step.target.path,
                 [&] { call.stage.pulse(); });
    }
    return std::uint64_t{0};
  });
}

}  // namespace yoke::detail
