#include "options.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>
#include <locale>
#include <set>

#include <CLI/CLI.hpp>

#include <yoke/api/error.hpp>

#include "command_line.hpp"
#include "csv_flags.hpp"

namespace {

void add_fraction(CLI::App& app, const std::string& name, double& fraction,
                  const std::string& help) {
  const auto read = [&fraction, name](const std::string& text) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), fraction);
    if (error == std::errc{} && *end == '\0' && fraction >= 0 && fraction <= 1) return;
    throw CLI::ValidationError(name + " must be a number from 0 to 1, not '" + text + "'");
  };
  app.add_option_function<std::string>(name, read, help)->type_name("X");
}

void add_exact(CLI::App& app, bool& exact) {
  app.add_flag("--exact", exact, "Round each sum only once, so that every run prints the same");
}

void add_table_flags(CLI::App& app, TableOptions& options) {
  add_output(app, options.output);
  add_csv_flags(app, options.csv);
}

CLI::Option* add_column(CLI::App& app, const std::string& name, auto& column,
                        const std::string& help) {
  const auto set = [&column](const std::string& text) { column = text; };
  return app.add_option_function<std::string>(name, set, help)->type_name("COLUMN");
}

/// In either case, and compressed or not.
bool has_extension(std::string file, const std::string& extension) {
  for (char& letter : file) letter = std::tolower(letter, std::locale::classic());
  return std::ranges::any_of(
      std::array{"", ".gz", ".zst", ".bz2", ".xz", ".lz4"},
      [&](const char* codec) { return file.ends_with("." + extension + codec); });
}

/// Adds the flags that all users of points share, and parses. False if it printed help.
bool parse_points(CLI::App& app, const Args& args, PointsOptions& options) {
  app.add_option("FILE", options.file, "A .npy file or a table, with a point in each row")
      ->required();
  add_count(app, "--iterations", options.iterations, 0U, "The number of passes")->required();
  add_list_flag(app, "--columns", options.columns,
                "The columns of a table; all by default, for a folder or a name such as a.csv");
  add_output(app, options.output);
  add_csv_flags(app, options.csv);
  if (!parse(app, args)) return false;
  if (!options.columns.empty() && has_extension(options.file, "npy")) {
    throw yoke::InputError("--columns is for tables, and '" + options.file + "' is none");
  }
  std::error_code no_folder;
  options.is_table =
      !options.columns.empty() || std::filesystem::is_directory(options.file, no_folder) ||
      std::ranges::any_of(
          std::array{"csv", "tsv", "txt", "parquet", "jsonl", "ndjson", "json"},
          [&](const char* extension) { return has_extension(options.file, extension); });
  return true;
}

/// Reads a list such as 2-8,16, into rising order.
std::vector<std::uint32_t> read_ks(const std::string& text) {
  constexpr std::uint32_t most_values = 10'000;
  const auto refusal = [&] {
    return CLI::ValidationError("--k must be at most " + std::to_string(most_values) +
                                " numbers from 1 up, as in 2-8,16, not '" + text + "'");
  };
  std::set<std::uint32_t> ks;
  const char* const end = text.data() + text.size();
  for (const char* at = text.data();; ++at) {
    const auto read = [&] {
      std::uint32_t k = 0;
      at = std::from_chars(at, end, k).ptr;
      if (k == 0) throw refusal();
      return k;
    };
    const std::uint32_t first = read();
    std::uint32_t last = first;
    if (*at == '-') {
      ++at;
      last = read();
    }
    if (last < first || last - first + ks.size() >= most_values) throw refusal();
    for (std::uint32_t step = 0; step <= last - first; ++step) ks.insert(first + step);
    if (at == end) return {ks.begin(), ks.end()};
    if (*at != ',') throw refusal();
  }
}

}  // namespace

std::optional<KmeansOptions> parse_kmeans_options(const Args& args) {
  KmeansOptions options;
  CLI::App app("Runs Lloyd's k-means from the first K rows, and prints the centres.", "kmeans");
  add_count(app, "--k", options.k, 1U, "The number of clusters")->required();
  add_exact(app, options.exact);
  return parse_points(app, args, options) ? std::optional(options) : std::nullopt;
}

std::optional<SweepOptions> parse_sweep_options(const Args& args) {
  SweepOptions options;
  CLI::App app("Runs k-means for many values of K at once, and prints each inertia.", "sweep");
  const auto set = [&](const std::string& text) { options.ks = read_ks(text); };
  app.add_option_function<std::string>("--k", set, "The numbers of clusters, as in 2-8,16")
      ->type_name("LIST")
      ->required();
  return parse_points(app, args, options) ? std::optional(options) : std::nullopt;
}

std::optional<MontecarloOptions> parse_montecarlo_options(const Args& args) {
  MontecarloOptions options;
  CLI::App app("Estimates pi from random points in a square.", "montecarlo");
  add_count(app, "--samples", options.samples, std::uint64_t{1}, "The number of points")
      ->required();
  add_count(app, "--seed", options.seed, std::uint64_t{0}, "Chooses the points; 0 by default");
  add_output(app, options.output);
  return parse(app, args) ? std::optional(options) : std::nullopt;
}

std::optional<HistogramOptions> parse_histogram_options(const Args& args) {
  HistogramOptions options;
  CLI::App app("Counts how often each of the 256 byte values occurs.", "histogram");
  app.add_option("PATH", options.paths, "Files and folders")->required();
  add_output(app, options.output);
  return parse(app, args) ? std::optional(options) : std::nullopt;
}

std::optional<KnnOptions> parse_knn_options(const Args& args) {
  KnnOptions options;
  CLI::App app("Prints the row numbers of the K nearest points to each query.", "knn");
  app.add_option("POINTS", options.points, "A .npy file with a point in each row")->required();
  app.add_option("QUERIES", options.queries, "A .npy file with a query in each row")->required();
  add_count(app, "--k", options.k, 1U, "The number of neighbours, at most that of the points")
      ->required();
  add_output(app, options.output);
  return parse(app, args) ? std::optional(options) : std::nullopt;
}

std::optional<KmersOptions> parse_kmers_options(const Args& args) {
  KmersOptions options;
  CLI::App app("Counts the k-mers of FASTQ reads, and prints them in order.", "kmers");
  app.add_option("FASTQ", options.paths, "Files and folders, with four lines to a read")
      ->required();
  add_count(app, "--k", options.k, 1U, "The bases in a k-mer, at most 32", 32U)->required();
  app.add_flag("--canonical", options.canonical,
               "Count a k-mer and its reverse complement as the lesser of the two");
  add_output(app, options.output);
  return parse(app, args) ? std::optional(options) : std::nullopt;
}

std::optional<GroupbyOptions> parse_groupby_options(const Args& args) {
  GroupbyOptions options;
  CLI::App app("Prints the count, sum, least and greatest of the values of each key.", "groupby");
  app.add_option("FILE", options.paths, "Files and folders of CSV, Parquet or JSON Lines")
      ->required();
  add_column(app, "--key", options.key, "What to group by, as text")->required();
  add_column(app, "--value", options.value, "The numbers; rows where it is empty are left out")
      ->required();
  add_exact(app, options.exact);
  add_table_flags(app, options);
  return parse(app, args) ? std::optional(options) : std::nullopt;
}

std::optional<JoinOptions> parse_join_options(const Args& args) {
  JoinOptions options;
  std::optional<std::string> right_key;
  CLI::App app("Prints each pair of rows whose keys are the same text, and not empty.", "join");
  app.add_option("LEFT", options.left, "A file or a folder of CSV, Parquet or JSON Lines")
      ->required();
  app.add_option("RIGHT", options.right, "Another")->required();
  add_column(app, "--on", options.left_key, "The key")->required();
  add_column(app, "--right-on", right_key, "The key in RIGHT, if it has another name there");
  app.add_flag("--left", options.keeps_unmatched, "Also print the rows of LEFT that match none");
  add_table_flags(app, options);
  if (!parse(app, args)) return std::nullopt;
  options.right_key = right_key.value_or(options.left_key);
  return options;
}

std::optional<PagerankOptions> parse_pagerank_options(const Args& args) {
  PagerankOptions options;
  CLI::App app("Prints the PageRank of each node of a directed graph, the highest first.",
               "pagerank");
  app.add_option("EDGES", options.paths,
                 "Files and folders of CSV, Parquet or JSON Lines, with an edge in each row")
      ->required();
  add_column(app, "--source", options.source, "Where an edge starts; the first by default");
  add_column(app, "--target", options.target, "Where it ends; the second by default");
  add_column(app, "--weight", options.weight, "Its weight, 0 or more; 1 by default");
  add_fraction(app, "--damping", options.damping,
               "The chance of following an edge; 0.85 by default");
  add_fraction(app, "--tolerance", options.tolerance,
               "Stop once a pass changes all ranks together by no more; 1e-10 by default");
  add_count(app, "--iterations", options.iterations, 0U, "The most passes; 1000 by default");
  add_count(app, "--top", options.top, std::uint64_t{0}, "Print only so many nodes");
  add_table_flags(app, options);
  return parse(app, args) ? std::optional(options) : std::nullopt;
}
