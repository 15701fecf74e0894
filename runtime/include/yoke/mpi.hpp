#pragma once

// yoke inside a program that has initialised MPI itself. Link yoke::mpi.

#include <concepts>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include <mpi.h>

#include <yoke/detail/job/embedding.hpp>
#include <yoke/yoke.hpp>

namespace yoke {

/// What one rank has of an input: an array of plain items, such as a vector or a std::span.
template <class Part>
concept LocalPart =
    std::ranges::contiguous_range<const Part> && std::ranges::sized_range<const Part> &&
    detail::Plain<std::ranges::range_value_t<const Part>>;

/// Runs `driver(cluster, datasets...)` once, on rank 0 of `communicator`, while all its ranks serve
/// it. Every rank of it calls this, from the thread that may call MPI; the driver runs on another.
///
/// Each dataset is the ranks' `parts` in the order of ranks. They are read where they lie, and
/// never after this returns. Of `args`, which stand for the command line, only rank 0's count.
///
/// What the driver throws is thrown here on rank 0, and as an Error or InputError on the others.
template <class Driver, LocalPart... Parts>
  requires std::invocable<Driver&, Cluster&, Dataset<std::ranges::range_value_t<const Parts>>...>
void run_on(MPI_Comm communicator, const std::vector<std::string>& args, Driver driver,
            const Parts&... parts) {
  const auto typed_driver = [&](Cluster& cluster, const std::vector<detail::SourcePtr>& sources) {
    [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      driver(cluster, Dataset<std::ranges::range_value_t<const Parts>>(sources[Index])...);
    }(std::index_sequence_for<Parts...>{});
  };
  detail::run_embedded(static_cast<const void*>(&communicator), args, typed_driver,
                       {detail::lend(std::ranges::data(parts), std::ranges::size(parts))...});
}

}  // namespace yoke
