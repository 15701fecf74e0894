#pragma once

#include <memory>
#include <stdexcept>
#include <string>

#include <mpi.h>

#include <yoke/comm/transport.hpp>

namespace yoke::detail {

inline void check(int status, const char* call) {
  if (status == MPI_SUCCESS) return;
  std::string text(MPI_MAX_ERROR_STRING, '\0');
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  text.resize(static_cast<std::size_t>(length));
  throw std::runtime_error(std::string(call) + " failed: " + text);
}

/// See LentCommunicator::make_transport().
std::unique_ptr<Transport> make_guest_transport(MPI_Comm communicator);

}  // namespace yoke::detail
