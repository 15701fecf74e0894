#pragma once

// The flags that settle what a CSV file leaves unclear, for every example that reads one.

#include <string>
#include <vector>

#include <yoke/api/csv.hpp>

namespace CLI {
class App;
}

/// Adds a flag for each member of `options`, which must outlive the parsing.
void add_csv_flags(CLI::App& app, yoke::CsvOptions& options);

/// Adds a flag whose value is a list with commas between. It may be repeated.
void add_list_flag(CLI::App& app, const std::string& flag, std::vector<std::string>& list,
                   const std::string& help);
