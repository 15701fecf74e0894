#include <array>

#include <cub/device/device_radix_sort.cuh>

#include "support.hpp"

namespace cuda_on_host::test {
namespace {

using Cub = Fixture;
using Three = std::array<std::uint64_t, 3>;
using Keys = cub::DoubleBuffer<std::uint64_t>;

Keys new_keys() { return {on_device<std::uint64_t>(3), on_device<std::uint64_t>(3)}; }

std::size_t storage_bytes() {
  Keys none;
  std::size_t bytes = 0;
  ok(cub::DeviceRadixSort::SortKeys(nullptr, bytes, none, 3));
  return bytes;
}

cudaError_t sort(Keys& keys, std::size_t allocated_bytes, std::size_t claimed_bytes,
                 cudaStream_t stream = nullptr) {
  return cub::DeviceRadixSort::SortKeys(on_device<std::byte>(allocated_bytes), claimed_bytes, keys,
                                        3, 0, 64, stream);
}

TEST_F(Cub, SortsOnItsStreamIntoTheCurrentBuffer) {
  const Three unsorted{std::uint64_t{1} << 63, 7, 2};
  Keys keys = new_keys();
  const auto current = [&] { return fetch(reinterpret_cast<Three*>(keys.Current())); };
  ok(cudaMemcpy(keys.Current(), &unsorted, sizeof unsorted, cudaMemcpyHostToDevice));
  ok(cudaDeviceSynchronize());
  cudaStream_t stream = new_stream();

  ok(sort(keys, storage_bytes(), storage_bytes(), stream));
  EXPECT_NE(current().front(), 2U);
  ok(cudaStreamSynchronize(stream));
  EXPECT_EQ(current(), (Three{2, 7, std::uint64_t{1} << 63}));
}

TEST_F(Cub, CatchesHostPointersAndTooLittleStorage) {
  Keys keys = new_keys();
  EXPECT_EQ(sort(keys, storage_bytes(), storage_bytes() - 1), cudaErrorInvalidValue);
  expect_caught("SortKeys", [] {
    Keys fitting = new_keys();
    sort(fitting, storage_bytes() - 1, storage_bytes());
  });
  expect_caught("SortKeys got a host pointer", [] {
    Three on_host{};
    Keys mixed(on_host.data(), on_device<std::uint64_t>(3));
    sort(mixed, storage_bytes(), storage_bytes());
  });
}

}  // namespace
}  // namespace cuda_on_host::test
