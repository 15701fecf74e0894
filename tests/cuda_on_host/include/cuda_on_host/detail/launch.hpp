// The templates of the CUDA runtime that take a kernel.
#pragma once

#include <cstddef>
#include <type_traits>

#include <cuda_on_host/detail/host_api.hpp>

namespace cuda_on_host::detail {

/// A kernel with its own copy of the arguments.
class KernelCall {
 public:
  virtual ~KernelCall() = default;
  virtual void run_thread() const = 0;
};

template <class Function>
class BoundKernelCall final : public KernelCall {
 public:
  explicit BoundKernelCall(const Function& function) : function_(function) {}
  void run_thread() const override { function_(); }

 private:
  Function function_;
};

/// Aborts if the argument at `index` is a host pointer, or a struct that seems to hold one.
void check_pointer_argument(int index, const void* pointer);
void check_struct_argument(int index, const void* bytes, std::size_t size);

template <class T>
void check_argument(int index, const T& argument) {
  if constexpr (std::is_convertible_v<T, const void*> && std::is_pointer_v<T>) {
    check_pointer_argument(index, argument);  // NOLINT(bugprone-multi-level-*): any pointer
  } else if constexpr (std::is_class_v<T> && std::is_trivially_copyable_v<T> &&
                       alignof(T) >= alignof(void*)) {
#if __has_builtin(__builtin_clear_padding)
    T copy = argument;
    __builtin_clear_padding(&copy);  // Padding often holds a stale stack address.
    check_struct_argument(index, &copy, sizeof(T));
#else
    if constexpr (std::has_unique_object_representations_v<T>) {
      check_struct_argument(index, &argument, sizeof(T));
    }
#endif
  }
}

/// A kernel of any type, only to tell it from others.
using KernelId = void (*)();

/// Takes ownership of `call`.
cudaError_t launch(const cudaLaunchConfig_t* config, KernelId kernel, const KernelCall* call,
                   std::size_t argument_bytes);
cudaError_t kernel_attributes(cudaFuncAttributes* attributes, KernelId kernel);
cudaError_t set_kernel_attribute(KernelId kernel, cudaFuncAttribute attribute, int value);
cudaError_t occupancy(int* blocks, KernelId kernel, int block_threads, std::size_t shared_bytes);

template <class... Params>
cudaError_t bind_and_launch(const cudaLaunchConfig_t* config, void (*kernel)(Params...),
                            const std::type_identity_t<Params>&... params) {
  [[maybe_unused]] int index = 0;
  (check_argument(index++, params), ...);
  std::size_t bytes = 0;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a parameter may well be a pointer.
  ((bytes += (alignof(Params) - bytes % alignof(Params)) % alignof(Params) + sizeof(Params)), ...);
  return launch(config, reinterpret_cast<KernelId>(kernel),
                new BoundKernelCall([kernel, params...] { kernel(params...); }), bytes);
}

}  // namespace cuda_on_host::detail

// NOLINTBEGIN(readability-identifier-naming)

template <class... Params, class... Args>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Params...),
                               Args&&... args) {
  return cuda_on_host::detail::bind_and_launch<Params...>(config, kernel,
                                                          static_cast<Args&&>(args)...);
}

template <class Kernel>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, Kernel* kernel) {
  using cuda_on_host::detail::KernelId;
  return cuda_on_host::detail::kernel_attributes(attributes, reinterpret_cast<KernelId>(kernel));
}

/// Holds for the current device only.
template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel* kernel, cudaFuncAttribute attribute, int value) {
  using cuda_on_host::detail::KernelId;
  return cuda_on_host::detail::set_kernel_attribute(reinterpret_cast<KernelId>(kernel), attribute,
                                                    value);
}

template <class Kernel>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Kernel kernel,
                                                          int block_threads,
                                                          std::size_t shared_bytes) {
  using cuda_on_host::detail::KernelId;
  return cuda_on_host::detail::occupancy(blocks, reinterpret_cast<KernelId>(kernel), block_threads,
                                         shared_bytes);
}

// NOLINTEND(readability-identifier-naming)
