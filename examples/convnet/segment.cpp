#include "segment.hpp"

#include <algorithm>

namespace {

std::string name_of(const Network& network, std::size_t index) {
  int block = 1;
  int place = 1;
  for (std::size_t i = 0; i < index; ++i) {
    block += network[i].is_pooled ? 1 : 0;
    place = network[i].is_pooled ? 1 : place + 1;
  }
  return "conv" + std::to_string(block) + "_" + std::to_string(place);
}

}  // namespace

std::string name_of(const Network& network, const Segment& segment) {
  if (segment.begin == segment.end) return "loss";
  const std::string first = name_of(network, segment.begin);
  return segment.end == segment.begin + 1 ? first
                                          : first + " to " + name_of(network, segment.end - 1);
}

void Passes::run(const std::string& name, const std::vector<yoke::AnyArray>& wanted) {
  const yoke::Cluster named = cluster_.with({.name = name});
  if (mode_ == running) {
    made_.reset();
    made_ = named.compute(wanted);
    return;
  }
  const yoke::TileForecast pass = named.forecast(wanted);
  forecast_.seconds += pass.seconds;
  forecast_.undivided_bytes = std::max(forecast_.undivided_bytes, pass.undivided_bytes);
}

std::string SegmentRun::name(const std::string& direction, std::uint32_t group) const {
  return name_of(network_, segment_) + direction +
         (segment_.groups > 1 ? ", part " + std::to_string(group + 1) : "");
}

Convolution SegmentRun::part(std::size_t index, std::uint32_t group) const {
  return network_[index].part(group, segment_.groups);
}

Floats SegmentRun::forward(const Floats& x) {
  std::vector<Floats> parts;
  parts.reserve(segment_.groups);
  for (std::uint32_t group = 0; group < segment_.groups; ++group)
    parts.push_back(forward_pass(x, group));
  if (parts.size() == 1) return parts.front();
  const Floats whole = joined_channels(
      parts, parts.front().shape().row_elements / part(segment_.begin, 0).out_channels);
  passes_.run(name_of(network_, segment_) + ", joining", {whole});
  return passes_.stored(whole);
}

Floats SegmentRun::forward_pass(Floats x, std::uint32_t group) {
  std::vector<Trace>& traces = traces_.emplace_back();
  for (std::size_t index = segment_.begin; index < segment_.end; ++index) {
    const Convolution convolution = part(index, group);
    traces.push_back({x});
    x = convolved(x, convolution);
    if (!convolution.is_pooled) continue;
    if (sink_) traces.back().winners = pooling_winners(x, convolution.out_channels);
    x = pooled(x, convolution.out_channels);
  }
  std::vector<yoke::AnyArray> wanted{x};

  if (segment_.way == Segment::turns) {
    const yoke::Sums<double> loss = loss_of(x);
    wanted.push_back(loss);
    const Gradients gradients = sink_ ? layers_back(loss_gradient(x), group, {}) : Gradients{};
    add_wanted(gradients, wanted);
    passes_.run(name(sink_ ? " and back" : "", group), wanted);
    if (!passes_.sums(loss).empty()) loss_ = passes_.sums(loss)[0];
    take(gradients, group);
    traces.clear();
    return passes_.stored(x);
  }

  if (!sink_) traces.clear();
  for (const Trace& trace : traces) {
    if (segment_.way == Segment::keeps && &trace != &traces.front()) wanted.push_back(trace.x);
    if (trace.winners) wanted.push_back(*trace.winners);
  }
  passes_.run(name("", group), wanted);
  for (Trace& trace : traces) {
    // An array that is not stored is computed again by whichever pass reads it.
    if (segment_.way == Segment::keeps && &trace != &traces.front())
      trace.x = passes_.stored(trace.x);
    if (trace.winners) trace.winners = passes_.stored(*trace.winners);
  }
  return passes_.stored(x);
}

std::optional<Floats> SegmentRun::backward(const std::optional<Floats>& gradient) {
  for (std::uint32_t group = 0; segment_.way != Segment::turns && group < segment_.groups;
       ++group) {
    const Convolution& last = network_[segment_.end - 1];
    const Floats own = segment_.groups == 1
                           ? *gradient
                           : some_channels(*gradient, last.out_channels,
                                           last.first_channel(group, segment_.groups),
                                           part(segment_.begin, group).out_channels);
    const Gradients gradients = layers_back(own, group, input_gradient_);
    std::vector<yoke::AnyArray> wanted;
    add_wanted(gradients, wanted);
    passes_.run(name(" back", group), wanted);
    take(gradients, group);
  }
  return input_gradient_;
}

/// Every gradient here is that of an array before its ReLU. A pooled array is 0 exactly where the
/// ReLU cut its winner off, so the next convolution's mask serves through a pooling too.
SegmentRun::Gradients SegmentRun::layers_back(Floats gradient, std::uint32_t group,
                                              const std::optional<Floats>& so_far) const {
  Gradients gradients;
  for (std::size_t index = segment_.end; index-- > segment_.begin;) {
    const Convolution convolution = part(index, group);
    const auto& [x, winners] = traces_[group][index - segment_.begin];
    if (winners) {
      yoke::ArrayShape y_shape = x.shape();
      y_shape.row_elements =
          y_shape.row_elements / convolution.in_channels * convolution.out_channels;
      gradient = pooled_backward(gradient, *winners, y_shape, convolution.out_channels);
    }
    gradients.of_parameters.emplace(index, parameter_gradients(x, gradient, convolution));
    if (index == 0) return gradients;
    gradient = convolved_backward(x, gradient, convolution, so_far);
  }
  gradients.of_input = gradient;
  return gradients;
}

void SegmentRun::add_wanted(const Gradients& gradients, std::vector<yoke::AnyArray>& wanted) {
  if (gradients.of_input) wanted.push_back(*gradients.of_input);
  for (const auto& [index, sums] : gradients.of_parameters) wanted.push_back(sums);
}

void SegmentRun::take(const Gradients& gradients, std::uint32_t group) {
  if (gradients.of_input) input_gradient_ = passes_.stored(*gradients.of_input);
  for (const auto& [index, sums] : gradients.of_parameters)
    sink_(index, network_[index].first_channel(group, segment_.groups), passes_.sums(sums));
}
