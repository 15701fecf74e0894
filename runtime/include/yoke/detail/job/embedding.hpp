#pragma once

// run_on() with its types erased.

#include <cstdint>
#include <functional>
#include <string>
#include <type_traits>
#include <vector>

#include <yoke/api/cluster.hpp>

namespace yoke::detail {

struct LentItems {
  const void* data = nullptr;
  std::uint64_t count = 0;
  std::uint64_t item_bytes = 0;
  /// For a copy of some of them.
  void (*clear_padding)(void* items, std::uint64_t count) = nullptr;
};

template <class Item>
LentItems lend(const Item* items, std::uint64_t count) {
  return {items, count, sizeof(Item), [](void* copy, std::uint64_t copied) {
            if constexpr (std::is_class_v<Item>) clear_padding(static_cast<Item*>(copy), copied);
          }};
}

using EmbeddedDriver = std::function<void(Cluster&, const std::vector<SourcePtr>&)>;

/// `communicator` points to an MPI_Comm.
void run_embedded(const void* communicator, const std::vector<std::string>& args,
                  const EmbeddedDriver& driver, const std::vector<LentItems>& inputs);

}  // namespace yoke::detail
