#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "backends/cuda/discovery.hpp"
#include "backends/cuda/gpu_executor.hpp"
#include "backends/cuda/gpu_tiles.hpp"
#include "backends/cuda/kernels.hpp"
#include "backends/cuda/operators/executor.hpp"
#include "backends/cuda/peer_link.hpp"
#include "device/gpu_backend.hpp"

namespace yoke::detail {
namespace {

/// Also clears it as the thread's last error.
std::string take_error(cudaError_t status, const char* action) {
  cudaGetLastError();
  return fmt::format("CUDA error {} while {}: {}", static_cast<int>(status), action,
                     cudaGetErrorString(status));
}

int architecture_of(const cudaDeviceProp& properties) {
  return 10 * properties.major + properties.minor;
}

/// A GPU that drives a display ends any kernel after 2 to 5 s.
std::optional<double> watchdog_seconds_of(int ordinal) {
  int has_watchdog = 0;
  check_cuda(cudaDeviceGetAttribute(&has_watchdog, cudaDevAttrKernelExecTimeout, ordinal),
             "asking for the GPU's properties");
  return has_watchdog != 0 ? std::optional(1.0) : std::nullopt;
}

class CudaEngine final : public Engine {
 public:
  CudaEngine(int ordinal, const cudaDeviceProp& properties, std::uint64_t memory_bytes,
             const Settings& settings)
      : Engine(settings.streams),
        name_(properties.name),
        watchdog_seconds_(watchdog_seconds_of(ordinal)),
        state_(memory_bytes, static_cast<unsigned>(properties.multiProcessorCount), lane_count(),
               settings),
        link_(state_, settings.nccl),
        device_{ordinal, name_, architecture_of(properties), memory_bytes,
                state_.gpu.control.get()} {}
  CudaEngine(const CudaEngine&) = delete;
  CudaEngine& operator=(const CudaEngine&) = delete;
  ~CudaEngine() override { cudaSetDevice(device_.ordinal); }

  MemoryBudget& budget() override { return state_.gpu.memory.budget(); }
  DeviceStore& store() override { return state_.store; }
  std::optional<double> watchdog_seconds() const override { return watchdog_seconds_; }
  void trim_host_memory(std::uint64_t most_bytes) override {
    state_.gpu.inputs.trim(most_bytes);
    state_.gpu.outputs.trim(most_bytes);
  }
  CopiedBytes take_copied() override {
    state_.gpu.copied.down += state_.keeper.take_downloaded_bytes();
    return std::exchange(state_.gpu.copied, {});
  }

  void report_losses_to(std::shared_ptr<BlockLoss> loss) override {
    state_.keeper.report_losses_to(std::move(loss));
  }
  void close_store() override { state_.keeper.close(); }
  ResidentBlock find_results(const SourcePtr& source, ItemRange range,
                             const InputRules& rules) override {
    return state_.resident.find(source, range, rules.spelled_out);
  }

  std::unique_ptr<StageExecutor> open(const Stage& stage, SeatId seat) override {
    select();

    std::erase_if(state_.join_tables, [](const auto& kept) { return kept.first.expired(); });
    if (std::holds_alternative<ComputeTiles>(stage.plan.step))
      return open_gpu_tiles(state_, device_, stage, lane_count());
    if (!stage.plan.maps()) return open_operator(state_, seat, stage);
    return open_gpu_executor(state_, seat, device_, stage);
  }

  /// A job's own kernels may share a `setup` or device globals with another job of its type.
  bool may_overlap(const Stage& stage, const Stage& other) const override {
    return stage.plan.job.key != other.plan.job.key ||
           (stage.type.cuda != nullptr && stage.type.cuda->map != nullptr);
  }

  void take_step(const PeerStep& step, const std::function<bool()>& interrupted,
                 PeerReply& reply) override {
    select();
    link_.take_step(step, interrupted, reply);
  }

 private:
  void select() const { check_cuda(cudaSetDevice(device_.ordinal), "selecting the GPU"); }

  std::string name_;
  std::optional<double> watchdog_seconds_;
  GpuState state_;
  PeerLink link_;
  GpuDevice device_;
};

class CudaBackend final : public GpuBackend {
 public:
  CudaVersions versions() const override {
    CudaVersions versions{.runtime = CUDART_VERSION};
    cudaDriverGetVersion(&versions.driver);
    return versions;
  }

  std::vector<GpuInfo> discover() const override { return discover_gpus(); }

  std::unique_ptr<Engine> open(const GpuInfo& gpu, const Settings& settings) const override {
    check_cuda(cudaSetDevice(gpu.ordinal), "selecting the GPU");
    const cudaDeviceProp properties = properties_of(gpu.ordinal);
    const cudaError_t probed = probe_kernel_image();
    if (lacks_kernel_image(probed)) {
      const int architecture = architecture_of(properties);
      throw Error(
          fmt::format("this program has no sm_{0} code; {1}add {0} to CMAKE_CUDA_ARCHITECTURES",
                      architecture, architecture < 75 ? "build with CUDA 12 and " : ""));
    }
    check_cuda(probed, "loading a kernel");

    std::size_t free_bytes = 0;
    std::size_t total_bytes = 0;
    check_cuda(cudaMemGetInfo(&free_bytes, &total_bytes), "measuring free memory");
    const std::uint64_t memory_bytes = std::min<std::uint64_t>(
        settings.memory.value_or(default_gpu_memory).of(total_bytes), free_bytes);
    return std::make_unique<CudaEngine>(gpu.ordinal, properties, memory_bytes, settings);
  }
};

}  // namespace

void check_cuda(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  const std::string message = take_error(status, action);
  // This frees nothing and waits for nothing, and fails only in a context that is beyond use.
  if (cudaFree(nullptr) == cudaSuccess) throw DeviceCallFailed(message);
  cudaGetLastError();
  throw StickyDeviceFailure(message);
}

void check_launch(cudaError_t status, const char* action) {
  constexpr std::array refusals{cudaErrorInvalidValue,           cudaErrorMemoryAllocation,
                                cudaErrorInvalidConfiguration,   cudaErrorInvalidDeviceFunction,
                                cudaErrorNoKernelImageForDevice, cudaErrorLaunchOutOfResources};
  if (std::ranges::count(refusals, status) > 0) throw DeviceUnfit(take_error(status, action));
  check_cuda(status, action);
}

const GpuBackend& cuda_backend() {
  static const CudaBackend backend;
  return backend;
}

}  // namespace yoke::detail
