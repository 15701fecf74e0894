#pragma once

// The little of ONNX Runtime that classify uses.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include <yoke/api/batch.hpp>

/// Views of a model's file, and of the one beside it that holds its weights, if it has that.
struct ModelFiles {
  std::string_view model;
  std::string_view weights_name{};
  std::string_view weights{};
};

struct ModelShape {
  /// Of its square images.
  std::uint32_t side = 0;
  std::uint32_t classes = 0;
  /// How many images it takes at once; 0 for any number.
  std::uint32_t batch = 0;

  YOKE_HD std::size_t pixels() const { return std::size_t{side} * side; }
  /// What run() needs room for.
  std::size_t padded(std::size_t images) const {
    return batch == 0 ? images : (images + batch - 1) / batch * batch;
  }
};

/// All of these throw yoke::Error.
class Model {
 public:
  struct Gpu {
    int ordinal = 0;
    CUstream_st* stream = nullptr;
  };

  static bool has_cuda_provider();

  /// On a CPU it has no threads of its own, and any number may call run(). `files` must outlive it.
  explicit Model(const ModelFiles& files, std::optional<Gpu> gpu = std::nullopt);

  /// Runs it on a blank image, on a CPU.
  ModelShape find_shape() const;

  /// From images as three planes of floats, to a score for each class. On a GPU both are in its
  /// memory, and the work is only enqueued.
  void run(const ModelShape& shape, std::size_t images, float* planes, float* scores) const;

 private:
  struct Session;

  std::shared_ptr<Session> session_;
};
