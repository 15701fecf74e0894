#include "io/parquet/plan.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <functional>
#include <set>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

#include <yoke/api/error.hpp>
#include <yoke/api/tables.hpp>

#include "base/thread_team.hpp"
#include "io/csv/cells.hpp"
#include "io/csv/names.hpp"
#include "io/csv/numbers.hpp"
#include "io/csv/sample.hpp"
#include "io/folder_filter.hpp"
#include "io/parquet/partitions.hpp"

namespace yoke {
namespace detail::parquet {
namespace {

/// A damaged footer may claim any number of rows. Each run takes memory on every rank.
constexpr std::uint64_t most_rows_in_group = std::uint64_t{1} << 36;

/// A file's own columns, and then those of its folders.
struct FileColumns {
  std::vector<ColumnFacts> all;
  std::vector<std::string> names{};
  /// By column, from the first that is a folder's.
  std::vector<Partition> partitions{};

  FileColumns(const File& file, const std::string& path) : all(file.columns()) {
    for (const ColumnFacts& column : all) names.push_back(column.name);
    for (Partition& partition : partitions_of(path)) {
      if (std::ranges::count(names, partition.key) > 0) continue;
      const Holds holds = !partition.value                           ? Holds::only_nulls
                          : csv::looks_like_number(*partition.value) ? Holds::numbers
                                                                     : Holds::text;
      all.push_back({partition.key, "the name of a folder", holds, ""});
      names.push_back(partition.key);
      partitions.push_back(std::move(partition));
    }
  }

  [[noreturn]] void refuse(const std::string& path, const std::string& cause) const {
    std::vector<std::string> types;
    types.reserve(all.size());
    for (const ColumnFacts& column : all) types.push_back(column.type);
    throw InputError(
        fmt::format("'{}': {}; the columns are {}", path, cause, csv::list_names(names, types)));
  }
};

bool suits(Holds holds, TableField::Kind kind) {
  switch (holds) {
    case Holds::numbers:
    case Holds::only_nulls:
      return true;
    case Holds::text:
      return kind == TableField::Kind::text || kind == TableField::Kind::text_list;
    case Holds::lists_of_numbers:
      return kind == TableField::Kind::number_list;
    default:
      return false;
  }
}

/// What one file gives for all the wanted names.
struct Choice {
  std::vector<Pick> picks;
  /// By pick.
  std::vector<ColumnFacts> columns;
  std::vector<GroupFacts> groups;
};

bool has_rows(const File& file) {
  return std::ranges::any_of(file.groups(), [](const GroupFacts& group) { return group.rows > 0; });
}

Choice choose(const FileEntry& entry, const File& file, const std::vector<TableField>& wanted) {
  const FileColumns columns(file, entry.name);
  const std::size_t own_columns = file.columns().size();
  const csv::NameIndex index(columns.names);
  Choice choice{{}, {}, file.groups()};
  for (const TableField& field : wanted) {
    const bool is_real = field.number == NumberType::float32 || field.number == NumberType::float64;
    const Pick::As as = field.is_text() ? Pick::As::text
                        : is_real       ? Pick::As::reals
                                        : Pick::As::integers;
    for (const std::string& name : field.names) {
      const std::vector<std::uint32_t> found = index.find(name);
      if (found.size() != 1) {
        columns.refuse(entry.name,
                       fmt::format("there is {} column {}", found.empty() ? "no" : "more than one",
                                   csv::shown(name)));
      }
      const ColumnFacts& column = columns.all[found.front()];
      if (!suits(column.holds, field.kind)) {
        columns.refuse(entry.name,
                       fmt::format("the column {} cannot be read as {}", csv::shown(name),
                                   field.is_text() ? "text" : "a number"));
      }
      choice.columns.push_back(column);
      if (found.front() < own_columns) {
        choice.picks.push_back({found.front(), "", as});
      } else {
        choice.picks.push_back(
            {std::nullopt, columns.partitions[found.front() - own_columns].value.value_or(""), as});
      }
    }
  }
  return choice;
}

/// A column's number means the column that has that number in the first file.
void name_as_in(const Choice& first, std::vector<TableField>& wanted) {
  auto column = first.columns.begin();
  for (TableField& field : wanted) {
    for (std::string& name : field.names) {
      if (csv::is_column_number(name)) name = column->name;
      ++column;
    }
  }
}

/// The same number would mean different times in files with different units.
void require_equal_units(const Choice& first, const std::string& first_name, const Choice& later,
                         const std::string& later_name) {
  for (std::size_t i = 0; i < later.columns.size(); ++i) {
    const ColumnFacts& a = first.columns[i];
    const ColumnFacts& b = later.columns[i];
    if (a.unit == b.unit || a.holds == Holds::only_nulls || b.holds == Holds::only_nulls) continue;
    throw InputError(fmt::format("the column {} is {} in '{}', but {} in '{}'; give it one type",
                                 csv::shown(a.name), a.type, first_name, b.type, later_name));
  }
}

void for_each_in_parallel(std::size_t count, const std::function<void(std::size_t)>& visit) {
  ThreadTeam().run(static_cast<std::int64_t>(count), [&](std::int64_t begin, std::int64_t end) {
    for (; begin < end; ++begin) visit(static_cast<std::size_t>(begin));
  });
}

}  // namespace

// Cores decode different groups at once only if each is one run. A lone
// group has nothing to lose by short runs, on which the devices start sooner.
void add_runs(const std::vector<GroupFacts>& groups, std::size_t columns, std::uint32_t file,
              Plan& plan) {
  const bool is_lone_group = plan.entries.size() == 1 && groups.size() == 1;
  const double most_run_bytes = is_lone_group ? 4 << 20 : 64 << 20;
  constexpr double least_cell_bytes = 8;
  const auto picks = static_cast<double>(std::max<std::size_t>(columns, 1));
  std::uint64_t first_in_file = 0;
  for (std::uint32_t group = 0; group < groups.size(); ++group) {
    const auto [rows, bytes] = groups[group];
    if (rows > most_rows_in_group)
      cannot_read(plan.entries[file].name, "it claims a row group of over 2^36 rows");
    if (rows == 0) continue;
    // The picked columns may be the ones that hold nearly all the bytes.
    const double row_bytes =
        picks * least_cell_bytes + static_cast<double>(bytes) / static_cast<double>(rows);
    const std::uint64_t run_rows =
        clamp_items(most_run_bytes / row_bytes, rows / (1 << 16) + 1, rows);
    const std::uint64_t runs = (rows - 1) / run_rows + 1;
    for (std::uint64_t run = 0; run < runs; ++run) {
      const std::uint64_t first = rows * run / runs;
      plan.runs.push_back(
          {file, group, first, first_in_file + first, rows * (run + 1) / runs - first});
    }
    first_in_file += rows;
  }
}

std::vector<FileEntry> list_parquet(const Paths& paths) {
  std::vector<FileEntry> entries = list_files(paths, Content::marked_bytes);
  if (paths.list().empty()) throw InputError("no Parquet file was given");
  if (entries.empty()) cannot_read(paths.list().front(), "it holds no Parquet file");
  // Whoever names the files one by one may have asked the table which are live.
  const std::set<std::string> named(paths.list().begin(), paths.list().end());
  std::set<std::filesystem::path> folders;
  for (const FileEntry& entry : entries) {
    if (!named.contains(entry.name)) folders.insert(top_of_partitions(entry.name));
  }
  for (const std::filesystem::path& folder : folders) refuse_logged_table(folder);
  return entries;
}

std::shared_ptr<const OpenFile> open_bytes(const FileEntry& entry) {
  auto opened = std::make_shared<const OpenFile>(entry);
  std::array<char, 4> first{};
  std::array<char, 4> last{};
  if (entry.bytes >= first.size()) {
    opened->read(0, first.data(), first.size());
    opened->read(entry.bytes - last.size(), last.data(), last.size());
  }
  if (last == std::array{'P', 'A', 'R', 'E'}) cannot_read(entry.name, "it is encrypted Parquet");
  if (first != std::array{'P', 'A', 'R', '1'}) cannot_read(entry.name, "it is no Parquet file");
  if (last != first) cannot_read(entry.name, "it is truncated: it ends before its Parquet footer");
  return opened;
}

std::unique_ptr<File> open_file(const FileEntry& entry) {
  const std::shared_ptr<const OpenFile> opened = open_bytes(entry);
  const Library& loaded = library();
  std::unique_ptr<File> file;
  try {
    file = loaded.open([opened](std::uint64_t offset, void* to,
                                std::size_t bytes) { opened->read(offset, to, bytes); },
                       entry.bytes);
  } catch (const std::runtime_error& error) {
    cannot_read(entry.name, error.what());
  }
  if (file->columns().size() > csv::most_columns)
    cannot_read(entry.name, fmt::format("it has more than {} columns", csv::most_columns));
  return file;
}

Plan plan_reading(const Paths& paths, std::vector<TableField> wanted) {
  Plan plan{std::move(wanted), list_parquet(paths)};
  adopt(plan.entries);
  // A file with no rows may have any columns, as pandas writes it. It counts only if all are so.
  std::size_t first = 0;
  std::unique_ptr<File> first_file = open_file(plan.entries.front());
  while (!has_rows(*first_file) && first + 1 < plan.entries.size())
    first_file = open_file(plan.entries[++first]);
  std::vector<Choice> choices(plan.entries.size());
  choices[first] = choose(plan.entries[first], *first_file, plan.wanted);
  name_as_in(choices[first], plan.wanted);
  for_each_in_parallel(choices.size() - first - 1, [&](std::size_t later) {
    const std::size_t i = first + 1 + later;
    const std::unique_ptr<File> file = open_file(plan.entries[i]);
    if (has_rows(*file)) choices[i] = choose(plan.entries[i], *file, plan.wanted);
  });
  for (std::uint32_t file = 0; file < choices.size(); ++file) {
    require_equal_units(choices[first], plan.entries[first].name, choices[file],
                        plan.entries[file].name);
    add_runs(choices[file].groups, choices[file].picks.size(), file, plan);
    plan.picks.push_back(choices[file].picks);
  }
  return plan;
}

}  // namespace detail::parquet

std::vector<std::string> parquet_columns(const Paths& paths) {
  const std::vector<detail::FileEntry> entries = detail::parquet::list_parquet(paths);
  std::vector<std::vector<std::string>> by_file(entries.size());
  detail::parquet::for_each_in_parallel(entries.size(), [&](std::size_t i) {
    by_file[i] =
        detail::parquet::FileColumns(*detail::parquet::open_file(entries[i]), entries[i].name)
            .names;
  });
  std::vector<std::string> names;
  for (const std::vector<std::string>& more : by_file) detail::csv::add_new_names(more, names);
  return names;
}

}  // namespace yoke
