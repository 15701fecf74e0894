#include "tables/converted_rows.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <string>
#include <string_view>
#include <utility>

#include "tooling/basics.hpp"
#include "tooling/tables.hpp"

namespace yoke::python {

using namespace detail;

HostBatch read_inner(const SourceCore& inner, ItemRange range, BatchWriter out) {
  HostBatch batch;
  read_batch(inner, range, batch);
  spell_out(batch);
  for (BadRow& row : batch.bad_rows) out.reject(std::move(row));
  return batch;
}

void pass_positions_on(const HostBatch& batch, ItemRange rows, std::uint64_t place,
                       BatchWriter out) {
  Buffer* const origins = out.origins();
  if (origins == nullptr) return;
  const OriginsView from = batch.origins_view();
  // With no origin, rows follow on from the first.
  const std::uint64_t end = from.count == 0 ? std::min(rows.begin + 1, rows.end) : rows.end;
  for (std::uint64_t row = rows.begin; row < end; ++row) {
    const Position position = from.position_of(static_cast<std::uint32_t>(row));
    const Origin origin{static_cast<std::uint32_t>(place++), position.file, position.index,
                        position.offset, 0};
    origins->append(&origin, sizeof origin);
  }
}

namespace {

void add_ones(Column& column, std::uint64_t rows) {
  std::fill_n(column.extend(rows, 1), rows, std::byte{1});
}

/// Calls `fill(cell, to)` for each of `rows`.
void add_each(const Column& from, ItemRange rows, std::uint64_t width, Column& column,
              const auto& fill) {
  std::byte* to = column.extend(rows.size(), width);
  for (std::uint64_t row = rows.begin; row < rows.end; ++row, to += width) fill(from.cell(row), to);
}

class FieldRows final : public DerivedSource {
 public:
  using From = FieldRule::From;

  FieldRows(const SourcePtr& source, std::vector<FieldRule> rules)
      : DerivedSource(shape_for(source->shape(), rules), source, kind, to_state(rules)),
        rules_(std::move(rules)),
        files_(source->files()) {}

  void read(std::uint64_t begin, std::uint64_t end, BatchWriter out) const override {
    const HostBatch batch = read_inner(inner(), {begin, end}, out);
    std::uint64_t first_good = 0;
    for (std::uint32_t row = 0; !shape().item_per_position && row < batch.rows(); ++row) {
      const char* const cause = fault_of(batch, row);
      if (cause == nullptr) continue;
      out.reject({batch.origins_view().position_of(row), cause});
      add_rows(batch, {std::exchange(first_good, row + 1), row}, out);
    }
    add_rows(batch, {first_good, batch.rows()}, out);
  }

 private:
  static const std::string kind;

  static bool is_text(FieldRule rule) {
    return rule.from == From::text || rule.from == From::maybe_text;
  }

  static SourceShape shape_for(SourceShape shape, const std::vector<FieldRule>& rules) {
    shape.columns = 0;
    shape.in_memory = false;
    for (const FieldRule& rule : rules) {
      shape.columns += rule.from == From::number_list ? 4 : 2;
      if (is_text(rule) || rule.from == From::path) shape.item_per_position = false;
    }
    return shape;
  }

  const std::string& path_of(const HostBatch& batch, std::uint64_t row) const {
    return files_.at(batch.origins_view().position_of(static_cast<std::uint32_t>(row)).file);
  }

  const char* fault_of(const HostBatch& batch, std::uint32_t row) const {
    const Column* column = batch.columns.data();
    for (const FieldRule& rule : rules_) {
      if (rule.from == From::path) {
        if (!is_utf8(path_of(batch, row))) return "the file's name is not UTF-8";
        continue;
      }
      const Span<std::byte> cell = column++->cell(row);
      if (is_text(rule) && !is_utf8({reinterpret_cast<const char*>(cell.data()), cell.size()}))
        return "the text is not UTF-8";
    }
    return nullptr;
  }

  void add_rows(const HostBatch& batch, ItemRange rows, BatchWriter out) const {
    if (rows.empty()) return;
    pass_positions_on(batch, rows, out.column(0).rows, out);
    const Column* from = batch.columns.data();
    Column* to = &out.column(0);
    for (const auto [source, width] : rules_) {
      if (source == From::maybe_number) {
        add_maybes(*from++, rows, width, to);
        continue;
      }
      if (source == From::maybe_text || source == From::maybe_bytes) {
        add_each(*from, rows, 1, *to++, [](Span<std::byte> cell, std::byte* valid) {
          *valid = static_cast<std::byte>(!cell.empty());
        });
      } else {
        add_ones(*to++, rows.size());
      }
      if (source == From::number_list) add_lengths(*from, rows, width, to);
      if (source != From::path) {
        to++->append(*from++, rows.begin, rows.end);
        continue;
      }
      for (std::uint64_t row = rows.begin; row < rows.end; ++row)
        to->push(path_of(batch, row).data(), path_of(batch, row).size());
      ++to;
    }
  }

  static void add_maybes(const Column& from, ItemRange rows, std::uint32_t width, Column*& to) {
    add_each(from, rows, 1, *to++,
             [&](Span<std::byte> cell, std::byte* valid) { *valid = cell[width]; });
    add_each(from, rows, width, *to++, [&](Span<std::byte> cell, std::byte* value) {
      std::memcpy(value, cell.data(), width);
    });
  }

  /// And the validity of the numbers, which is empty.
  static void add_lengths(const Column& from, ItemRange rows, std::uint32_t width, Column*& to) {
    add_each(from, rows, sizeof(std::int32_t), *to++, [&](Span<std::byte> cell, std::byte* value) {
      const auto length = static_cast<std::int32_t>(cell.size() / width);
      std::memcpy(value, &length, sizeof length);
    });
    to++->extend(rows.size(), 0);
  }

  std::vector<FieldRule> rules_;
  std::vector<std::string> files_;
};

const std::string FieldRows::kind =
    register_kind("fields", [](const SourcePtr& source, std::string_view state) {
      return as_fields(source, from_state<std::vector<FieldRule>>(state));
    });

template <class Float>
void write_float_key(Span<std::byte> cell, std::byte* to) {
  auto value = load_bytes<Float>(cell.data());
  if (value == 0) value = 0;
  if (std::isnan(value)) value = std::numeric_limits<Float>::quiet_NaN();
  std::memcpy(to, &value, sizeof value);
}

class PickedColumns final : public DerivedSource {
 public:
  PickedColumns(const SourcePtr& source, std::vector<ColumnPick> picks)
      : DerivedSource({source->shape().positions, static_cast<std::uint32_t>(picks.size()),
                       source->shape().item_per_position, source->shape().counts_bytes},
                      source, kind, to_state(picks)),
        picks_(std::move(picks)) {}

  void read(std::uint64_t begin, std::uint64_t end, BatchWriter out) const override {
    const HostBatch batch = read_inner(inner(), {begin, end}, out);
    if (batch.rows() == 0) return;
    pass_positions_on(batch, {0, batch.rows()}, out.column(0).rows, out);
    for (std::size_t i = 0; i < picks_.size(); ++i)
      add_column(batch.columns[picks_[i].column], picks_[i].change, out.column(i));
  }

 private:
  static const std::string kind;

  static void add_column(const Column& from, ColumnPick::Change change, Column& to) {
    using enum ColumnPick::Change;
    const ItemRange rows{0, from.rows};
    if (change == none) return to.append(from, 0, from.rows);
    if (change == constant) return add_ones(to, from.rows);
    if (change == nulls_apart) {
      return add_each(from, rows, 1, to, [](Span<std::byte> cell, std::byte* valid) {
        *valid = cell[0] == std::byte{0} ? std::byte{2} : cell[0];
      });
    }
    if (const std::size_t width = from.cell(0).size(); change == float_key) {
      return add_each(from, rows, width, to,
                      width == sizeof(float) ? write_float_key<float> : write_float_key<double>);
    }
    add_each(from, rows, sizeof(std::int64_t), to, [&](Span<std::byte> cell, std::byte* wide) {
      const bool is_negative = change == widen_signed && cell[cell.size() - 1] >= std::byte{0x80};
      std::memset(wide, is_negative ? 0xff : 0, sizeof(std::int64_t));
      std::memcpy(wide, cell.data(), cell.size());
    });
  }

  std::vector<ColumnPick> picks_;
};

const std::string PickedColumns::kind =
    register_kind("picked columns", [](const SourcePtr& source, std::string_view state) {
      return pick_columns(source, from_state<std::vector<ColumnPick>>(state));
    });

}  // namespace

SourcePtr as_fields(const SourcePtr& source, const std::vector<FieldRule>& rules) {
  return std::make_shared<FieldRows>(source, rules);
}

SourcePtr pick_columns(const SourcePtr& source, const std::vector<ColumnPick>& picks) {
  return std::make_shared<PickedColumns>(source, picks);
}

}  // namespace yoke::python
