#include "options.hpp"

#include <charconv>
#include <iostream>
#include <limits>
#include <locale>

#include <CLI/CLI.hpp>

#include <yoke/api/error.hpp>

#include "csv_flags.hpp"

namespace {

/// False if it printed help.
bool parse(CLI::App& app, const Args& args) {
  app.footer("yoke's own options: --yoke-config FILE, --yoke-set KEY=VALUE, --yoke-report FILE");
  try {
    Args reversed(args.rbegin(), args.rend());
    app.parse(reversed);
    return true;
  } catch (const CLI::CallForHelp&) {
    std::cout << app.help();
    return false;
  } catch (const CLI::ParseError& error) {
    throw yoke::InputError(std::string(error.what()) + "; see " + app.get_name() + " --help");
  }
}

/// Decimal only. CLI11's own conversion reads 010 as eight, and wraps -1 around.
template <class Count>
CLI::Option* add_count(CLI::App& app, const std::string& name, Count& count, Count least,
                       const std::string& help) {
  const auto read = [&count, least, name](const std::string& text) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
    if (error == std::errc{} && *end == '\0' && count >= least) return;
    throw CLI::ValidationError(name + " must be a whole number from " + std::to_string(least) +
                               " to " + std::to_string(std::numeric_limits<Count>::max()) +
                               ", not '" + text + "'");
  };
  return app.add_option_function<std::string>(name, read, help)->type_name("N");
}

/// In either case, and compressed or not.
bool has_extension(std::string file, const std::string& extension) {
  for (char& letter : file) letter = std::tolower(letter, std::locale::classic());
  return file.ends_with("." + extension) || file.ends_with("." + extension + ".gz");
}

}  // namespace

std::optional<KmeansOptions> parse_kmeans_options(const Args& args) {
  KmeansOptions options;
  CLI::App app("Runs Lloyd's k-means from the first K rows, and prints the centres.", "kmeans");
  app.add_option("FILE", options.file, "A .npy or CSV file with a point in each row")->required();
  add_count(app, "--k", options.k, 1U, "The number of clusters")->required();
  add_count(app, "--iterations", options.iterations, 0U, "The number of passes")->required();
  add_list_flag(app, "--columns", options.columns,
                "The columns of a CSV file; all by default, if it is named .csv, .tsv or .txt");
  add_csv_flags(app, options.csv);
  if (!parse(app, args)) return std::nullopt;
  if (!options.columns.empty() && has_extension(options.file, "npy")) {
    throw yoke::InputError("--columns is for CSV files, and '" + options.file + "' is none");
  }
  options.is_csv = !options.columns.empty() || has_extension(options.file, "csv") ||
                   has_extension(options.file, "tsv") || has_extension(options.file, "txt");
  return options;
}

std::optional<MontecarloOptions> parse_montecarlo_options(const Args& args) {
  MontecarloOptions options;
  CLI::App app("Estimates pi from random points in a square.", "montecarlo");
  add_count(app, "--samples", options.samples, std::uint64_t{1}, "The number of points")
      ->required();
  add_count(app, "--seed", options.seed, std::uint64_t{0}, "Chooses the points; 0 by default");
  return parse(app, args) ? std::optional(options) : std::nullopt;
}

std::optional<HistogramOptions> parse_histogram_options(const Args& args) {
  HistogramOptions options;
  CLI::App app("Counts how often each of the 256 byte values occurs.", "histogram");
  app.add_option("PATH", options.paths, "Files and folders")->required();
  return parse(app, args) ? std::optional(options) : std::nullopt;
}

std::optional<KnnOptions> parse_knn_options(const Args& args) {
  KnnOptions options;
  CLI::App app("Prints the row numbers of the K nearest points to each query.", "knn");
  app.add_option("POINTS", options.points, "A .npy file with a point in each row")->required();
  app.add_option("QUERIES", options.queries, "A .npy file with a query in each row")->required();
  add_count(app, "--k", options.k, 1U, "The number of neighbours, at most that of the points")
      ->required();
  return parse(app, args) ? std::optional(options) : std::nullopt;
}
