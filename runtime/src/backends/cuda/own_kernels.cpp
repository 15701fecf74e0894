#include "backends/cuda/own_kernels.hpp"

#include <algorithm>
#include <utility>

namespace yoke::detail {
namespace {

void gather_side(GpuState& state, const SourceCore& source, DeviceBatch& to) {
  const std::uint64_t rows = source.shape().positions;
  if (rows == 0) return to.reshape({.columns = {{}}});
  Workbench bench(state.gpu, state.gpu.control);
  const DeviceSlices slices = state.resident.bring(source, bench);
  const Gather gather(bench, pick_columns(slices, nullptr), count_rows(slices));
  if (gather.awaits_sizes()) bench.wait();
  to.reshape(gather.shape());
  gather.enqueue_copy(to);
  bench.wait();
}

std::vector<DeviceBatch> sides_on_gpu(GpuState& state, const Stage& stage) {
  std::vector<DeviceBatch> sides = std::exchange(state.sides, {});
  if (std::exchange(state.sides_of, {}) == stage.plan.attempt) return sides;
  sides.clear();
  if (stage.plan.job.sides.empty()) return sides;
  if (!stage.given_sides()) throw DeviceUnfit("the side data did not reach it");
  const std::vector<SourcePtr>& sources = stage.side_sources();
  // The rank's devices share what the host gathers, so that serves where nothing lies here.
  const bool gathers_here = std::ranges::any_of(
      sources, [&](const SourcePtr& source) { return source && state.resident.has_any(source); });
  for (const HostBatch& side : gathers_here ? *stage.given_sides() : *stage.sides()) {
    const SourcePtr& source = sources[sides.size()];
    DeviceBatch& copy = sides.emplace_back(state.gpu);
    if (gathers_here && source) {
      gather_side(state, *source, copy);
    } else {
      copy.reshape(BatchShape::of(side));
      copy.upload(side);
    }
  }
  return sides;
}

}  // namespace

void check_last_error(const char* action) {
  const cudaError_t status = cudaGetLastError();
  if (status != cudaErrorNotReady) check_launch(status, action);
}

void call_blocking(const char* action, const std::function<void()>& call) {
  try {
    call();
  } catch (...) {
    cudaDeviceSynchronize();
    throw;
  }
  check_last_error(action);
  check_cuda(cudaDeviceSynchronize(), action);
}

std::shared_ptr<JobSetup> set_up_job(GpuState& state, const Stage& stage, const GpuDevice& device) {
  const StagePlan& plan = stage.plan;
  const SetUp<GpuDevice> set_up = stage.type.cuda->set_up;
  if (const auto kept = state.setups.find(plan.job.key); kept != state.setups.end()) {
    if (kept->second->version == std::get<MapItems>(plan.step).setup_version) return kept->second;
    state.setups.erase(kept);
  }
  auto setup = std::make_shared<JobSetup>(
      JobSetup{std::get<MapItems>(plan.step).setup_version, sides_on_gpu(state, stage)});
  setup->reserved = state.gpu.memory.reserve(plan.job.needs.reserve_bytes);
  if (set_up == nullptr) return setup;

  std::vector<RowsView> sides;
  sides.reserve(setup->sides.size());
  for (const DeviceBatch& side : setup->sides) sides.push_back(side.rows());
  call_blocking("setting the job up",
                [&] { setup->state = set_up(plan.job.bytes.data(), sides.data(), device); });
  if (!setup->state) throw DeviceUnfit("the job's setup declined it");
  return state.setups[plan.job.key] = setup;
}

void OwnKernelBatch::enqueue(const RowsView* sides, void* state) {
  holds_emits = stage_.plan.repeats_to_screen();
  try {
    lane_.enqueue([&] { call(sides, state); });
  } catch (const OutOfDeviceMemory& error) {
    // A transform's rows can be thrown away, but not what was reduced already.
    if (way_ != Way::host || stage_.type.form == JobForm::transform) throw;
    throw DeviceUnfit(error.what());
  } catch (...) {
    // A library of the job's may be the first to meet a broken GPU, which is not the job's fault.
    check_cuda(cudaDeviceSynchronize(), "running the job's map_batch");
    throw;
  }
  stage_.check(news.fault);
  if (way_ == Way::host) output_.on_host->check_spills();
}

void OwnKernelBatch::call(const RowsView* sides, void* state) {
  const BatchShape& shape = lane_.input().shape();
  if (shape.rows() == 0) return;
  const BatchCall call{*this,
                       stage_.plan.job.bytes.data(),
                       sides,
                       stage_.plan.shape(),
                       state,
                       static_cast<std::uint32_t>(shape.rows()),
                       shape.first_index,
                       lane_.stream().get()};
  constexpr const char* action = "running the job's map_batch";
  wait_if_blocking();
  if (stage_.plan.job.needs.blocking)
    return call_blocking(action, [&] { stage_.type.cuda->map_batch(call); });
  stage_.type.cuda->map_batch(call);
  check_last_error(action);
}

/// Blocking code does not order itself behind the lane's stream.
void OwnKernelBatch::wait_if_blocking() const {
  if (stage_.plan.job.needs.blocking) lane_.stream().wait();
}

RowsView OwnKernelBatch::items() {
  asked_for_items_ = true;
  const RowsView rows = lane_.input().on_device().rows();
  wait_if_blocking();
  return rows;
}

RowsView OwnKernelBatch::host_items() {
  const HostBatch& batch = lane_.input().on_host();
  if (host_views_.empty()) host_views_ = batch.views();
  return {host_views_.data(), batch.rows()};
}

OriginsView OwnKernelBatch::host_origins() { return lane_.input().on_host().origins_view(); }

void* OwnKernelBatch::scratch(std::size_t bytes) { return lane_.scratch(bytes); }

void OwnKernelBatch::choose(Way way) {
  if (way_ != Way::none && (way_ != way || way == Way::values)) {
    throw Error(
        "on a GPU, one call of map_batch may emit on the host, or use emit.for_kernel(), or call "
        "emit.values() once, but not several of these");
  }
  way_ = way;
}

void* OwnKernelBatch::values(std::uint64_t rows, std::uint64_t row_bytes) {
  choose(Way::values);
  return lane_.prepare_values(rows, row_bytes);
}

CpuSink OwnKernelBatch::host_sink() {
  choose(Way::host);
  if (!output_.on_host) output_.on_host.emplace(stage_);
  if (stage_.type.form == JobForm::transform)
    output_.rows = std::make_shared<EmittedRows>(stage_, lane_.input().shape().first_index);
  return output_.on_host->sink(output_.rows.get(), news);
}

GpuBatchCore::KernelOutput OwnKernelBatch::for_kernel() {
  choose(Way::kernels);
  KernelOutput output{lane_.prepare_emits(output_.room, output_.segment), {}};
  const BatchShape& shape = lane_.input().shape();
  output.origins.first_index = shape.first_index;
  // The origins travel with the items.
  if (shape.origin_bytes > 0) {
    asked_for_items_ = true;
    output.origins = lane_.input().on_device().origins();
  }
  wait_if_blocking();
  return output;
}

}  // namespace yoke::detail
