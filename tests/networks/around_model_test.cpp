// The kernels of classify on a pretend GPU. ONNX Runtime cannot run there, so nothing else does.

#include "classify/around_model.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <numeric>
#include <vector>

#include <cuda_on_host/control.hpp>
#include <gtest/gtest.h>

namespace {

template <class T>
class OnGpu {
 public:
  explicit OnGpu(const std::vector<T>& values) : size_(values.size()) {
    cudaMalloc(&data_, size_ * sizeof(T));
    cudaMemcpy(data_, values.data(), size_ * sizeof(T), cudaMemcpyHostToDevice);
  }
  OnGpu(const OnGpu&) = delete;
  OnGpu& operator=(const OnGpu&) = delete;
  ~OnGpu() { cudaFree(data_); }

  T* data() const { return data_; }
  std::vector<T> values() const {
    std::vector<T> values(size_);
    EXPECT_EQ(cudaMemcpy(values.data(), data_, size_ * sizeof(T), cudaMemcpyDeviceToHost),
              cudaSuccess);
    return values;
  }

 private:
  std::size_t size_;
  T* data_ = nullptr;
};

TEST(ClassifyKernels, TurnPixelsIntoNormalisedPlanes) {
  cuda_on_host::reset({.devices = 1});
  constexpr std::size_t pixels = 300;
  std::vector<std::uint8_t> images(pixels * 3 * 2);
  for (std::size_t i = 0; i < images.size(); ++i) images[i] = static_cast<std::uint8_t>(i * 7);
  const OnGpu in(images);
  const OnGpu out{std::vector<float>(images.size())};
  enqueue_normalising(in.data(), 2, pixels, out.data(), nullptr);

  const double means[] = {0.485, 0.456, 0.406};
  const double deviations[] = {0.229, 0.224, 0.225};
  const std::vector<float> planes = out.values();
  for (std::size_t i = 0; i < images.size(); ++i) {
    const std::size_t image = i / (3 * pixels);
    EXPECT_NEAR(planes[(3 * image + i % 3) * pixels + i / 3 % pixels],
                (images[i] / 255.0 - means[i % 3]) / deviations[i % 3], 1e-5);
  }
}

TEST(ClassifyKernels, PickTheBestClassesWithTiesInOrderAndNaNLast) {
  cuda_on_host::reset({.devices = 1});
  for (const std::uint32_t classes : {1U, 16U, 33U, 1000U}) {
    std::vector<float> scores(std::size_t{3} * classes);
    for (std::size_t i = 0; i < scores.size(); ++i)
      scores[i] = i % 5 == 3 ? std::numeric_limits<float>::quiet_NaN()
                             : static_cast<float>(i * 37 % 101) - 50;
    const std::uint32_t top = std::min(classes, most_top_classes);
    const OnGpu in(scores);
    const OnGpu out{std::vector<TopClasses>(3)};
    enqueue_picking(in.data(), 3, classes, top, out.data(), nullptr);

    for (std::size_t image = 0; image < 3; ++image) {
      std::vector<std::uint32_t> order(classes);
      std::iota(order.begin(), order.end(), 0);
      std::ranges::stable_sort(order, {}, [&](std::uint32_t index) {
        const float score = scores[image * classes + index];
        return std::isnan(score) ? 1e9F : -score;
      });
      const TopClasses picked = out.values()[image];
      EXPECT_TRUE(std::equal(picked.classes, picked.classes + top, order.begin())) << classes;
    }
  }
}

}  // namespace
