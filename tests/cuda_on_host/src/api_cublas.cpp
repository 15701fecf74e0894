// cuBLAS: handles, and one matrix product as work on a stream.
#include <algorithm>
#include <cstdint>

#include <cuda_on_host/detail/cublas_api.hpp>

#include "report.hpp"
#include "runtime.hpp"

using namespace cuda_on_host::detail;

namespace {

CublasHandle& live(Runtime& runtime, const char* call, cublasHandle_t handle) {
  const auto found = runtime.cublas_handles.find(handle);
  if (found == runtime.cublas_handles.end()) {
    broken_rule("%s got a handle that is destroyed or unknown", call);
  }
  return found->second;
}

/// Column-major. `rows` and `columns` are those after any transposition.
template <class Number>
struct Matrix {
  Number* data;
  int rows;
  int columns;
  int stride;
  bool transposed = false;

  bool is_valid() const {
    return rows >= 0 && columns >= 0 && stride >= std::max(1, transposed ? columns : rows);
  }
  std::ptrdiff_t index(std::ptrdiff_t row, std::ptrdiff_t column) const {
    return transposed ? row * stride + column : column * stride + row;
  }
  Number& operator()(int row, int column) const { return data[index(row, column)]; }
  std::size_t bytes() const {
    if (rows == 0 || columns == 0) return 0;
    return static_cast<std::size_t>(index(rows - 1, columns - 1) + 1) * sizeof(Number);
  }
};

struct Product {
  CublasHandle handle;
  float alpha;
  float beta;
  Matrix<const float> a;
  Matrix<const float> b;
  Matrix<float> c;

  /// Checked again when the work runs, because memory may have been freed while it was waiting.
  std::vector<Allocation*> memory(const Runtime& runtime) const {
    const auto find = [&](const void* begin, std::size_t bytes) {
      return runtime.memory.require_on_device("cublasSgemm", handle.device, begin, bytes);
    };
    return {find(a.data, a.bytes()), find(b.data, b.bytes()), find(c.data, c.bytes()),
            find(handle.workspace, handle.workspace_bytes)};
  }

  /// Sums backward, since cuBLAS promises no order.
  void compute() const {
    for (int column = 0; column < c.columns; ++column) {
      for (int row = 0; row < c.rows; ++row) {
        float sum = 0;
        for (int i = a.columns - 1; i >= 0; --i) sum += a(row, i) * b(i, column);
        c(row, column) = beta == 0 ? alpha * sum : alpha * sum + beta * c(row, column);
      }
    }
  }
};

}  // namespace

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  const Lock lock;
  Runtime& runtime = lock.runtime();
  const int device = this_thread().device;
  if (runtime.sticky_error != cudaSuccess || runtime.devices_without_cublas.contains(device)) {
    return CUBLAS_STATUS_NOT_INITIALIZED;
  }
  *handle = reinterpret_cast<cublasHandle_t>(new_handle());  // NOLINT(performance-no-int-to-ptr)
  runtime.cublas_handles[*handle] = {device};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  const Lock lock;
  Runtime& runtime = lock.runtime();
  const int device = live(runtime, "cublasDestroy", handle).device;
  runtime.cublas_handles.erase(handle);
  ++runtime.counters.device_syncs;
  runtime.finish(runtime.timeline.device_frontier(device));
  return CUBLAS_STATUS_SUCCESS;
}

const char* cublasGetStatusString(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return "success";
  if (status == CUBLAS_STATUS_NOT_INITIALIZED) return "the library was not initialized";
  return status == CUBLAS_STATUS_INVALID_VALUE ? "an invalid value" : "the function failed to run";
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  const Lock lock;
  live(lock.runtime(), "cublasSetMathMode", handle);
  if (mode != CUBLAS_DEFAULT_MATH && mode != CUBLAS_PEDANTIC_MATH) {
    broken_rule("cuBLAS's math mode %d is not supported", mode);
  }
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
  const Lock lock;
  CublasHandle& state = live(lock.runtime(), "cublasSetStream", handle);
  state = {state.device, stream};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t handle, void* workspace, std::size_t bytes) {
  const Lock lock;
  CublasHandle& state = live(lock.runtime(), "cublasSetWorkspace", handle);
  if (reinterpret_cast<std::uintptr_t>(workspace) % 256 != 0) return CUBLAS_STATUS_INVALID_VALUE;
  lock.runtime().memory.require_on_device("cublasSetWorkspace", state.device, workspace, bytes);
  state.workspace = workspace;
  state.workspace_bytes = bytes;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSgemm_v2(cublasHandle_t handle, cublasOperation_t a_operation,
                              cublasOperation_t b_operation, int m, int n, int k,
                              const float* alpha, const float* a, int lda, const float* b, int ldb,
                              const float* beta, float* c, int ldc) {
  const Lock lock;
  Runtime& runtime = lock.runtime();
  const Product product{live(runtime, "cublasSgemm", handle),
                        *alpha,
                        *beta,
                        {a, m, k, lda, a_operation != CUBLAS_OP_N},
                        {b, k, n, ldb, b_operation != CUBLAS_OP_N},
                        {c, m, n, ldc}};
  if (runtime.sticky_error != cudaSuccess) return CUBLAS_STATUS_EXECUTION_FAILED;
  const int device = product.handle.device;
  const StreamId stream = runtime.stream("cublasSgemm", product.handle.stream);
  if (this_thread().device != device || runtime.timeline.device_of(stream) != device) {
    broken_rule("cublasSgemm got a handle of device %d, with another's stream or another current",
                device);
  }
  if (!product.a.is_valid() || !product.b.is_valid() || !product.c.is_valid()) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  product.memory(runtime);
  runtime.timeline.enqueue(stream, Timeline::WorkKind::kernel, [&runtime, product] {
    if (runtime.sticky_error != cudaSuccess) return;
    const Access access(product.memory(runtime));
    product.compute();
  });
  return CUBLAS_STATUS_SUCCESS;
}
