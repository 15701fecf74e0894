#pragma once

// The job of classify. Its items are JPEG files, and its side data the model's files.

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string>

#include <yoke/yoke.hpp>

#include "around_model.hpp"
#include "jpeg.hpp"
#include "model.hpp"
#include "resize.hpp"

struct Classify {
  using Prepared = yoke::Span<std::uint8_t>;
  using Value = TopClasses;

  ModelShape shape;
  std::uint32_t top;

  /// The model's own memory grows with its batch.
  yoke::Needs needs() const { return {.max_batch = shape.padded(64)}; }

  static std::array<double, 1> features(yoke::Text file) { return {jpeg_pixels(file)}; }

  void prepare(yoke::Text file, auto& emit) const {
    thread_local Image image;
    try {
      decode_jpeg(file, image);
    } catch (const BadImage& error) {
      return emit.reject(error.what());
    }
    scale_and_crop(image, static_cast<int>(shape.side), emit.values(3 * shape.pixels()));
  }

  static Model setup(const yoke::CpuDevice&, yoke::Text model, yoke::Text weights_name,
                     yoke::Text weights) {
    return Model({model, weights_name, weights});
  }

  void map_batch(yoke::CpuBatch<Prepared>& batch, auto& emit, const Model& model,
                 const auto&...) const {
    const std::size_t pixels = shape.pixels();
    const auto planes = batch.template scratch<float>(shape.padded(batch.size()) * 3 * pixels);
    const auto scores = batch.template scratch<float>(shape.padded(batch.size()) * shape.classes);
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const std::uint8_t* image = batch.items()[i].data();
#pragma omp simd
      for (std::size_t pixel = 0; pixel < pixels; ++pixel)
        normalise(image, pixels, pixel, &planes[i * 3 * pixels]);
    }
    std::ranges::fill(planes.subspan(3 * pixels * batch.size()), 0);
    model.run(shape, batch.size(), planes.data(), scores.data());
    for (std::size_t i = 0; i < batch.size(); ++i) {
      TopClasses picked{};
      Standing last = ~Standing{0};
      for (std::uint32_t place = 0; place < top; ++place) {
        last = best_below(last, &scores[i * shape.classes], shape.classes);
        picked.classes[place] = class_of(last);
      }
      emit(picked);
    }
  }

#if YOKE_BUILDS_KERNELS
  /// ONNX Runtime ties a session to one stream, and a GPU's batches come on several.
  struct GpuModels {
    std::array<std::string, 3> files;
    int ordinal;
    std::map<cudaStream_t, Model> by_stream{};

    Model open(cudaStream_t stream) const {
      return Model({files[0], files[1], files[2]}, Model::Gpu{ordinal, stream});
    }
    const Model& on(cudaStream_t stream) {
      if (!by_stream.contains(stream)) by_stream.emplace(stream, open(stream));
      return by_stream.at(stream);
    }
  };

  /// A GPU that the provider has no code for shows that only when the model runs.
  bool runs_a_blank_image(const GpuModels& models, cudaStream_t stream) const {
    const std::size_t inputs = shape.padded(1) * 3 * shape.pixels();
    const std::size_t bytes = (inputs + shape.padded(1) * shape.classes) * sizeof(float);
    float* memory = nullptr;
    bool runs = cudaMalloc(&memory, bytes) == cudaSuccess &&
                cudaMemsetAsync(memory, 0, bytes, stream) == cudaSuccess;
    try {
      if (runs) {
        const Model model = models.open(stream);
        model.run(shape, 1, memory, memory + inputs);
        runs = cudaStreamSynchronize(stream) == cudaSuccess;
      }
    } catch (const yoke::Error&) {
      runs = false;
    }
    cudaFree(memory);
    cudaGetLastError();
    return runs;
  }

  std::optional<GpuModels> setup(const yoke::GpuDevice& device, yoke::Text model,
                                 yoke::Text weights_name, yoke::Text weights) const {
    if (!Model::has_cuda_provider()) return std::nullopt;
    const auto on_host = [](yoke::Text side) {
      std::string bytes(side.size(), '\0');
      if (!side.empty() &&
          cudaMemcpy(bytes.data(), side.data(), side.size(), cudaMemcpyDeviceToHost) != cudaSuccess)
        throw yoke::Error("cannot copy the model from the GPU");
      return bytes;
    };
    GpuModels models{{on_host(model), on_host(weights_name), on_host(weights)}, device.ordinal};
    if (!runs_a_blank_image(models, device.stream)) return std::nullopt;
    return models;
  }

  void map_batch(yoke::GpuBatch<Prepared>& batch, auto& emit, GpuModels& models,
                 const auto&...) const {
    const std::size_t pixels = shape.pixels();
    const auto planes = batch.template scratch<float>(shape.padded(batch.size()) * 3 * pixels);
    const auto scores = batch.template scratch<float>(shape.padded(batch.size()) * shape.classes);
    const auto picked = emit.values(batch.size());
    enqueue_normalising(batch.items().flat().data(), batch.size(), pixels, planes.data(),
                        batch.stream());
    models.on(batch.stream()).run(shape, batch.size(), planes.data(), scores.data());
    enqueue_picking(scores.data(), batch.size(), shape.classes, top, picked.data(), batch.stream());
  }
#endif
};
