// kernel_counts: runs the kernels of the groupby and kmeans examples on a stand-in GPU with 132
// multiprocessors, checks their results, and prints
//
//     atomics_per_row=X    atomics on global memory for a row of a group-by with 1,000 keys
//     sectors_per_used=Y   sectors of k-means' points fetched for each sector's worth that is used
//
// It exits with 1 if either misses its target, and with 2 if a result is wrong.

#include <cstdio>
#include <exception>

#include "forms/checks.hpp"
#include "group_by.hpp"
#include "kernels/kernel_rig.hpp"
#include "kernels/load_trace.hpp"
#include "lloyd.hpp"

namespace yoke::test {
namespace {

constexpr int multiprocessors = 132;
constexpr double most_atomics_per_row = 0.5;
constexpr double most_sectors_per_used = 1.2;

/// Unlike scramble(), this leaves no pattern in neighbouring draws.
std::uint32_t draw(std::uint64_t i) { return scramble(Word{scramble(i)} * scramble(~i)); }

/// One batch of 7 MiB into an empty table. Larger batches and later ones take fewer.
double atomics_per_row() {
  constexpr std::size_t rows = (std::size_t{7} << 20) / 32;
  std::vector<std::string> keys(rows);
  std::vector<Maybe<double>> values(rows);
  std::map<std::string, Summary> expected;
  for (std::size_t row = 0; row < rows; ++row) {
    keys[row] = std::to_string(10'000'000 + draw(2 * row) % 1000);
    const double value = draw(2 * row + 1) % 100'000;  // Whole numbers add up alike in any order.
    values[row] = {value, true};
    auto& [count, sum, least, most] =
        expected.try_emplace(keys[row], 0U, 0.0, value, value).first->second;
    ++count;
    sum += value;
    least = std::min(least, value);
    most = std::max(most, value);
  }

  DeviceArrays device;
  KernelRig<GroupBy<Sum>, Tuple<Text, Maybe<double>>> rig({}, rows + rows / 2);
  const std::uint64_t before = cuda_on_host::counters().global_atomics;
  rig.map({{device.ragged_column(keys), device.column(values)}, rows});
  const std::uint64_t atomics = cuda_on_host::counters().global_atomics - before;
  expect(rig.states_by_key() == std::multimap(expected.begin(), expected.end()), "groups");
  return static_cast<double>(atomics) / rows;
}

/// The rows of one pass, by a plain loop.
std::vector<double> lloyd_reference(const std::vector<float>& points,
                                    const std::vector<double>& centres, std::size_t columns) {
  const std::size_t k = centres.size() / columns;
  std::vector<double> sums(k * (columns + 1));
  for (std::size_t first = 0; first < points.size(); first += columns) {
    std::size_t nearest = 0;
    double least = highest<double>;
    for (std::size_t centre = 0; centre < k; ++centre) {
      double distance = 0;
      for (std::size_t i = 0; i < columns; ++i) {
        const double step = points[first + i] - centres[centre * columns + i];
        distance += step * step;
      }
      if (distance < least) nearest = centre;
      least = std::min(least, distance);
    }
    for (std::size_t i = 0; i < columns; ++i)
      sums[nearest * (columns + 1) + i] += points[first + i];
    ++sums[nearest * (columns + 1) + columns];
  }
  return sums;
}

/// One pass with 16 centres, over more points of 32 floats than the grid has threads.
double sectors_per_used() {
  constexpr std::uint32_t k = 16;
  constexpr std::size_t columns = 32;
  constexpr std::size_t rows = 70'001;
  std::vector<float> points(rows * columns);
  for (std::size_t i = 0; i < points.size(); ++i) points[i] = static_cast<float>(draw(i) % 1000);
  const std::vector<double> centres(points.begin(), points.begin() + k * columns);
  const std::vector<detail::IndexPiece> index = index_rows(centres, columns);

  DeviceArrays device;
  const detail::ColumnView input = device.column(points, columns);
  const detail::ColumnView side = device.column(index);
  KernelRig<LloydPass<float, Sum>, Span<float>, detail::IndexPiece> rig({k, columns}, 0,
                                                                        {{&side, index.size()}});
  const std::size_t input_bytes = points.size() * sizeof(float);
  const LoadCounts loads = trace_loads(input.data, input_bytes, [&] { rig.map({{input}, rows}); });
  expect(rig.states() == lloyd_reference(points, centres, columns), "sums of points");
  expect(loads.used_bytes >= input_bytes, "trace: it misses loads");
  return static_cast<double>(loads.fetched_sectors * LoadCounts::sector_bytes) /
         static_cast<double>(loads.used_bytes);
}

}  // namespace
}  // namespace yoke::test

int main() {
  using namespace yoke::test;
  try {
    cuda_on_host::reset({.multiprocessors = multiprocessors});
    const double atomics = atomics_per_row();
    const double sectors = sectors_per_used();
    std::printf("atomics_per_row=%.3f\nsectors_per_used=%.3f\n", atomics, sectors);
    return atomics <= most_atomics_per_row && sectors <= most_sectors_per_used ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "kernel_counts: %s\n", error.what());
    return 2;
  }
}
