#include "module/entry.hpp"

#include <yoke/comm/mpi_transport.hpp>

namespace yoke::detail {

extern "C" [[gnu::visibility("default")]] void yoke_make_mpi_transport(
    std::unique_ptr<Transport>& made) {
  made = make_mpi_transport();
}

}  // namespace yoke::detail
