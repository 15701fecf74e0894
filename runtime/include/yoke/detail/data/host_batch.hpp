#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <yoke/detail/data/buffer.hpp>
#include <yoke/detail/data/views.hpp>

namespace yoke::detail {

enum class Layout : std::uint8_t {
  /// Every row has `row_bytes`.
  even,
  /// Each row is an extent of the data.
  ragged,
  /// Rows count up from `first_number`, and take no memory.
  numbers,
  /// Text that ends in a newline and is not yet split; the device that maps it splits it.
  words,
  lines,
};

struct Column {
  explicit Column(Allocator& allocator) : data(allocator), extents(allocator) {}

  Buffer data;
  Buffer extents;
  Layout layout = Layout::even;
  std::uint64_t rows = 0;
  std::uint64_t row_bytes = 0;
  std::uint64_t first_number = 0;

  bool is_unsplit_text() const { return layout == Layout::words || layout == Layout::lines; }
  ColumnView view() const;
  /// Not of unsplit text, nor of numbers that are not written out.
  Span<std::byte> cell(std::uint64_t row) const {
    if (layout == Layout::even) return {data.data() + row * row_bytes, row_bytes};
    const Extent extent = extents.as<Extent>()[row];
    return {data.data() + extent.begin, extent.end - extent.begin};
  }

  /// Whether extend() would find room with no growing. The first row of another size may need more.
  bool has_room_for(std::uint64_t count, std::uint64_t bytes_each) const {
    return data.has_room_for(count * bytes_each) &&
           (layout == Layout::even || extents.has_room_for(count * sizeof(Extent)));
  }
  /// Adds `count` rows of `bytes_each`, for the caller to fill.
  std::byte* extend(std::uint64_t count, std::uint64_t bytes_each) {
    if (layout != Layout::even || (rows > 0 && bytes_each != row_bytes)) {
      return extend_ragged(count, bytes_each);
    }
    row_bytes = bytes_each;
    rows += count;
    return data.extend(count * bytes_each);
  }
  void push(const void* row, std::uint64_t bytes) {
    std::byte* const to = extend(1, bytes);
    if (bytes > 0) std::memcpy(to, row, bytes);
  }
  /// Copies rows `begin` to `end` of a column whose text, if any, is split.
  void append(const Column& from, std::uint64_t begin, std::uint64_t end);

 private:
  std::byte* extend_ragged(std::uint64_t count, std::uint64_t bytes_each);
};

/// What a source found in place of an item.
struct BadRow {
  Position position;
  std::string cause;

  void fields(auto& archive) { archive(position, cause); }
};

/// Items in host memory, column by column.
struct HostBatch {
  explicit HostBatch(Allocator& memory = heap()) : allocator(&memory), origins(memory) {}

  Allocator* allocator;
  std::vector<Column> columns;
  /// An array of Origin.
  Buffer origins;
  std::uint64_t first_index = 0;
  bool places_are_bytes = false;
  std::vector<BadRow> bad_rows;

  /// Empties the batch, and keeps its memory.
  void reset(std::size_t column_count);
  /// Makes this an exact copy of `other`.
  void assign(const HostBatch& other);
  /// On the heap, in no more memory than it needs.
  HostBatch copy() const {
    HostBatch result;
    result.assign(*this);
    return result;
  }

  std::uint64_t rows() const { return columns.front().rows; }
  std::uint64_t bytes() const;
  std::vector<ColumnView> views() const;
  OriginsView origins_view() const;
};

/// Adds items to the columns of a batch from `first_column` on.
class BatchWriter {
 public:
  explicit BatchWriter(HostBatch& batch, std::size_t first_column = 0)
      : batch_(&batch), first_column_(first_column) {}

  Column& column(std::size_t index) const { return batch_->columns[first_column_ + index]; }
  BatchWriter skip_columns(std::size_t count) const {
    return BatchWriter(*batch_, first_column_ + count);
  }

  /// Gives the position of the next item. Only the writer of the first column is heard.
  void locate(Position position, std::uint64_t offset_step) const;
  /// For a source that locates every row: the batch's array of Origin, or null if it is not heard.
  Buffer* origins() const { return first_column_ == 0 ? &batch_->origins : nullptr; }

  void reject(BadRow row) const { batch_->bad_rows.push_back(std::move(row)); }
  std::span<BadRow> bad_rows() const { return batch_->bad_rows; }

  /// Copies rows `begin` to `end` of every column of `from`.
  void append(const HostBatch& from, std::uint64_t begin, std::uint64_t end) const;

  template <class T>
  void push(const T& item) const {
    visit_columns<0>(item, *this);
  }

  template <class T>
  void operator()(std::size_t index, const T& part) const {
    if constexpr (is_span<T>) {
      column(index).push(part.data(), part.size() * sizeof(typename T::value_type));
    } else {
      column(index).push(&part, sizeof(T));
    }
  }

 private:
  HostBatch* batch_;
  std::size_t first_column_;
};

}  // namespace yoke::detail
