// kmeans_baseline FILE.npy K ITERATIONS: the kmeans example in plain CUDA, for float32 points that
// fit on one GPU. The first pass runs during the upload, and the host waits for none of the others.

#include <charconv>
#include <cmath>
#include <limits>
#include <string_view>

#include "common.hpp"

namespace baseline {
namespace {

/// Centres lie in groups of this many, column by column, so that a thread loads each coordinate
/// once for a group and keeps the distances in registers.
constexpr unsigned group_size = 16;
constexpr double infinity = std::numeric_limits<double>::infinity();

struct Model {
  unsigned k;
  unsigned columns;
  /// The last group is filled up with centres at infinity, which are never the nearest.
  double* centres;
  /// A row for each centre: the sums of its points' coordinates, and then their count.
  double* sums;

  __host__ __device__ unsigned centre_values() const {
    return (k + group_size - 1) / group_size * group_size * columns;
  }
  __host__ __device__ unsigned sum_values() const { return k * (columns + 1); }
  __host__ __device__ unsigned place(unsigned centre, unsigned column) const {
    return (centre / group_size * columns + column) * group_size + centre % group_size;
  }
};

__device__ unsigned nearest_centre(const Model& model, const double* centres, const float* point) {
  unsigned nearest = 0;
  double least = infinity;
  for (unsigned first = 0; first < model.k; first += group_size) {
    double distances[group_size] = {};
    for (unsigned column = 0; column < model.columns; ++column, centres += group_size) {
      const double coordinate = point[column];
      for (unsigned i = 0; i < group_size; ++i) {
        const double difference = coordinate - centres[i];
        distances[i] = fma(difference, difference, distances[i]);
      }
    }
    for (unsigned i = 0; i < group_size; ++i) {
      nearest = distances[i] < least ? first + i : nearest;
      least = distances[i] < least ? distances[i] : least;
    }
  }
  return nearest;
}

/// With `InShared`, each block works on its own copy of the centres and its own sums.
template <bool InShared>
__global__ void add_points(Model model, const float* points, std::size_t rows) {
  double* centres = InShared ? shared_memory<double>() : model.centres;
  double* sums = InShared ? centres + model.centre_values() : model.sums;
  if constexpr (InShared) {
    for (unsigned i = threadIdx.x; i < model.centre_values(); i += blockDim.x) {
      centres[i] = model.centres[i];
    }
    for (unsigned i = threadIdx.x; i < model.sum_values(); i += blockDim.x) sums[i] = 0;
    __syncthreads();
  }
  for (std::size_t row = grid_thread(); row < rows; row += grid_threads()) {
    const float* point = points + row * model.columns;
    double* sum = sums + std::size_t{nearest_centre(model, centres, point)} * (model.columns + 1);
    for (unsigned i = 0; i < model.columns; ++i) atomicAdd(&sum[i], double{point[i]});
    atomicAdd(&sum[model.columns], 1.0);
  }
  if constexpr (InShared) {
    __syncthreads();
    for (unsigned i = threadIdx.x; i < model.sum_values(); i += blockDim.x) {
      if (sums[i] != 0) atomicAdd(&model.sums[i], sums[i]);
    }
  }
}

/// Also clears the sums for the next pass. An empty cluster keeps its centre.
__global__ void move_centres(Model model) {
  for (auto centre = static_cast<unsigned>(grid_thread()); centre < model.k;
       centre += static_cast<unsigned>(grid_threads())) {
    double* sum = model.sums + std::size_t{centre} * (model.columns + 1);
    const double count = sum[model.columns];
    for (unsigned i = 0; i < model.columns; ++i) {
      if (count > 0) model.centres[model.place(centre, i)] = sum[i] / count;
      sum[i] = 0;
    }
    sum[model.columns] = 0;
  }
}

struct Points {
  std::size_t offset = 0;
  std::size_t rows = 0;
  unsigned columns = 0;

  std::size_t row_bytes() const { return columns * sizeof(float); }
};

Points read_header(const File& file) {
  const std::string start = file.peek(0, 10);
  if (start.size() < 10 || !start.starts_with("\x93NUMPY\x01")) {
    file.reject("it is not a .npy file of version 1");
  }
  Points points;
  points.offset = 10 + static_cast<unsigned char>(start[8]) +
                  std::size_t{256} * static_cast<unsigned char>(start[9]);
  const std::string header = file.peek(10, points.offset - 10);
  const std::size_t shape = header.find('(');
  char closer = 0;
  if (header.find("'<f4'") == std::string::npos || header.find("False") == std::string::npos ||
      shape == std::string::npos ||
      // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the sizes are checked below
      std::sscanf(&header[shape], "(%zu, %u%c", &points.rows, &points.columns, &closer) != 3 ||
      closer != ')' || points.columns == 0) {
    file.reject("it must hold a two-dimensional array of float32, row by row");
  }
  if (file.size() < points.offset ||
      (file.size() - points.offset) / points.row_bytes() < points.rows) {
    file.reject("it ends too soon");
  }
  return points;
}

Model first_centres(const File& file, const Points& points, unsigned k) {
  Model model{k, points.columns, nullptr, nullptr};
  std::vector<float> rows(std::size_t{k} * points.columns);
  file.read(points.offset, k * points.row_bytes(), rows.data());
  std::vector<double> centres(model.centre_values(), infinity);
  for (unsigned i = 0; i < rows.size(); ++i) {
    centres[model.place(i / points.columns, i % points.columns)] = rows[i];
  }
  model.centres = allocate<double>(centres.size());
  model.sums = allocate_zeros<double>(model.sum_values());
  check(cudaMemcpy(model.centres, centres.data(), centres.size() * sizeof(double),
                   cudaMemcpyHostToDevice));
  return model;
}

void run(const File& file, unsigned k, unsigned iterations) {
  const Points points = read_header(file);
  if (k == 0 || k > points.rows) fail(Exit::bad_input, "K must be from 1 to the number of rows");
  if (std::size_t{k} + group_size > (1U << 30) / points.columns) {
    fail(Exit::bad_input, "K times the number of columns must be under 2^30");
  }
  const cudaDeviceProp gpu = open_gpu();
  const Model model = first_centres(file, points, k);
  auto* resident = allocate<float>(points.rows * points.columns);
  const std::size_t shared_bytes = sizeof(double) * (model.centre_values() + model.sum_values());
  const bool fits = shared_bytes <= gpu.sharedMemPerBlock;
  const auto add = [&](const Chunk& chunk, cudaStream_t stream) {
    const std::size_t rows = chunk.device_bytes / points.row_bytes();
    launch(gpu, stream, rows, fits ? shared_bytes : 0, fits ? add_points<true> : add_points<false>,
           model, resident + chunk.device_offset / sizeof(float), rows);
  };

  const std::size_t all_bytes = points.rows * points.row_bytes();
  const std::size_t step = (chunk_bytes / points.row_bytes() + 1) * points.row_bytes();
  std::vector<Chunk> chunks;
  for (std::size_t at = 0; at < all_bytes; at += step) {
    const std::size_t bytes = std::min(step, all_bytes - at);
    chunks.push_back({points.offset + at, bytes, at, bytes});
  }
  for (unsigned pass = 0; pass < iterations; ++pass) {
    if (pass == 0) {
      upload(file, chunks, resident, add);
    } else {
      add({points.offset, all_bytes, 0, all_bytes}, nullptr);
    }
    launch(gpu, nullptr, k, 0, move_centres, model);
  }

  const std::vector<double> centres = download(model.centres, model.centre_values());
  for (unsigned centre = 0; centre < k; ++centre) {
    for (unsigned i = 0; i < model.columns; ++i) {
      std::printf("%.9g%c", centres[model.place(centre, i)], i + 1 < model.columns ? ',' : '\n');
    }
  }
  finish_output();
}

bool parse(std::string_view text, unsigned& count) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  return error == std::errc{} && end == text.data() + text.size();
}

}  // namespace
}  // namespace baseline

int main(int argc, char** argv) {
  unsigned k = 0;
  unsigned iterations = 0;
  if (argc != 4 || !baseline::parse(argv[2], k) || !baseline::parse(argv[3], iterations)) {
    baseline::fail(baseline::Exit::bad_input, "usage: kmeans_baseline FILE.npy K ITERATIONS");
  }
  baseline::run(baseline::File(argv[1]), k, iterations);
}
