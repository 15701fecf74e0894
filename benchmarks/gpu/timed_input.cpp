// timed_input: writes the input of a timed job, and prints "job<TAB>answer" for the jobs that read
// it. The input is copies of a piece from make_input. So it is as quick to make as to write, and
// plain loops over the piece give the right answers for the whole. It holds no yoke code.

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <future>
#include <iostream>
#include <limits>
#include <map>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <unordered_map>
#include <vector>

#include "pipeline_answers.hpp"
#include "timed_runs.hpp"

namespace timed {
namespace {

constexpr const char* usage =
    "usage: timed_input, and then samples, words PIECE COPIES FILE, table PIECE COPIES FILE, "
    "points PIECE COPIES FILE K PASSES, sort FILE, join ROWS or pagerank NODES PASSES";

std::uint64_t number_in(std::string_view text) {
  if (const auto number = parse_count<std::uint64_t>(text)) return *number;
  throw std::invalid_argument("'" + std::string(text) + "' is not a whole number; " + usage);
}

/// Removes the text up to the first of `ends`, and that byte. Returns the text.
std::string_view take_until(std::string_view& rest, std::string_view ends) {
  const std::string_view taken = rest.substr(0, rest.find_first_of(ends));
  rest.remove_prefix(std::min(taken.size() + 1, rest.size()));
  return taken;
}

std::string read_file(const std::string& path) {
  std::string bytes(std::filesystem::file_size(path), '\0');
  if (std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes))) return bytes;
  throw std::system_error(errno, std::generic_category(), "cannot read '" + path + "'");
}

struct Output {
  std::uint64_t copies;
  std::string path;

  /// Writes in the background, so `header` and `body` must outlive the future.
  std::future<void> start(std::string_view header, std::string_view body) const {
    return std::async(std::launch::async, [this, header, body] {
      std::ofstream file(path, std::ios::binary);
      file << header;
      for (std::uint64_t i = 0; i < copies && file; ++i) file << body;
      if (file) file.close();
      if (file) return;
      throw std::system_error(errno, std::generic_category(), "cannot write '" + path + "'");
    });
  }
};

void repeat_words(std::string_view piece, const Output& output) {
  if (piece.size() % sizeof(std::uint64_t) != 0 ||
      !(piece.ends_with(' ') || piece.ends_with('\n'))) {
    throw std::invalid_argument("the piece must have a multiple of 8 bytes, and end between words");
  }
  auto written = output.start("", piece);
  std::uint64_t sum = 0;
  std::uint64_t chained_sum = 0;
  for (std::size_t at = 0; at < piece.size(); at += sizeof sum) {
    std::uint64_t number = 0;
    std::memcpy(&number, &piece[at], sizeof number);
    sum += number;
    chained_sum += chained(number);
  }
  std::unordered_map<std::string, std::uint64_t> counts;
  for (std::string_view rest = piece; !rest.empty();) {
    const std::string_view word = take_until(rest, " \n");
    if (!word.empty()) ++counts[std::string(word)];
  }
  WordDigest digest;
  for (const auto& [word, count] : counts) digest.add(word, count * output.copies);
  written.get();
  std::cout << "sum\t" << sum * output.copies << "\nchain\t" << chained_sum * output.copies
            << "\nwordcount\t" << digest.text() << '\n';
}

/// Groups the prices by customer. They are added in whole cents, and so with no rounding.
void repeat_table(std::string_view piece, const Output& output) {
  struct Group {
    std::uint64_t count = 0;
    std::uint64_t sum = 0;
    std::uint64_t least = std::numeric_limits<std::uint64_t>::max();
    std::uint64_t most = 0;
  };
  constexpr std::string_view header = "id,customer,product,quantity,price\n";
  if (!piece.starts_with(header)) throw std::invalid_argument("the piece is no table of sales");
  piece.remove_prefix(header.size());
  auto written = output.start(header, piece);
  std::unordered_map<std::string_view, Group> groups;
  for (std::string_view rest = piece; !rest.empty();) {
    take_until(rest, ",");
    Group& group = groups[take_until(rest, ",")];
    take_until(rest, ",");
    take_until(rest, ",");
    std::uint64_t cents = 100 * number_in(take_until(rest, "."));
    cents += number_in(take_until(rest, "\n"));
    group = {group.count + output.copies, group.sum + cents * output.copies,
             std::min(group.least, cents), std::max(group.most, cents)};
  }
  written.get();
  const auto price = [](std::uint64_t cents) { return static_cast<double>(cents) / 100; };
  std::cout << "groupby\t";
  for (const auto& [key, group] : std::map<std::string_view, Group>(groups.begin(), groups.end())) {
    const std::array numbers{static_cast<double>(group.count), price(group.sum), price(group.least),
                             price(group.most)};
    std::cout << ' ' << key << list_numbers(numbers);
  }
  std::cout << '\n';
}

/// For each centre, the sums of the coordinates of the points nearest to it, and their count.
std::vector<double> sums_by_centre(std::span<const float> points, std::size_t columns,
                                   const std::vector<double>& centres) {
  const std::size_t k = centres.size() / columns;
  std::vector<double> by_column(centres.size());
  for (std::size_t i = 0; i < centres.size(); ++i) {
    by_column[i % columns * k + i / columns] = centres[i];
  }
  std::vector<double> sums(k * (columns + 1));
  std::vector<double> distances(k);
  for (std::size_t at = 0; at < points.size(); at += columns) {
    std::ranges::fill(distances, 0);
    for (std::size_t column = 0; column < columns; ++column) {
      const double coordinate = points[at + column];
      for (std::size_t centre = 0; centre < k; ++centre) {
        const double difference = coordinate - by_column[column * k + centre];
        distances[centre] += difference * difference;
      }
    }
    const auto nearest =
        static_cast<std::size_t>(std::ranges::min_element(distances) - distances.begin());
    double* sum = &sums[nearest * (columns + 1)];
    for (std::size_t column = 0; column < columns; ++column) sum[column] += points[at + column];
    sum[columns] += 1;
  }
  return sums;
}

/// Lloyd's algorithm in double precision, from the first `k` points, on all cores.
std::vector<double> lloyd(std::span<const float> points, std::size_t columns, std::size_t k,
                          std::uint64_t passes) {
  const std::span first = points.first(k * columns);
  std::vector<double> centres(first.begin(), first.end());
  const std::size_t share = (points.size() / columns / usable_cores() + 1) * columns;
  for (std::uint64_t pass = 0; pass < passes; ++pass) {
    std::vector<std::future<std::vector<double>>> parts;
    for (std::size_t at = 0; at < points.size(); at += share) {
      parts.push_back(std::async(std::launch::async, sums_by_centre,
                                 points.subspan(at, std::min(share, points.size() - at)), columns,
                                 centres));
    }
    std::vector<double> sums(k * (columns + 1));
    for (auto& part : parts) {
      std::ranges::transform(sums, part.get(), sums.begin(), std::plus{});
    }
    for (std::size_t i = 0; i < centres.size(); ++i) {
      const double* sum = &sums[i / columns * (columns + 1)];
      if (sum[columns] > 0) centres[i] = sum[i % columns] / sum[columns];
    }
  }
  return centres;
}

/// Copies of the points leave every mean as it is.
void repeat_points(std::string_view piece, const Output& output, std::uint64_t k,
                   std::uint64_t passes) {
  constexpr std::size_t header_bytes = 128;
  std::string_view rest = piece.substr(0, header_bytes);
  std::string header(take_until(rest, "("));
  const std::uint64_t rows = number_in(take_until(rest, ","));
  take_until(rest, " ");
  const std::uint64_t columns = number_in(take_until(rest, ")"));
  if (piece.size() != header_bytes + rows * columns * sizeof(float) || k == 0 || rows < k ||
      columns == 0) {
    throw std::invalid_argument("the piece must hold K points or more, as make_input writes them");
  }
  header += '(' + std::to_string(rows * output.copies) + ", " + std::to_string(columns) + "), }";
  header.resize(header_bytes, ' ');
  header.back() = '\n';
  piece.remove_prefix(header_bytes);
  auto written = output.start(header, piece);
  std::vector<float> points(rows * columns);
  std::memcpy(points.data(), piece.data(), piece.size());
  const std::vector<double> centres = lloyd(points, columns, k, passes);
  written.get();
  std::cout << "kmeans\t" << list_numbers(centres) << '\n';
}

/// The hits in one period of SplitMix64's points, and a remainder of 0.
void print_hits() {
  std::uint64_t hits = 0;
  std::uint64_t state = 0;
  for (std::uint64_t sample = 0; sample < sample_period; ++sample) {
    std::uint64_t bits = state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    bits ^= bits >> 31;
    const std::uint64_t x = bits >> 33;
    const std::uint64_t y = bits & 0x7fffffff;
    if (x * x + y * y < std::uint64_t{1} << 62) ++hits;
  }
  std::cout << "montecarlo\t" << hits << " 0\n";
}

void make_timed_input(const std::vector<std::string>& args) {
  const auto is_kind = [&](std::string_view name, std::size_t arguments) {
    return args.size() == 1 + arguments && args[0] == name;
  };
  const auto output = [&] { return Output{number_in(args[2]), args[3]}; };
  if (is_kind("samples", 0)) {
    print_hits();
  } else if (is_kind("words", 3)) {
    repeat_words(read_file(args[1]), output());
  } else if (is_kind("table", 3)) {
    repeat_table(read_file(args[1]), output());
  } else if (is_kind("points", 5)) {
    repeat_points(read_file(args[1]), output(), number_in(args[4]), number_in(args[5]));
  } else if (is_kind("sort", 1)) {
    std::cout << "sort\t" << sort_answer(read_file(args[1])) << '\n';
  } else if (is_kind("join", 1)) {
    std::cout << "join\t" << join_answer(number_in(args[1])) << '\n';
  } else if (is_kind("pagerank", 2)) {
    std::cout << "pagerank\t" << pagerank_answer(number_in(args[1]), number_in(args[2])) << '\n';
  } else {
    throw std::invalid_argument(usage);
  }
}

}  // namespace
}  // namespace timed

int main(int argc, char** argv) {
  try {
    timed::make_timed_input({argv + 1, argv + argc});
    return 0;
  } catch (const std::invalid_argument& error) {
    std::cerr << "timed_input: " << error.what() << '\n';
    return 2;
  } catch (const std::exception& error) {
    std::cerr << "timed_input: " << error.what() << '\n';
    return 1;
  }
}
