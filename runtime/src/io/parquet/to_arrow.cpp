#include "io/parquet/to_arrow.hpp"

#include <algorithm>
#include <bit>
#include <cerrno>
#include <deque>
#include <exception>
#include <limits>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

#include <yoke/api/error.hpp>

#include "io/parquet/arrow_cells.hpp"

namespace yoke::detail::parquet {
namespace {

/// All that one of Arrow's C structs points to. The struct's `release` frees it.
template <class Struct>
struct Parts {
  std::string format;
  std::string name;
  std::deque<Buffer> buffers;
  std::vector<const void*> buffer_data;
  std::deque<ArrowOwner<Struct>> children;
  std::vector<Struct*> child_structs;

  /// Makes `to` an empty struct that owns new parts.
  static Parts& of(Struct& to) {
    auto* const parts = new Parts;
    to = {};
    to.private_data = parts;
    to.release = [](Struct* owner) {
      delete static_cast<Parts*>(owner->private_data);
      owner->release = nullptr;
    };
    return *parts;
  }
  Struct& add_child(Struct& parent) {
    child_structs.push_back(&children.emplace_back());
    parent.n_children = std::ssize(children);
    parent.children = child_structs.data();
    return children.back();
  }
  /// Null for a buffer that is absent.
  void add_buffer(ArrowArray& array, Buffer* buffer) {
    buffer_data.push_back(buffer != nullptr ? buffers.emplace_back(std::move(*buffer)).data()
                                            : nullptr);
    array.n_buffers = std::ssize(buffer_data);
    array.buffers = buffer_data.data();
  }
};

std::uint32_t number_bytes(ColumnType type) {
  return type.element_bytes / (type.may_be_absent ? 2 : 1);
}

std::string format_of(ColumnType type) {
  if (type.kind == ElementKind::character) return "u";
  if (type.is_span) return "+l";
  if (type.kind == ElementKind::boolean) return "b";
  if (type.kind == ElementKind::floating) return number_bytes(type) == 4 ? "f" : "g";
  const std::size_t narrowest = type.kind == ElementKind::signed_integer ? 0 : 4;
  return {arrow_number_formats[narrowest +
                               static_cast<std::size_t>(std::countr_zero(number_bytes(type)))]};
}

Parts<ArrowSchema>& describe(ArrowSchema& to, std::string format, std::string name) {
  auto& parts = Parts<ArrowSchema>::of(to);
  to.format = (parts.format = std::move(format)).c_str();
  to.name = (parts.name = std::move(name)).c_str();
  return parts;
}

void describe_column(ArrowSchema& to, ColumnType type, const std::string& name) {
  auto& parts = describe(to, format_of(type), name);
  to.flags = ARROW_FLAG_NULLABLE;
  if (parts.format != "+l") return;
  type.is_span = false;
  describe_column(parts.add_child(to), type, "element");
}

/// A bit for each of `count` bytes that lie `step` apart: whether it is not zero.
Buffer bits_of(const std::byte* first, std::uint64_t count, std::uint64_t step) {
  Buffer bits;
  std::fill_n(bits.extend(count / 8 + 1), count / 8 + 1, std::byte{0});
  for (std::uint64_t i = 0; i < count; ++i) {
    if (first[i * step] != std::byte{0}) bits.data()[i / 8] |= std::byte{1} << i % 8;
  }
  return bits;
}

void export_numbers(ArrowArray& to, ColumnType type, const std::byte* first, std::uint64_t count) {
  auto& parts = Parts<ArrowArray>::of(to);
  const std::uint32_t bytes = number_bytes(type);
  to.length = static_cast<std::int64_t>(count);
  to.null_count = type.may_be_absent ? -1 : 0;
  Buffer present =
      type.may_be_absent ? bits_of(first + bytes, count, type.element_bytes) : Buffer();
  parts.add_buffer(to, type.may_be_absent ? &present : nullptr);
  Buffer values;
  values.reserve(count * bytes);
  if (type.kind == ElementKind::boolean) {
    values = bits_of(first, count, type.element_bytes);
  } else if (!type.may_be_absent) {
    values.append(first, count * bytes);
  } else {
    for (std::uint64_t i = 0; i < count; ++i) values.append(first + i * type.element_bytes, bytes);
  }
  parts.add_buffer(to, &values);
}

void export_column(ArrowArray& to, ColumnType type, const Column& column) {
  if (!type.is_span && type.kind != ElementKind::character)
    return export_numbers(to, type, column.data.data(), column.rows);
  Buffer offsets;
  Buffer elements;
  elements.reserve(column.data.size());
  offsets.resize((column.rows + 1) * sizeof(std::int32_t));
  offsets.as<std::int32_t>()[0] = 0;
  for (std::uint64_t row = 0; row < column.rows; ++row) {
    elements.append(column.cell(row).data(), column.cell(row).size());
    if (elements.size() > std::numeric_limits<std::int32_t>::max())
      throw InputError("a cell of 2 GiB or more does not fit in a Parquet file");
    offsets.as<std::int32_t>()[row + 1] =
        static_cast<std::int32_t>(elements.size() / type.element_bytes);
  }
  auto& parts = Parts<ArrowArray>::of(to);
  to.length = static_cast<std::int64_t>(column.rows);
  parts.add_buffer(to, nullptr);
  parts.add_buffer(to, &offsets);
  if (type.kind == ElementKind::character) return parts.add_buffer(to, &elements);
  export_numbers(parts.add_child(to), type, elements.data(), elements.size() / type.element_bytes);
}

/// What a stream's calls work on. No exception may pass through them, so the first is kept.
struct Batches {
  const Schema& schema;
  const std::vector<std::string>& names;
  const NextBatch& next;
  std::exception_ptr thrown{};

  static int get_schema(ArrowArrayStream* stream, ArrowSchema* out) {
    return of(stream).guard([&](const Batches& self) {
      auto& parts = describe(*out, "+s", "");
      for (std::size_t i = 0; i < self.schema.size(); ++i)
        describe_column(parts.add_child(*out), self.schema[i], self.names[i]);
    });
  }
  static int get_next(ArrowArrayStream* stream, ArrowArray* out) {
    return of(stream).guard([&](const Batches& self) {
      ArrowOwner<ArrowArray> rows;
      if (const HostBatch* const batch = self.next()) {
        auto& parts = Parts<ArrowArray>::of(rows);
        rows.length = static_cast<std::int64_t>(batch->rows());
        parts.add_buffer(rows, nullptr);
        for (std::size_t i = 0; i < self.schema.size(); ++i)
          export_column(parts.add_child(rows), self.schema[i], batch->columns[i]);
      }
      *out = std::exchange(static_cast<ArrowArray&>(rows), {});
    });
  }

  static Batches& of(ArrowArrayStream* stream) {
    return *static_cast<Batches*>(stream->private_data);
  }
  int guard(const auto& call) {
    try {
      call(*this);
      return 0;
    } catch (...) {
      if (!thrown) thrown = std::current_exception();
      return EIO;
    }
  }
};

}  // namespace

void write_file(const Schema& schema, const std::vector<std::string>& names, const NextBatch& next,
                const WriteBytes& write) {
  const Library& loaded = library();
  Batches batches{schema, names, next};
  ArrowArrayStream stream{Batches::get_schema, Batches::get_next,
                          [](ArrowArrayStream*) { return "a batch could not be had"; },
                          [](ArrowArrayStream* self) { self->release = nullptr; }, &batches};
  try {
    loaded.write(stream, [&](std::string_view bytes) {
      if (batches.guard([&](const Batches&) { write(bytes); }) != 0)
        throw std::runtime_error("write");
    });
  } catch (const std::runtime_error& error) {
    if (batches.thrown) std::rethrow_exception(batches.thrown);
    throw Error(fmt::format("cannot write Parquet: {}", error.what()));
  }
}

}  // namespace yoke::detail::parquet
