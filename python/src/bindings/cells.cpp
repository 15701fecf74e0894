// Layouts, and the ways in which Python reads a source.

#include "bindings/bindings.hpp"

namespace yoke::python {
namespace {

struct SourceReader {
  explicit SourceReader(detail::SourcePtr read, std::uint32_t reads_ahead)
      : source(std::move(read)), reader(*source, reads_ahead) {}

  detail::SourcePtr source;
  detail::SequentialReader reader;
};

using Cursor = Held<SourceReader>;

std::optional<CellBatch> next_cells(const Cursor& cursor, bool skips_bad_rows) {
  const std::shared_ptr<SourceReader> open = cursor.get();
  return without_gil([&]() -> std::optional<CellBatch> {
    const detail::HostBatch* const rows =
        skips_bad_rows ? open->reader.next_with_bad_rows() : open->reader.next();
    if (rows == nullptr) return std::nullopt;
    return CellBatch{rows->copy()};
  });
}

nb::list chunks_in(const CellBatch& batch, bool with_content) {
  nb::list chunks;
  for (std::uint64_t row = 0; row < batch.rows.rows(); ++row) {
    const detail::Chunk chunk = detail::Chunk::at(batch.rows, row);
    chunks.append(nb::make_tuple(chunk.kind == detail::Chunk::Kind::part, chunk.rows,
                                 bytes_of(chunk.schema),
                                 bytes_of(with_content ? chunk.content : "")));
  }
  return chunks;
}

}  // namespace

void bind_cells(nb::module_& module) {
  using Kind = TypeNode::Kind;
  nb::enum_<Kind>(module, "NodeKind")
      .value("nulls", Kind::nulls)
      .value("boolean", Kind::boolean)
      .value("fixed", Kind::fixed)
      .value("binary", Kind::binary)
      .value("list", Kind::list)
      .value("structure", Kind::structure);
  nb::class_<TypeNode>(module, "TypeNode").def(nb::init<Kind, std::uint32_t, std::uint32_t>());
  nb::class_<CellLayout>(module, "CellLayout")
      .def(nb::init<std::vector<TypeNode>>())
      .def_prop_ro("columns", &CellLayout::columns);

  nb::class_<CellBatch>(module, "CellBatch")
      .def("export",
           [](const CellBatch& batch, const CellLayout& layout) {
             return capsule_of(to_arrow(layout, batch.rows));
           })
      .def("chunks", chunks_in);
  nb::class_<Cursor>(module, "Cursor").def("next", next_cells);
  nb::class_<Source>(module, "Source")
      .def_prop_ro("positions",
                   [](const Source& source) { return source.get()->shape().positions; })
      .def("cursor",
           [](const Source& source) {
             return Cursor(std::make_shared<SourceReader>(
                 source.get(), detail::SequentialReader::usual_reads_ahead));
           })
      .def("read", [](const Source& source, std::uint64_t begin, std::uint64_t end) {
        const detail::SourcePtr rows = source.get();
        CellBatch batch;
        without_gil([&] { detail::read_batch(*rows, {begin, end}, batch.rows); });
        return batch;
      });
}

}  // namespace yoke::python
