#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace yoke::detail {

/// Learns a cost as a sum of features, each times a factor of 0 or more, by least squares that
/// favours recent samples. Where the samples cannot tell two features apart, the later gets it all.
class LinearFit {
 public:
  static constexpr std::size_t most_features = 5;
  /// All 0 or more. Those that are not needed stay 0.
  using Features = std::array<double, most_features>;

  /// A sample counts for about `memory` more, or less once the costs have clearly changed.
  explicit LinearFit(double memory = 32) : kept_(1 - 1 / memory) {}

  void observe(const Features& features, double cost);

  std::uint64_t samples() const { return samples_; }
  const Features& factors() const { return factors_; }
  double predict(const Features& features) const;

 private:
  void forget(double kept);
  void solve();

  double kept_;
  /// The weighted sums of feature times feature, and of feature times cost.
  std::array<Features, most_features> products_{};
  Features moments_{};
  Features factors_{};
  std::uint64_t samples_ = 0;
  /// Samples in a row that were far above the prediction or, if negative, below it.
  int surprises_ = 0;
};

}  // namespace yoke::detail
