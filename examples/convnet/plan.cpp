#include "plan.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <ostream>
#include <string>

namespace {

constexpr double never = std::numeric_limits<double>::infinity();
/// What any pass costs beside its tiles: messages, and devices that do not end together.
constexpr double seconds_per_segment = 1e-3;

/// A few rows of the second block, which are about a two-hundredth of the way forward.
void time_devices(const yoke::Cluster& cluster, const Network& network, yoke::ArrayShape images) {
  const Convolution& whole = network[3];
  const yoke::ArrayShape shape{1,
                               std::clamp<std::uint64_t>(images.images * images.rows / 64, 8, 256),
                               images.row_elements / image_channels / 2 * whole.in_channels};
  const Floats x = seeded_images(shape, 0);
  // Fewer channels let a very small device take part.
  for (std::uint32_t groups = 1; groups <= whole.out_channels; groups *= 2) {
    const Floats probe = convolved(x, whole.part(0, groups));
    if (cluster.forecast({probe}).seconds < never)
      return cluster.with({.name = "timing the devices"}).time_devices({probe});
  }
}

class Planner {
 public:
  Planner(const yoke::Cluster& cluster, const Network& network, yoke::ArrayShape images,
          bool goes_back)
      : cluster_(cluster), network_(network), shapes_{images} {
    if (goes_back) sink_ = [](std::size_t, std::uint32_t, yoke::Span<float>) {};
    for (const Convolution& convolution : network) {
      Floats y = convolved(yoke::placeholder<float>(shapes_.back()), convolution);
      if (convolution.is_pooled) y = pooled(y, convolution.out_channels);
      shapes_.push_back(y.shape());
    }
  }

  /// From the last convolution to the first, the best way to do each and all that follow it.
  Plan best() {
    const std::size_t count = network_.size();
    rests_.resize(count + 1, {{}, {never}});
    for (std::size_t begin = count + 1; begin-- > 0;) {
      consider({begin, count});
      if (begin == count) continue;
      consider_lone(begin);
      // Segments only grow, so once one does not fit, no longer one does.
      for (const Segment::Way way : {Segment::keeps, Segment::recomputes}) {
        if (way == Segment::recomputes && !sink_) continue;
        for (std::size_t end = begin + 2; end <= count && consider({begin, end, way});) ++end;
      }
    }
    Plan plan = rests_.front();
    plan.forecast.undivided_bytes = forecast({0, count}).undivided_bytes;
    return plan;
  }

 private:
  yoke::TileForecast forecast(const Segment& segment) const {
    Passes passes(cluster_, Passes::forecasting);
    SegmentRun run(passes, network_, segment, sink_);
    const Floats output = run.forward(yoke::placeholder<float>(shapes_[segment.begin]));
    if (sink_ && passes.forecast().seconds < never) run.backward(output);
    return passes.forecast();
  }

  /// Returns whether it fits.
  bool consider(const Segment& segment) {
    const double seconds = forecast(segment).seconds + seconds_per_segment * segment.groups;
    Plan plan = segment.way == Segment::turns ? Plan{} : rests_[segment.end];
    plan.segments.insert(plan.segments.begin(), segment);
    plan.forecast.seconds += seconds;
    if (plan.forecast.seconds < rests_[segment.begin].forecast.seconds)
      rests_[segment.begin] = plan;
    return seconds < never;
  }

  /// In as few groups as fit, and in twice as many, which leaves more room for tiles.
  void consider_lone(std::size_t index) {
    const std::uint32_t channels = network_[index].out_channels;
    for (std::uint32_t groups = 1, fitting = 0; fitting < 2 && groups <= channels; groups *= 2)
      fitting += consider({index, index + 1, Segment::keeps, groups}) ? 1 : 0;
  }

  const yoke::Cluster& cluster_;
  const Network& network_;
  GradientSink sink_;
  /// By convolution, and then for the loss: the input's shape, and the best plan from there on.
  std::vector<yoke::ArrayShape> shapes_;
  std::vector<Plan> rests_;
};

}  // namespace

Plan plan_step(const yoke::Cluster& cluster, const Network& network, yoke::ArrayShape images,
               bool goes_back) {
  time_devices(cluster, network, images);
  Plan plan = Planner(cluster, network, images, goes_back).best();
  if (plan.segments.empty()) {
    throw yoke::Error("no device can hold a few rows of images that are " +
                      std::to_string(images.row_elements / image_channels) +
                      " pixels wide; raise devices.memory");
  }
  return plan;
}

void print_plan(std::ostream& out, const Network& network, const Plan& plan) {
  for (const Segment& segment : plan.segments) {
    out << "segment " << name_of(network, segment);
    if (segment.way == Segment::recomputes) out << ", recomputed";
    if (segment.groups > 1) out << ", in " << segment.groups << " groups of channels";
    out << '\n';
  }
  out << "predicted_seconds " << plan.forecast.seconds << "\nundivided_bytes "
      << plan.forecast.undivided_bytes << '\n';
}
