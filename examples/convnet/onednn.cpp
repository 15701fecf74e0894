#include "onednn.hpp"

#include <string>
#include <unordered_map>

#include <omp.h>
#include <oneapi/dnnl/dnnl.hpp>

#include <yoke/api/error.hpp>

namespace {

using Layout = dnnl::memory::desc;
using Tag = dnnl::memory::format_tag;

constexpr auto floats = dnnl::memory::data_type::f32;
constexpr auto direct = dnnl::algorithm::convolution_direct;

/// oneDNN 2 wants a descriptor made of the arguments that oneDNN 3 takes as they are.
template <class Primitive, class... Hint, class... Arguments>
typename Primitive::primitive_desc describe(const dnnl::engine& engine,
                                            const dnnl::primitive_attr& attributes,
                                            const Hint&... hint, const Arguments&... arguments) {
#if DNNL_VERSION_MAJOR < 3
  return {typename Primitive::desc(arguments...), attributes, engine, hint...};
#else
  return {engine, arguments..., hint..., attributes};
#endif
}

dnnl::primitive_attr attributes_with(bool has_relu) {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  if (!has_relu) return attributes;
  dnnl::post_ops after;
#if DNNL_VERSION_MAJOR < 3
  after.append_eltwise(1, dnnl::algorithm::eltwise_relu, 0, 0);
#else
  after.append_eltwise(dnnl::algorithm::eltwise_relu, 0, 0);
#endif
  attributes.set_post_ops(after);
  return attributes;
}

/// oneDNN keeps the primitives that it has made, so making one for every tile costs little.
class Convolver {
 public:
  Convolver(const ConvolutionCall& call, const CpuResources& resources)
      : call_(call), resources_(resources) {}

  void run() {
    // With less memory than it wants, it takes fewer threads, and then slower ways.
    for (int threads = static_cast<int>(resources_.threads);; threads /= 2) {
      omp_set_num_threads(threads);
      dnnl::primitive_desc way = describe_call();
      do {
        if (find_memory_for(way)) return execute(way);
      } while (threads == 1 && way.next_impl());
      if (threads == 1) throw yoke::Error("oneDNN has no way to convolve in so little memory");
    }
  }

 private:
  static const dnnl::engine& engine() {
    // Never destroyed: a task that lost to its backup may still be running at exit.
    static const auto* const cpu = new dnnl::engine(dnnl::engine::kind::cpu, 0);
    return *cpu;
  }

  Layout layout_of(const yoke::TileRows<float>& rows, std::int64_t channels) const {
    return {{rows.images, channels, rows.rows(), call_.width()}, floats, Tag::nhwc};
  }
  Layout filters_as(Tag tag) const { return {{call_.out_channels, call_.in_channels, 3, 3}, floats, tag}; }
  bool learns() const { return call_.direction == ConvolutionCall::learning; }

  dnnl::primitive_desc describe_call() const {
    using Forward = dnnl::convolution_forward;
    const dnnl::memory::dims strides{1, 1};
    const dnnl::memory::dims before{call_.padding_above(), 1};
    const dnnl::memory::dims after{call_.padding_below(), 1};
    const Layout filters = filters_as(Tag::any);
    const bool is_forward = call_.direction == ConvolutionCall::forward;
    const dnnl::primitive_attr attributes = attributes_with(is_forward);
    Forward::primitive_desc forward =
        describe<Forward>(engine(), attributes, dnnl::prop_kind::forward_training, direct, x_, filters,
                          biases_, y_, strides, before, after);
    if (is_forward) return forward;
    if (learns()) {
      return describe<dnnl::convolution_backward_weights, Forward::primitive_desc>(
          engine(), attributes, forward, direct, x_, filters, biases_, y_, strides, before, after);
    }
    return describe<dnnl::convolution_backward_data, Forward::primitive_desc>(
        engine(), attributes, forward, direct, x_, filters, y_, strides, before, after);
  }

  /// The scratch holds the filters, then the gradients of the biases, and if it can the scratchpad.
  bool find_memory_for(const dnnl::primitive_desc& way) {
    const auto aligned = [](std::size_t bytes) { return (bytes + 63) / 64 * 64; };
    blocked_ = learns() ? way.diff_weights_desc(0) : way.weights_desc(0);
    const std::size_t used = aligned(blocked_.get_size()) + aligned(biases_.get_size());
    const std::size_t wanted = way.scratchpad_desc().get_size();
    const std::span<std::byte> scratch = resources_.scratch;
    if (used > scratch.size()) return false;
    new_biases_ = reinterpret_cast<float*>(scratch.data() + aligned(blocked_.get_size()));
    scratchpad_ = used + wanted <= scratch.size() ? scratch.data() + used : resources_.spare(wanted).data();
    return scratchpad_ != nullptr;
  }

  void execute(const dnnl::primitive_desc& way) const {
    const auto at = [](const Layout& layout, void* data) { return dnnl::memory(layout, engine(), data); };
    dnnl::stream stream(engine());
    dnnl::memory filters = at(filters_as(Tag::ohwi), call_.filters);
    dnnl::memory blocked = at(blocked_, resources_.scratch.data());
    const bool makes_y = call_.direction == ConvolutionCall::forward;
    std::unordered_map<int, dnnl::memory> arguments{
        {call_.direction == ConvolutionCall::backward ? DNNL_ARG_DIFF_SRC : DNNL_ARG_SRC, at(x_, call_.x.data)},
        {makes_y ? DNNL_ARG_DST : DNNL_ARG_DIFF_DST, at(y_, call_.y.data)},
        {learns() ? DNNL_ARG_DIFF_WEIGHTS : DNNL_ARG_WEIGHTS, blocked},
        {DNNL_ARG_SCRATCHPAD, at(way.scratchpad_desc(), scratchpad_)}};
    if (makes_y) arguments.emplace(DNNL_ARG_BIAS, at(biases_, call_.biases));
    if (learns()) arguments.emplace(DNNL_ARG_DIFF_BIAS, at(biases_, new_biases_));

    if (!learns()) dnnl::reorder(filters, blocked).execute(stream, filters, blocked);
    dnnl::primitive(way).execute(stream, arguments);
    if (learns()) {
      dnnl::post_ops adding;
      adding.append_sum();
      dnnl::primitive_attr attributes;
      attributes.set_post_ops(adding);
      dnnl::reorder(blocked, filters, attributes).execute(stream, blocked, filters);
    }
    stream.wait();
    for (std::int64_t i = 0; learns() && i < call_.out_channels; ++i) call_.biases[i] += new_biases_[i];
  }

  const ConvolutionCall& call_;
  const CpuResources& resources_;
  const Layout x_ = layout_of(call_.x, call_.in_channels);
  const Layout y_ = layout_of(call_.y, call_.out_channels);
  const Layout biases_{{call_.out_channels}, floats, Tag::x};
  Layout blocked_;
  float* new_biases_ = nullptr;
  std::byte* scratchpad_ = nullptr;
};

}  // namespace

void convolve_with_onednn(const ConvolutionCall& call, const CpuResources& resources) {
  try {
    Convolver(call, resources).run();
  } catch (const dnnl::error& error) {
    throw yoke::Error(std::string("oneDNN: ") + error.what());
  }
}
