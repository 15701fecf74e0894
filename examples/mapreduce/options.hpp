#pragma once

// The examples' command lines. Each parser throws yoke::InputError, and returns nothing after it
// has printed --help.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <yoke/api/csv.hpp>
#include <yoke/api/reducers.hpp>

using Args = std::vector<std::string>;

struct PointsOptions {
  std::string file;
  bool is_table = false;
  /// Of a table; none stands for all.
  std::vector<std::string> columns;
  yoke::CsvOptions csv;
  std::uint32_t iterations = 0;
  std::string output = "-";
};

struct KmeansOptions : PointsOptions {
  std::uint32_t k = 0;
  bool exact = false;
};
std::optional<KmeansOptions> parse_kmeans_options(const Args& args);

struct SweepOptions : PointsOptions {
  /// In rising order, and not empty.
  std::vector<std::uint32_t> ks;
};
std::optional<SweepOptions> parse_sweep_options(const Args& args);

struct MontecarloOptions {
  std::uint64_t samples = 0;
  std::uint64_t seed = 0;
  std::string output = "-";
};
std::optional<MontecarloOptions> parse_montecarlo_options(const Args& args);

struct HistogramOptions {
  std::vector<std::string> paths;
  std::string output = "-";
};
std::optional<HistogramOptions> parse_histogram_options(const Args& args);

struct KnnOptions {
  std::string points;
  std::string queries;
  std::uint32_t k = 0;
  std::string output = "-";
};
std::optional<KnnOptions> parse_knn_options(const Args& args);

struct KmersOptions {
  std::vector<std::string> paths;
  /// From 1 to 32.
  std::uint32_t k = 0;
  bool canonical = false;
  std::string output = "-";
};
std::optional<KmersOptions> parse_kmers_options(const Args& args);

/// What the examples that turn tables into a table have in common.
struct TableOptions {
  yoke::CsvOptions csv;
  std::string output = "-";
};

struct GroupbyOptions : TableOptions {
  std::vector<std::string> paths;
  std::string key;
  std::string value;
  bool exact = false;
};
std::optional<GroupbyOptions> parse_groupby_options(const Args& args);

struct JoinOptions : TableOptions {
  std::string left;
  std::string right;
  std::string left_key;
  std::string right_key;
  bool keeps_unmatched = false;
};
std::optional<JoinOptions> parse_join_options(const Args& args);

struct PagerankOptions : TableOptions {
  std::vector<std::string> paths;
  std::string source = "#1";
  std::string target = "#2";
  std::optional<std::string> weight;
  double damping = 0.85;
  double tolerance = 1e-10;
  std::uint32_t iterations = 1000;
  std::uint64_t top = yoke::highest<std::uint64_t>;
};
std::optional<PagerankOptions> parse_pagerank_options(const Args& args);
