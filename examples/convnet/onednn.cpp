#include "onednn.hpp"

#include <string>
#include <unordered_map>

#include <oneapi/dnnl/dnnl.hpp>

#include <yoke/api/error.hpp>

// All that is needed of <omp.h>, which each compiler has its own of, and the linter none.
extern "C" void omp_set_num_threads(int threads);

namespace {

using Layout = dnnl::memory::desc;
using Tag = dnnl::memory::format_tag;

constexpr auto floats = dnnl::memory::data_type::f32;
constexpr auto direct = dnnl::algorithm::convolution_direct;

/// Calls `visit` with the best way to run a primitive. The next ways can be asked for only inside
/// it, while the arguments are still there.
template <class Primitive, class... Hint, class... Arguments>
bool with_way(const auto& visit, const dnnl::engine& engine, const dnnl::primitive_attr& attributes,
              const Hint&... hint, const Arguments&... arguments) {
#if DNNL_VERSION_MAJOR < 3
  const typename Primitive::desc described(arguments...);
  typename Primitive::primitive_desc way(described, attributes, engine, hint...);
#else
  typename Primitive::primitive_desc way(engine, arguments..., hint..., attributes);
#endif
  return visit(way);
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
      const auto try_way = [&](dnnl::primitive_desc& way) {
        while (!find_memory_for(way)) {
          if (threads > 1 || !way.next_impl()) return false;
        }
        execute(way);
        return true;
      };
      if (with_best_way(try_way)) return;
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
  bool learns() const { return call_.direction == ConvolutionCall::learning; }

  bool with_best_way(const std::function<bool(dnnl::primitive_desc&)>& visit) const {
    using Forward = dnnl::convolution_forward;
    const dnnl::memory::dims strides{1, 1};
    const dnnl::memory::dims before{is_short_ ? 0 : call_.padding_above(), 1};
    const dnnl::memory::dims after{is_short_ ? 0 : call_.padding_below(), 1};
    const Layout filters(filter_sides_, floats, Tag::any);
    const bool is_forward = call_.direction == ConvolutionCall::forward;
    const dnnl::primitive_attr attributes = attributes_with(is_forward);
    const auto from_forward = [&](Forward::primitive_desc& forward) {
      if (is_forward) return visit(forward);
      if (learns()) {
        return with_way<dnnl::convolution_backward_weights, Forward::primitive_desc>(
            visit, engine(), attributes, forward, direct, x_, filters, biases_, y_, strides, before,
            after);
      }
      return with_way<dnnl::convolution_backward_data, Forward::primitive_desc>(
          visit, engine(), attributes, forward, direct, x_, filters, y_, strides, before, after);
    };
    return with_way<Forward>(from_forward, engine(), attributes, dnnl::prop_kind::forward_training,
                             direct, x_, filters, biases_, y_, strides, before, after);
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
    scratchpad_ =
        used + wanted <= scratch.size() ? scratch.data() + used : resources_.spare(wanted).data();
    return scratchpad_ != nullptr;
  }

  void execute(const dnnl::primitive_desc& way) const {
    const auto at = [](const Layout& layout, void* data) {
      return dnnl::memory(layout, engine(), data);
    };
    dnnl::stream stream(engine());
    const std::int64_t in = call_.in_channels;
    dnnl::memory filters = at({filter_sides_, floats, dnnl::memory::dims{9 * in, 1, 3 * in, in}},
                              call_.filters + (is_short_ ? call_.padding_above() * 3 * in : 0));
    dnnl::memory blocked = at(blocked_, resources_.scratch.data());
    const bool makes_y = call_.direction == ConvolutionCall::forward;
    std::unordered_map<int, dnnl::memory> arguments{
        {call_.direction == ConvolutionCall::backward ? DNNL_ARG_DIFF_SRC : DNNL_ARG_SRC,
         at(x_, call_.x.data)},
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
    for (std::int64_t i = 0; learns() && i < call_.out_channels; ++i)
      call_.biases[i] += new_biases_[i];
  }

  const ConvolutionCall& call_;
  const CpuResources& resources_;
  /// oneDNN's fast code needs as many rows as the filters have. One row at an image's edge has only
  /// two, and so does without the filters' row that would see the padding.
  const bool is_short_ = learns() && call_.y.rows() == 1 && call_.x.rows() == 2;
  const dnnl::memory::dims filter_sides_{call_.out_channels, call_.in_channels, is_short_ ? 2 : 3,
                                         3};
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
