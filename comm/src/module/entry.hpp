#pragma once

// A Python wheel must work where there is no MPI. So its programs have loader.cpp in place of the
// MPI transport, which lies in a library of its own beside them.

#include <memory>

#include <yoke/comm/transport.hpp>

namespace yoke::detail {

inline constexpr const char* mpi_module_name = "libyoke_mpi.so";
inline constexpr const char* mpi_module_entry = "yoke_make_mpi_transport";
using MpiModuleEntry = void (*)(std::unique_ptr<Transport>& made);

}  // namespace yoke::detail
