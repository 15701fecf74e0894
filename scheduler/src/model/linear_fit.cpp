#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include <yoke/scheduler/model/linear_fit.hpp>

namespace yoke::detail {
namespace {

using Features = LinearFit::Features;
constexpr std::size_t feature_count = LinearFit::most_features;

constexpr double surprising_ratio = 1.5;
constexpr int surprises_for_a_change = 3;
constexpr double kept_after_change = 0.2;
/// A feature adds nothing if the others explain all but this share of it.
constexpr double least_independence = 1e-6;

double dot(const Features& left, const Features& right) {
  return std::inner_product(left.begin(), left.end(), right.begin(), 0.0);
}

/// Solves the normal equations for the features in the bit set `used`. Nothing if they depend on
/// one another, or one gets a negative factor.
std::optional<Features> solve_for(unsigned used, std::array<Features, feature_count> products,
                                  Features moments) {
  const auto is_used = [used](std::size_t i) { return (used >> i & 1U) != 0; };
  Features squares{};
  for (std::size_t i = 0; i < feature_count; ++i) squares[i] = products[i][i];
  for (std::size_t i = 0; i < feature_count; ++i) {
    if (!is_used(i)) continue;
    if (products[i][i] <= least_independence * squares[i]) return std::nullopt;
    for (std::size_t row = i + 1; row < feature_count; ++row) {
      const double ratio = products[row][i] / products[i][i];
      for (std::size_t j = i; j < feature_count; ++j) products[row][j] -= ratio * products[i][j];
      moments[row] -= ratio * moments[i];
    }
  }
  Features factors{};
  for (std::size_t i = feature_count; i-- > 0;) {
    if (is_used(i)) factors[i] = (moments[i] - dot(products[i], factors)) / products[i][i];
    if (factors[i] < 0) return std::nullopt;
  }
  return factors;
}

}  // namespace

double LinearFit::predict(const Features& features) const { return dot(factors_, features); }

void LinearFit::observe(const Features& features, double cost) {
  const double expected = predict(features);
  if (cost > surprising_ratio * expected) {
    surprises_ = std::max(surprises_, 0) + 1;
  } else {
    surprises_ = expected > surprising_ratio * cost ? std::min(surprises_, 0) - 1 : 0;
  }
  forget(std::abs(surprises_) >= surprises_for_a_change ? kept_after_change : kept_);

  // With these weights small costs are not drowned by large ones, and the sums come out right.
  const double scale = cost > 0 ? std::clamp(expected, cost / 4, cost * 4) : expected;
  const double weight = scale > 0 ? 1 / (samples_ == 0 ? cost : scale) : 1;
  for (std::size_t i = 0; i < feature_count; ++i) {
    for (std::size_t j = 0; j < feature_count; ++j)
      products_[i][j] += weight * features[i] * features[j];
    moments_[i] += weight * features[i] * cost;
  }
  ++samples_;
  solve();
}

void LinearFit::forget(double kept) {
  for (Features& row : products_) {
    for (double& product : row) product *= kept;
  }
  for (double& moment : moments_) moment *= kept;
}

/// With so few features, trying every set of them is the simplest way to keep factors from going
/// negative.
void LinearFit::solve() {
  unsigned seen = 0;
  for (std::size_t i = 0; i < feature_count; ++i) seen |= products_[i][i] > 0 ? 1U << i : 0U;
  factors_ = {};
  double most_explained = 0;
  for (unsigned used = seen; used > 0; used = (used - 1) & seen) {
    const std::optional<Features> factors = solve_for(used, products_, moments_);
    if (!factors || dot(*factors, moments_) <= most_explained * (1 + 1e-9)) continue;
    most_explained = dot(*factors, moments_);
    factors_ = *factors;
  }
}

}  // namespace yoke::detail
