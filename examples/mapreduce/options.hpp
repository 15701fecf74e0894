#pragma once

// The examples' command lines. Each parser throws yoke::InputError, and returns nothing after it
// has printed --help.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <yoke/api/csv.hpp>

using Args = std::vector<std::string>;

struct KmeansOptions {
  std::string file;
  bool is_csv = false;
  /// Of a CSV file; none stands for all.
  std::vector<std::string> columns;
  yoke::CsvOptions csv;
  std::uint32_t k = 0;
  std::uint32_t iterations = 0;
};
std::optional<KmeansOptions> parse_kmeans_options(const Args& args);

struct MontecarloOptions {
  std::uint64_t samples = 0;
  std::uint64_t seed = 0;
};
std::optional<MontecarloOptions> parse_montecarlo_options(const Args& args);

struct HistogramOptions {
  std::vector<std::string> paths;
};
std::optional<HistogramOptions> parse_histogram_options(const Args& args);

struct KnnOptions {
  std::string points;
  std::string queries;
  std::uint32_t k = 0;
};
std::optional<KnnOptions> parse_knn_options(const Args& args);
