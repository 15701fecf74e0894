#include "driver/identifier.hpp"

#include <algorithm>
#include <utility>

#include "base/type_names.hpp"
#include "data/batch_digest.hpp"
#include "data/derived_source.hpp"
#include "data/reading.hpp"
#include "data/sharded_source.hpp"
#include "io/files.hpp"
#include "job/process_jobs.hpp"
#include "job/registry.hpp"

namespace yoke::detail {
namespace {

/// The files of a larger source are read in the background.
constexpr std::uint64_t most_compared_file_bytes = std::uint64_t{64} << 20;
constexpr std::uint64_t sample_count = 16;
constexpr std::uint64_t in_memory_step_items = 4096;

void add_schema(Digester& digester, const Schema& schema) {
  for (const ColumnType& column : schema) {
    digester.add(column.element_bytes);
    digester.add(column.is_span);
  }
}

/// Empty for a source that only rank 0 can read.
std::string state_of(const SourceCore& source) {
  class NoShipper final : public SourceShipper {
    SourceSpec ship(SourcePtr) override { return {}; }
  } shipper;
  return source.describe(shipper).state;
}

void add_derivations(Digester& digester, const SourceCore& source) {
  if (const auto* derived = dynamic_cast<const DerivedSource*>(&source))
    digester.add(derived->state());
  for (const SourcePtr& input : source.inputs()) add_derivations(digester, *input);
}

void add_step(Digester& digester, const Step& step) {
  if (const auto* join = std::get_if<JoinRows>(&step)) {
    for (const Schema* schema : {&join->key, &join->left, &join->right})
      add_schema(digester, *schema);
    digester.add(join->keeps_unmatched);
    digester.add(to_saved(join->way));
  }
}

}  // namespace

DriverCall Identifier::of(const SubmittedJob& job) {
  const JobType& type = find_job(job.plan.key);
  Digester parameters;
  if (job.map_number > 0 || type.write_sort_keys != nullptr) parameters.add(full_name(*type.job));
  parameters.add(job.plan.bytes);
  const DenseShape shape = shape_of(job.steps.front());
  for (const std::uint64_t number :
       {shape.keys, shape.row_width, job.most_result_rows, type.reducer.narrow_state_bytes})
    parameters.add(number);
  for (const Schema* schema : {&type.key, &type.output, &type.group_output})
    add_schema(parameters, *schema);
  add_step(parameters, job.steps.back());

  Digester sides;
  if (!runs_in_processes(job.plan.key)) {
    for (const HostBatch& side : *job.sides) add_items(sides, side);
  }
  for (const std::shared_ptr<Result>& read : job.reads) sides.add(read->lineage->entry.value());
  return {{job.plan.name, parameters.digest(), of(job.input), sides.digest()}, type.reducer};
}

DriverCall Identifier::of(const WriteRequest& request) {
  Digester path;
  path.add(request.path);
  Digester parameters;
  parameters.add(request.path);
  parameters.add(request.format.index());
  std::visit(
      [&](const auto& format) {
        if constexpr (requires { format.header; }) {
          if constexpr (requires { format.separator; }) parameters.add(format.separator);
          for (const std::string& name : format.header) parameters.add(name);
          // Only what changes the bytes counts, and defaults add nothing, as in older checkpoints.
          if constexpr (requires { format.spreadsheet; }) {
            if (format.spreadsheet) parameters.add(true);
          }
        } else if constexpr (requires { format.shape; }) {
          for (const std::uint64_t side : format.shape) parameters.add(side);
        }
      },
      request.format);
  return {{"Write", parameters.digest(), of(request.table.source), path.digest()}};
}

Digest Identifier::of(const SourcePtr& source) {
  const std::lock_guard lock(mutex_);
  std::erase_if(sources_, [](const auto& known) { return known.first.expired(); });
  Digester digester;
  for (const SourcePtr& leaf : leaves_of(source)) {
    if (!sources_.contains(leaf)) sources_.emplace(leaf, of_leaf(leaf));
    digester.add(sources_.at(leaf));
  }
  add_derivations(digester, *source);
  return digester.digest();
}

Digest Identifier::of_leaf(const SourcePtr& source) {
  const SourceShape shape = source->shape();
  const std::shared_ptr<Result> result = result_in(*source);
  if (!result && !shape.in_memory) return of_external(source);
  Digester digester;
  digester.add(shape.positions);
  if (result) {
    digester.add(result->lineage->entry.value());
    return digester.digest();
  }
  HostBatch batch;
  for (std::uint64_t at = 0; at < shape.positions; at += in_memory_step_items) {
    read_batch(*source, {at, std::min(at + in_memory_step_items, shape.positions)}, batch);
    add_items(digester, batch);
  }
  return digester.digest();
}

Digest Identifier::of_external(const SourcePtr& source) {
  const SourceShape shape = source->shape();
  // The outline is what is read here and now. The identity also has the times of the files that are
  // not, which is all that a checkpoint of version 1 or 2 knows of those.
  Digester outline;
  Digester identity;
  const auto add = [&](const auto& value) {
    outline.add(value);
    identity.add(value);
  };
  add(shape.positions);

  const ListedFiles listed = ListedFiles::of(*source);
  // The state of a file source says which rank holds what.
  add(listed.files.empty() ? state_of(*source) : listed.options);
  std::uint64_t file_bytes = 0;
  for (const FileEntry& file : listed.files) file_bytes += file.bytes;
  std::vector<FileEntry> unread;
  for (const FileEntry& file : listed.files) {
    add(file.bytes);
    const bool is_spooled = file.place.path.empty();
    if (is_spooled || file_bytes <= most_compared_file_bytes) {
      add(of_content(file));
    } else {
      identity.add(file.place.stamp.modified_ns);
      unread.push_back(file);
    }
  }

  // These show how the files are read. A whole file as an item, or a shard, may be of any size.
  const bool has_cheap_reads =
      listed.files.empty() || (shape.counts_bytes && ShardedSource::in(*source) == nullptr);
  const std::uint64_t samples = std::min(shape.positions, has_cheap_reads ? sample_count : 1);
  HostBatch batch;
  bool is_range = false;
  for (std::uint64_t i = 0; i < samples; ++i) {
    const std::uint64_t at = shape.positions / samples * i;
    try {
      read_batch(*source, {at, at + std::min(first_read_items(shape), shape.positions - at)},
                 batch);
      add_items(outline, batch);
      add_items(identity, batch);
      is_range = batch.columns.front().layout == Layout::numbers;
    } catch (...) {
      add(at);  // It is for the job to fail on that item, or to set it aside.
    }
  }

  std::shared_ptr<ContentCheck> rest;
  if (!unread.empty()) {
    rest = ContentCheck::of_files(std::move(unread), outline.digest());
  } else if (listed.files.empty() && samples < shape.positions && !is_range) {
    rest = ContentCheck::of_paths(source->files(), outline.digest());
    if (!rest) rest = ContentCheck::of_items(source, outline.digest());
  }
  return rest ? journal_->identify(rest, identity.digest()) : identity.digest();
}

Digest Identifier::of_content(const FileEntry& file) {
  const bool has_stamp = !file.place.path.empty();
  if (has_stamp && files_.contains(file.place.stamp)) return files_.at(file.place.stamp);
  const OpenFile open(file);
  Digester digester;
  Buffer piece;
  for (std::uint64_t at = 0; at < file.bytes; at += piece.size()) {
    piece.resize(std::min(std::uint64_t{1} << 20, file.bytes - at));
    open.read(at, piece.data(), piece.size());
    digester.add_bytes(piece.data(), piece.size());
  }
  if (has_stamp) files_[file.place.stamp] = digester.digest();
  return digester.digest();
}

}  // namespace yoke::detail
