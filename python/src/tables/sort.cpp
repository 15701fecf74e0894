#include <algorithm>
#include <array>

#include <yoke/api/error.hpp>
#include <yoke/detail/job/sort_keys.hpp>

#include "tables/operators.hpp"
#include "tooling/basics.hpp"
#include "tooling/tables.hpp"

namespace yoke::python {

/// The job's bytes.
struct Sort {
  std::uint32_t key_count = 0;
  std::array<SortKey, most_named_columns> keys{};
};

namespace {

using namespace detail;

constexpr std::string_view sort_prefix = "table sort ";

/// Returns how many bytes it wrote, which is at most twice the cell's and one.
std::size_t write_sort_value(ValueKind kind, Span<std::byte> cell, std::byte* to) {
  if (kind == ValueKind::bytes) return SortKeyWriter::write(cell, to);
  if (kind == ValueKind::floating) {
    return cell.size() == sizeof(float) ? SortKeyWriter::write(load_bytes<float>(cell.data()), to)
                                        : SortKeyWriter::write(load_bytes<double>(cell.data()), to);
  }
  // Of any width, up to a decimal's.
  std::ranges::reverse_copy(cell, to);
  if (kind == ValueKind::signed_integer) to[0] ^= std::byte{0x80};
  return cell.size();
}

void write_table_keys(const void* job, const RowsView& items, Column& keys) {
  const auto sort = load_bytes<Sort>(job);
  Buffer bytes;
  for (std::uint64_t row = 0; row < items.rows; ++row) {
    bytes.clear();
    for (const SortKey& key : std::span(sort.keys).first(sort.key_count)) {
      const bool is_null = read_item<std::uint8_t>(items.columns + key.column, row) == 0;
      *bytes.extend(1) = static_cast<std::byte>(is_null);
      if (is_null) continue;
      const auto cell = read_item<Span<std::byte>>(items.columns + key.column + 1, row);
      const std::size_t begin = bytes.size();
      bytes.resize(begin + write_sort_value(key.kind, cell, bytes.extend(2 * cell.size() + 1)));
      for (std::size_t at = begin; key.is_descending && at < bytes.size(); ++at)
        bytes.data()[at] = ~bytes.data()[at];
    }
    keys.push(bytes.data(), bytes.size());
  }
}

const bool sorts_registered =
    register_job_family(std::string(sort_prefix), [](const std::string& key) {
      JobType type;
      type.job = type.call = &typeid(Sort);
      type.form = JobForm::transform;
      type.output.resize(std::stoul(key.substr(sort_prefix.size())));
      type.write_sort_keys = write_table_keys;
      return type;
    });

}  // namespace

TableJob sort_job(std::uint32_t columns, const std::vector<SortKey>& keys) {
  if (keys.size() > most_named_columns) throw InputError("a sort has at most 32 keys");
  Sort sort{static_cast<std::uint32_t>(keys.size())};
  std::ranges::copy(keys, sort.keys.begin());
  return {std::string(sort_prefix) + std::to_string(columns), to_state(sort)};
}

}  // namespace yoke::python
