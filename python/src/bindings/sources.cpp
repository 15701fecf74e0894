#include <algorithm>
#include <mutex>

#include <yoke/api/csv.hpp>
#include <yoke/api/sources.hpp>

#include "bindings/bindings.hpp"
#include "bridge/chunk_rows.hpp"
#include "bridge/parquet_rows.hpp"
#include "bridge/parsed_lines.hpp"
#include "tables/converted_rows.hpp"

namespace yoke::python {
namespace {

using Names = std::vector<std::string>;
using detail::TableField;

/// File sources expect one driver's thread, and Python's driver may have several.
auto listing(const auto& list) {
  static std::mutex mutex;
  return Run::with_session([&](detail::DriverSession&) {
    const std::lock_guard lock(mutex);
    return list();
  });
}

Source listed(const auto& make) { return Source(listing(make)); }

Source source_of_batches(const nb::iterable& batches, const CellLayout& layout) {
  std::vector<detail::Block> blocks;
  for (const nb::handle batch : batches) {
    const detail::ArrowOwner<ArrowArray> array = take_array(batch);
    const auto block = std::make_shared<detail::HostBatch>();
    block->reset(layout.columns());
    add_arrow_rows(layout, array, {0, static_cast<std::uint64_t>(array.length)},
                   detail::BatchWriter(*block));
    if (block->rows() > 0) blocks.push_back(block);
  }
  return listed([&] { return detail::make_blocks_source(blocks, layout.columns()); });
}

void bind_conversions(nb::module_& module) {
  using From = FieldRule::From;
  nb::enum_<From>(module, "FieldFrom")
      .value("number", From::number)
      .value("maybe_number", From::maybe_number)
      .value("number_list", From::number_list)
      .value("text", From::text)
      .value("bytes", From::bytes)
      .value("maybe_text", From::maybe_text)
      .value("maybe_bytes", From::maybe_bytes)
      .value("path", From::path);
  nb::class_<FieldRule>(module, "FieldRule").def(nb::init<From, std::uint32_t>());
  module.def("as_fields", [](const Source& source, const std::vector<FieldRule>& rules) {
    return Source(as_fields(source.get(), rules));
  });

  using Change = ColumnPick::Change;
  nb::enum_<Change>(module, "Change")
      .value("none", Change::none)
      .value("constant", Change::constant)
      .value("nulls_apart", Change::nulls_apart)
      .value("float_key", Change::float_key)
      .value("widen_signed", Change::widen_signed)
      .value("widen_unsigned", Change::widen_unsigned);
  nb::class_<ColumnPick>(module, "ColumnPick").def(nb::init<std::uint32_t, Change>());
  module.def("pick_columns", [](const Source& source, const std::vector<ColumnPick>& picks) {
    return Source(pick_columns(source.get(), picks));
  });

  module.def("chunk_rows", [](const Source& chunks, std::vector<std::uint64_t> positions,
                              std::vector<std::uint64_t> ends, const nb::bytes& schema,
                              const CellLayout& layout) {
    return Source(chunk_rows(chunks.get(), {std::move(positions), std::move(ends),
                                            std::string(view_of(schema)), layout}));
  });
  module.def("source_of_batches", source_of_batches);
}

void bind_text_tables(nb::module_& module) {
  nb::class_<TableField>(module, "TableField")
      .def(
          "__init__",
          [](TableField* field, const std::string& name, std::optional<std::uint8_t> number) {
            new (field) TableField{number ? TableField::Kind::maybe_number : TableField::Kind::text,
                                   NumberType{number.value_or(0)},
                                   {name}};
          },
          nb::arg(), nb::arg().none());
  nb::class_<CsvOptions>(module, "CsvOptions")
      .def(nb::init<>())
      .def("set_characters",
           [](CsvOptions& options, const std::string& delimiter, const std::string& decimal,
              const std::string& escape) {
             if (!delimiter.empty()) options.delimiter = delimiter.front();
             if (!decimal.empty()) options.decimal = decimal.front();
             if (!escape.empty()) options.escape = escape.front();
           })
      .def_rw("header_line", &CsvOptions::header_line)
      .def_rw("trim", &CsvOptions::trim)
      .def_rw("quotes", &CsvOptions::quotes)
      .def_rw("missing", &CsvOptions::missing)
      .def_rw("most_row_bytes", &CsvOptions::most_row_bytes)
      .def_rw("encoding", &CsvOptions::encoding)
      .def_rw("keep_empty_rows", &CsvOptions::keep_empty_rows);
  module.def("csv_columns", [](const Names& paths, const CsvOptions& options) {
    return listing([&] { return csv_columns(paths, options); });
  });
  module.def("csv", [](const Names& paths, const std::vector<TableField>& fields,
                       const CsvOptions& options) {
    return listed([&] { return detail::csv_files(paths, fields, options); });
  });
  module.def("parsed_lines",
             [](const Source& lines, const nb::bytes& recipe, const CellLayout& layout) {
               return Source(parsed_lines(lines.get(), {std::string(view_of(recipe)), layout}));
             });
}

nb::bytes read_file_bytes(const FileBytes& bytes, std::uint64_t offset, std::uint64_t count) {
  offset = std::min(offset, bytes.file().size());
  count = std::min(count, bytes.file().size() - offset);
  const nb::bytes read(nullptr, count);
  char* const to = PyBytes_AsString(read.ptr());
  without_gil([&] { bytes.file().read(offset, to, count); });
  return nb::borrow<nb::bytes>(read);
}

void bind_parquet(nb::module_& module) {
  using Files = Held<const std::vector<detail::FileEntry>>;
  nb::class_<FileBytes>(module, "FileBytes")
      .def_prop_ro("name", &FileBytes::name)
      .def_prop_ro("size", [](const FileBytes& bytes) { return bytes.file().size(); })
      .def("read", read_file_bytes)
      .def("partitions", [](const FileBytes& bytes) {
        nb::dict values;
        for (const auto& [key, value] : detail::parquet::partitions_of(bytes.name()))
          values[nb::cast(key)] = nb::cast(value);
        return values;
      });
  nb::class_<Files>(module, "ParquetFiles")
      .def("__len__", [](const Files& files) { return files.get()->size(); })
      .def("open",
           [](const Files& files, std::size_t index) {
             return listing([&, entries = files.get()] { return FileBytes(entries->at(index)); });
           })
      .def("rows",
           [](const Files& files,
              const std::vector<std::vector<std::pair<std::uint64_t, std::uint64_t>>>& sizes,
              const nb::bytes& schema, const CellLayout& layout) {
             std::vector<std::vector<detail::parquet::GroupFacts>> groups(sizes.size());
             for (std::size_t file = 0; file < sizes.size(); ++file) {
               for (const auto& [rows, bytes] : sizes[file]) groups[file].push_back({rows, bytes});
             }
             return listed([&, entries = files.get(), text = std::string(view_of(schema))] {
               return parquet_rows(*entries, groups, text, layout);
             });
           });
  module.def("list_parquet", [](const Names& paths) {
    return Files(std::make_shared<std::vector<detail::FileEntry>>(
        listing([&] { return detail::parquet::list_parquet(paths); })));
  });
}

}  // namespace

void bind_sources(nb::module_& module) {
  bind_conversions(module);
  bind_text_tables(module);
  bind_parquet(module);
  module.def("numbers",
             [](std::uint64_t count) { return listed([&] { return untyped(range(count)); }); });
  module.def("lines",
             [](const Names& paths) { return listed([&] { return untyped(lines(paths)); }); });
  module.def("files",
             [](const Names& paths) { return listed([&] { return untyped(files(paths)); }); });
  module.def("npy_facts", [](const std::string& path) {
    return listing(
        [&] { return std::pair(static_cast<int>(npy_info(path).type), npy_shape(path)); });
  });
  module.def("npy", [](const std::string& path, std::uint8_t number) {
    return listed([&] { return detail::npy_file(path, NumberType{number}); });
  });
}

}  // namespace yoke::python
