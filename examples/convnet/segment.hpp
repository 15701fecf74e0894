#pragma once

// A step is cut into segments: runs of convolutions that are fused on a tile. All but the last take
// one pass on the way forward, and one on the way back.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "layers.hpp"

struct Segment {
  enum Way : std::uint8_t {
    /// For the way back, the inputs of all its convolutions are kept in host memory.
    keeps,
    /// Only the first is, and the others are computed again.
    recomputes,
    /// The last, which may have no convolution. It goes on to the loss and back in the same pass.
    turns
  };

  std::size_t begin = 0;
  std::size_t end = 0;
  Way way = turns;
  /// A lone convolution that keeps may be divided by output channels, with passes for each group.
  std::uint32_t groups = 1;
};

/// Runs passes, or only adds up what they would take.
class Passes {
 public:
  enum Mode : std::uint8_t { running, forecasting };

  Passes(yoke::Cluster cluster, Mode mode) : cluster_(std::move(cluster)), mode_(mode) {}

  void run(const std::string& name, const std::vector<yoke::AnyArray>& wanted);

  /// These two are of the last pass. A forecast has no sums.
  template <class T>
  yoke::Array<T> stored(const yoke::Array<T>& wanted) const {
    return made_ ? (*made_)[wanted] : yoke::placeholder<T>(wanted.shape());
  }
  template <class T>
  yoke::Span<T> sums(const yoke::Sums<T>& wanted) const {
    return made_ ? (*made_)[wanted] : yoke::Span<T>();
  }

  /// The sum of the seconds, and the most bytes.
  const yoke::TileForecast& forecast() const { return forecast_; }

 private:
  yoke::Cluster cluster_;
  Mode mode_;
  std::optional<yoke::Computed> made_;
  yoke::TileForecast forecast_;
};

/// Takes the gradients of some output channels of a convolution.
using GradientSink =
    std::function<void(std::size_t convolution, std::uint32_t first_channel, yoke::Span<float>)>;

/// One segment in one step.
class SegmentRun {
 public:
  /// With no `sink`, there is no way back. It keeps all but `segment`.
  SegmentRun(Passes& passes, const Network& network, Segment segment, const GradientSink& sink)
      : passes_(passes), network_(network), segment_(segment), sink_(sink) {}

  /// Returns the segment's output.
  Floats forward(const Floats& x);
  /// Of a segment that turns.
  double loss() const { return loss_; }

  /// From the gradient of the output, which a segment that turns does without. Returns that of the
  /// input, unless that is the images.
  std::optional<Floats> backward(const std::optional<Floats>& gradient);

 private:
  /// What the way back needs of one convolution.
  struct Trace {
    Floats x;
    std::optional<Winners> winners{};
  };
  struct Gradients {
    std::optional<Floats> of_input;
    /// By convolution.
    std::map<std::size_t, yoke::Sums<float>> of_parameters{};
  };

  std::string name(const std::string& direction, std::uint32_t group) const;
  Convolution part(std::size_t index, std::uint32_t group) const;
  Floats forward_pass(Floats x, std::uint32_t group);
  Gradients layers_back(Floats gradient, std::uint32_t group,
                        const std::optional<Floats>& so_far) const;
  static void add_wanted(const Gradients& gradients, std::vector<yoke::AnyArray>& wanted);
  void take(const Gradients& gradients, std::uint32_t group);

  Passes& passes_;
  const Network& network_;
  Segment segment_;
  const GradientSink& sink_;
  /// By group, and then by convolution.
  std::vector<std::vector<Trace>> traces_;
  double loss_ = 0;
  std::optional<Floats> input_gradient_;
};

/// Such as "conv2_1 to conv3_3".
std::string name_of(const Network& network, const Segment& segment);
