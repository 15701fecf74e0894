#include "bridge/parquet_rows.hpp"

#include <cerrno>
#include <utility>

#include "bridge/cell_shard.hpp"
#include "bridge/interpreter.hpp"

namespace yoke::python {
namespace {

using namespace detail;

/// A Python object that one of yoke's threads may drop.
class ForeignObject {
 public:
  explicit ForeignObject(const auto& make) {
    with_gil([&] { object_ = make(); });
  }
  ForeignObject(const ForeignObject&) = delete;
  ForeignObject& operator=(const ForeignObject&) = delete;
  ~ForeignObject() {
    const nb::gil_scoped_acquire acquired;
    acquired ? static_cast<void>(object_.reset()) : static_cast<void>(object_.release());
  }

  const nb::object& get() const { return object_; }

 private:
  nb::object object_;
};

/// The batches of a Python iterator, with no schema. pyarrow's own export would put a traceback in
/// the message of a damaged file.
struct BatchStream {
  static BatchStream& of(ArrowArrayStream* stream) {
    return *static_cast<BatchStream*>(stream->private_data);
  }

  int next(ArrowArray* out) {
    try {
      with_gil([&] {
        const nb::object batch = function_in("builtins", "next")(batches.get(), nb::none());
        if (batch.is_none()) return;
        ArrowOwner<ArrowArray> array = take_array(batch);
        *out = std::exchange(static_cast<ArrowArray&>(array), {});
      });
      return 0;
    } catch (const Error& failure) {
      error = failure.what();
      return EIO;
    }
  }

  ForeignObject batches;
  std::string error{};
};

/// Only read() is of use: the plan was made in Python.
class PyarrowFile final : public parquet::File {
 public:
  PyarrowFile(const FileBytes& bytes, const std::string& schema)
      : decoder_([&] {
          return function_in("yoke._parquet", "Decoder")(FileBytes(bytes), bytes_of(schema));
        }) {}

  const std::vector<parquet::ColumnFacts>& columns() const override { return no_columns_; }
  const std::vector<parquet::GroupFacts>& groups() const override { return no_groups_; }
  void read(std::uint32_t group, const std::vector<parquet::Pick>&,
            ArrowArrayStream& out) const override {
    out.private_data =
        new BatchStream{ForeignObject([&] { return decoder_.get().attr("batches")(group); })};
    out.get_schema = [](ArrowArrayStream*, ArrowSchema*) { return 0; };
    out.get_next = [](ArrowArrayStream* it, ArrowArray* to) {
      return BatchStream::of(it).next(to);
    };
    out.get_last_error = [](ArrowArrayStream* it) { return BatchStream::of(it).error.c_str(); };
    out.release = [](ArrowArrayStream* it) {
      delete &BatchStream::of(it);
      it->release = nullptr;
    };
  }

 private:
  ForeignObject decoder_;
  std::vector<parquet::ColumnFacts> no_columns_;
  std::vector<parquet::GroupFacts> no_groups_;
};

struct ParquetState {
  parquet::Plan plan;
  std::string schema;
  CellLayout layout;

  void fields(auto& archive) { archive(plan, schema, layout); }
};

class ParquetRows final : public parquet::RowGroupSource {
 public:
  explicit ParquetRows(ParquetState state)
      : RowGroupSource(std::move(state.plan), state.layout.columns()),
        schema_(std::move(state.schema)),
        layout_(state.layout) {}

  SourceSpec describe(SourceShipper&) const override {
    return {kind, to_state(ParquetState{plan(), schema_, layout_}), {}};
  }
  void add_listed_files(ListedFiles& to) const override {
    to.add(plan().entries);
    to.options = schema_;
    for (const FileEntry& entry : plan().entries) {
      for (const parquet::Partition& folder : parquet::partitions_of(entry.name))
        to.options += to_state(folder.key) + to_state(folder.value);
    }
  }

 private:
  static const std::string kind;

  std::unique_ptr<parquet::File> open(std::uint32_t file) const override {
    return std::make_unique<PyarrowFile>(FileBytes(plan().entries[file]), schema_);
  }

  std::shared_ptr<const Shard> shard_of(const parquet::RowRun& run, Position first,
                                        Batches batches) const override {
    const auto shard = std::make_shared<CellShard>(shape().columns);
    shard->first = first;
    for (const std::shared_ptr<const parquet::DecodedRows>& batch : batches) {
      const ItemRange wanted =
          shared_items(batch->rows, {run.first_in_group, run.first_in_group + run.rows});
      add_arrow_rows(layout_, batch->array,
                     {wanted.begin - batch->rows.begin, wanted.end - batch->rows.begin},
                     BatchWriter(shard->rows));
    }
    return shard;
  }

  std::string schema_;
  CellLayout layout_;
};

const std::string ParquetRows::kind =
    register_source(typeid(ParquetRows), [](std::string_view state) -> SourcePtr {
      return std::make_shared<ParquetRows>(from_state<ParquetState>(state));
    });

}  // namespace

SourcePtr parquet_rows(const std::vector<FileEntry>& files,
                       const std::vector<std::vector<parquet::GroupFacts>>& groups,
                       const std::string& schema, const CellLayout& layout) {
  adopt(files);
  parquet::Plan plan{{}, files};
  plan.picks.resize(files.size());
  for (std::uint32_t file = 0; file < files.size(); ++file)
    parquet::add_runs(groups.at(file), layout.nodes.size(), file, plan);
  return std::make_shared<ParquetRows>(ParquetState{std::move(plan), schema, layout});
}

}  // namespace yoke::python
