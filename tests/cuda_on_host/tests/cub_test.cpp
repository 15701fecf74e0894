#include <array>
#include <functional>

#include <cub/device/device_radix_sort.cuh>

#include "support.hpp"

namespace cuda_on_host::test {
namespace {

using Cub = Fixture;
using Word = unsigned long long;
template <class T>
using Three = std::array<T, 3>;

template <class T>
T* three_on_device(const Three<T>& values) {
  T* const array = on_device<T>(3);
  ok(cudaMemcpy(array, &values, sizeof values, cudaMemcpyHostToDevice));
  ok(cudaDeviceSynchronize());
  return array;
}

template <class T>
Three<T> fetch_three(T* array) {
  return fetch(reinterpret_cast<Three<T>*>(array));
}

/// Gives `call` the storage that it asks for, and `extra_bytes`. It is told of `claimed_bytes`
/// more.
cudaError_t with_storage(const std::function<cudaError_t(void*, std::size_t&)>& call,
                         int extra_bytes = 0, int claimed_bytes = 0) {
  std::size_t bytes = 0;
  ok(call(nullptr, bytes));
  bytes += static_cast<std::size_t>(extra_bytes);
  auto* const storage = on_device<std::byte>(bytes);
  return call(storage, bytes += static_cast<std::size_t>(claimed_bytes));
}

TEST_F(Cub, SortsPairsStablyOnItsStreamByTheirLowBits) {
  cub::DoubleBuffer<Word> keys(three_on_device<Word>({0x107, 7, 0x202}), on_device<Word>(3));
  cub::DoubleBuffer<std::uint32_t> values(three_on_device<std::uint32_t>({0, 1, 2}),
                                          on_device<std::uint32_t>(3));
  cudaStream_t stream = new_stream();
  ok(with_storage([&](void* storage, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(storage, bytes, keys, values, 3, 0, 8, stream);
  }));
  EXPECT_NE(fetch_three(keys.Current()).front(), 0x202U);
  ok(cudaStreamSynchronize(stream));
  EXPECT_EQ(fetch_three(keys.Current()), (Three<Word>{0x202, 0x107, 7}));
  EXPECT_EQ(fetch_three(values.Current()), (Three<std::uint32_t>{2, 0, 1}));
}

TEST_F(Cub, MergesByAComparisonAndAddsUpInPlace) {
  Word* const words = three_on_device<Word>({2, 9, 4});
  ok(with_storage([&](void* storage, std::size_t& bytes) {
    return cub::DeviceMergeSort::SortKeys(storage, bytes, words, 3, std::greater());
  }));
  EXPECT_EQ(fetch_three(words), (Three<Word>{9, 4, 2}));
  ok(with_storage([&](void* storage, std::size_t& bytes) {
    return cub::DeviceScan::ExclusiveSum(storage, bytes, words, words, 3);
  }));
  EXPECT_EQ(fetch_three(words), (Three<Word>{0, 9, 13}));
}

auto add_up(Word* words) {
  return [words](void* storage, std::size_t& bytes) {
    return cub::DeviceScan::ExclusiveSum(storage, bytes, words, words, 3);
  };
}

TEST_F(Cub, CatchesHostPointersAndTooLittleStorage) {
  EXPECT_EQ(with_storage(add_up(on_device<Word>(3)), -1), cudaErrorInvalidValue);
  expect_caught("ExclusiveSum", [] { with_storage(add_up(on_device<Word>(3)), -1, 1); });
  expect_caught("ExclusiveSum got a host pointer", [] {
    Three<Word> on_host{};
    with_storage(add_up(on_host.data()));
  });
}

}  // namespace
}  // namespace cuda_on_host::test
