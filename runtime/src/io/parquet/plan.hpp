#pragma once

// What the driver learns from the footers of Parquet files, and sends to every rank.

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <yoke/api/table_columns.hpp>

#include "io/files.hpp"
#include "io/parquet/library.hpp"

namespace yoke::detail::parquet {

/// A row group, or a part of one that is too large to keep decoded.
struct RowRun {
  std::uint32_t file = 0;
  std::uint32_t group = 0;
  std::uint64_t first_in_group = 0;
  std::uint64_t first_in_file = 0;
  std::uint64_t rows = 0;
};

struct Plan {
  std::vector<TableField> wanted;
  std::vector<FileEntry> entries;
  /// By file: one for each name of each field.
  std::vector<std::vector<Pick>> picks{};
  /// In order.
  std::vector<RowRun> runs{};

  void fields(auto& archive) { archive(wanted, entries, picks, runs); }
};

// These throw InputError.

std::vector<FileEntry> list_parquet(const Paths& paths);
/// Checks that it starts and ends as Parquet does. `entry` must outlive the file.
std::shared_ptr<const OpenFile> open_bytes(const FileEntry& entry);
std::unique_ptr<File> open_file(const FileEntry& entry);
/// Cuts the groups of the next file into runs, for a reader of so many `columns`.
void add_runs(const std::vector<GroupFacts>& groups, std::size_t columns, std::uint32_t file,
              Plan& plan);
Plan plan_reading(const Paths& paths, std::vector<TableField> wanted);

}  // namespace yoke::detail::parquet
