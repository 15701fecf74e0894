#include "model.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include <onnxruntime_cxx_api.h>

#include <yoke/api/error.hpp>

namespace {

/// For a model that takes images of any size.
constexpr std::int64_t usual_side = 224;
constexpr std::int64_t most_side = 8192;
constexpr std::int64_t most_fixed_batch = 4096;

const Ort::Env& environment() {
  // Never destroyed: a task that lost to its backup may still be running at exit.
  static const auto* const made = new Ort::Env(ORT_LOGGING_LEVEL_FATAL, "classify");
  return *made;
}

template <class Call>
auto translating_errors(Call call) {
  try {
    return call();
  } catch (const Ort::Exception& error) {
    throw yoke::Error(std::string("ONNX Runtime: ") + error.what());
  }
}

void add_cuda_provider(Ort::SessionOptions& options, const Model::Gpu& gpu) {
  const OrtApi& api = Ort::GetApi();
  OrtCUDAProviderOptionsV2* made = nullptr;
  Ort::ThrowOnError(api.CreateCUDAProviderOptions(&made));
  const std::unique_ptr<OrtCUDAProviderOptionsV2, decltype(api.ReleaseCUDAProviderOptions)> cuda(
      made, api.ReleaseCUDAProviderOptions);
  // Batches differ in size, and timing every algorithm for each would take longer than the job.
  const std::string ordinal = std::to_string(gpu.ordinal);
  const std::array keys{"device_id", "use_tf32", "cudnn_conv_algo_search", "arena_extend_strategy"};
  const std::array values{ordinal.c_str(), "0", "HEURISTIC", "kSameAsRequested"};
  Ort::ThrowOnError(api.UpdateCUDAProviderOptions(made, keys.data(), values.data(), keys.size()));
  Ort::ThrowOnError(
      api.UpdateCUDAProviderOptionsWithValue(made, "user_compute_stream", gpu.stream));
  options.AppendExecutionProvider_CUDA_V2(*cuda);
}

Ort::Session open_session(const ModelFiles& files, const std::optional<Model::Gpu>& gpu) {
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1);
  if (gpu) add_cuda_provider(options, *gpu);
  if (!files.weights_name.empty()) {
    options.AddExternalInitializersFromFilesInMemory({std::string(files.weights_name)},
                                                     {const_cast<char*>(files.weights.data())},
                                                     {files.weights.size()});
  }
  Ort::Session session(environment(), files.model.data(), files.model.size(), options);
  if (session.GetInputCount() != 1 || session.GetOutputCount() == 0)
    throw yoke::Error("it needs one input, and an output");
  return session;
}

}  // namespace

struct Model::Session {
  Session(const ModelFiles& files, const std::optional<Gpu>& gpu)
      : session(open_session(files, gpu)),
        memory(gpu ? "Cuda" : "Cpu", OrtDeviceAllocator, gpu ? gpu->ordinal : 0, OrtMemTypeDefault),
        input(session.GetInputNameAllocated(0, Ort::AllocatorWithDefaultOptions()).get()),
        output(session.GetOutputNameAllocated(0, Ort::AllocatorWithDefaultOptions()).get()),
        output_dimensions(
            session.GetOutputTypeInfo(0).GetTensorTypeAndShapeInfo().GetDimensionsCount()) {
    if (gpu) options.AddConfigEntry("disable_synchronize_execution_providers", "1");
  }

  Ort::Value tensor(float* data, const std::vector<std::int64_t>& sides) const {
    std::size_t count = 1;
    for (const std::int64_t side : sides) count *= static_cast<std::size_t>(side);
    return Ort::Value::CreateTensor(memory, data, count, sides.data(), sides.size());
  }

  /// Makes `scores` if they are null.
  void run(const Ort::Value& planes, Ort::Value& scores) {
    const char* const input_name = input.c_str();
    const char* const output_name = output.c_str();
    session.Run(options, &input_name, &planes, 1, &output_name, &scores, 1);
  }

  Ort::Session session;
  Ort::MemoryInfo memory;
  Ort::RunOptions options;
  std::string input;
  std::string output;
  std::size_t output_dimensions;
};

bool Model::has_cuda_provider() {
  return std::ranges::count(Ort::GetAvailableProviders(), "CUDAExecutionProvider") > 0;
}

Model::Model(const ModelFiles& files, std::optional<Gpu> gpu)
    : session_(translating_errors([&] {
        environment();
        return std::make_shared<Session>(files, gpu);
      })) {}

ModelShape Model::find_shape() const {
  return translating_errors([&] {
    std::vector<std::int64_t> sides =
        session_->session.GetInputTypeInfo(0).GetTensorTypeAndShapeInfo().GetShape();
    const auto require = [](bool holds, const char* need) {
      if (!holds) throw yoke::Error(need);
    };
    const char* const planes_need = "its input must be floats of shape (batch, 3, side, side)";
    require(sides.size() == 4, planes_need);
    const std::int64_t batch = std::max<std::int64_t>(sides[0], 0);
    const std::int64_t side =
        std::max(sides[2], sides[3]) > 0 ? std::max(sides[2], sides[3]) : usual_side;
    require((sides[1] == 3 || sides[1] < 0) &&
                (sides[2] == sides[3] || std::min(sides[2], sides[3]) < 0) && side <= most_side &&
                batch <= most_fixed_batch,
            planes_need);

    sides = {batch > 0 ? batch : 2, 3, side, side};
    std::vector<float> blank(static_cast<std::size_t>(sides[0] * 3 * side * side));
    Ort::Value scores(nullptr);
    session_->run(session_->tensor(blank.data(), sides), scores);
    const Ort::TensorTypeAndShapeInfo made = scores.GetTensorTypeAndShapeInfo();
    const std::vector<std::int64_t> out = made.GetShape();
    require(made.GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT && out.size() >= 2 &&
                out[0] == sides[0] && out[1] > 0 &&
                static_cast<std::int64_t>(made.GetElementCount()) == out[0] * out[1],
            "its first output must be floats of shape (batch, classes)");
    return ModelShape{static_cast<std::uint32_t>(side), static_cast<std::uint32_t>(out[1]),
                      static_cast<std::uint32_t>(batch)};
  });
}

void Model::run(const ModelShape& shape, std::size_t images, float* planes, float* scores) const {
  const std::size_t each = shape.batch > 0 ? shape.batch : images;
  std::vector<std::int64_t> out{static_cast<std::int64_t>(each), shape.classes};
  out.resize(std::max(session_->output_dimensions, out.size()), 1);
  translating_errors([&] {
    for (std::size_t first = 0; first < images; first += each) {
      Ort::Value made = session_->tensor(scores + first * shape.classes, out);
      session_->run(session_->tensor(planes + first * 3 * shape.pixels(),
                                     {out[0], 3, shape.side, shape.side}),
                    made);
    }
  });
}
