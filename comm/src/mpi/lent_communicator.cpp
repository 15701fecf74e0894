#include <stdexcept>

#include <yoke/comm/lent_communicator.hpp>

#include "mpi_calls.hpp"

namespace yoke::detail {
namespace {

void require_usable(MPI_Comm communicator) {
  int initialised = 0;
  int finalised = 0;
  MPI_Initialized(&initialised);
  MPI_Finalized(&finalised);
  if (initialised == 0 || finalised != 0)
    throw std::invalid_argument("call it between MPI_Init and MPI_Finalize, or use yoke::main");
  int level = 0;
  int is_main = 0;
  MPI_Query_thread(&level);
  MPI_Is_thread_main(&is_main);
  if (level < MPI_THREAD_SERIALIZED && is_main == 0)
    throw std::invalid_argument("call it from the thread that initialised MPI");
  if (communicator == MPI_COMM_NULL)
    throw std::invalid_argument("the communicator is MPI_COMM_NULL; only its members may call it");
  int is_between_groups = 0;
  check(MPI_Comm_test_inter(communicator, &is_between_groups), "MPI_Comm_test_inter");
  if (is_between_groups != 0)
    throw std::invalid_argument("it needs an intracommunicator; MPI_Intercomm_merge makes one");
}

}  // namespace

struct LentCommunicator::Handle {
  MPI_Comm communicator = MPI_COMM_NULL;
};

LentCommunicator::LentCommunicator(const void* communicator) : handle_(std::make_unique<Handle>()) {
  MPI_Comm lent = *static_cast<const MPI_Comm*>(communicator);
  require_usable(lent);
  // MPI_Comm_dup would call the callbacks of the program's attributes.
  check(MPI_Comm_split(lent, 0, 0, &handle_->communicator), "MPI_Comm_split");
}

LentCommunicator::~LentCommunicator() { MPI_Comm_free(&handle_->communicator); }

std::vector<std::uint64_t> LentCommunicator::gather_all(std::uint64_t own) const {
  int ranks = 0;
  check(MPI_Comm_size(handle_->communicator, &ranks), "MPI_Comm_size");
  std::vector<std::uint64_t> all(static_cast<std::size_t>(ranks));
  check(MPI_Allgather(&own, 1, MPI_UINT64_T, all.data(), 1, MPI_UINT64_T, handle_->communicator),
        "MPI_Allgather");
  return all;
}

std::string LentCommunicator::broadcast(std::string text) const {
  auto size = static_cast<int>(text.size());
  check(MPI_Bcast(&size, 1, MPI_INT, 0, handle_->communicator), "MPI_Bcast");
  text.resize(static_cast<std::size_t>(size));
  check(MPI_Bcast(text.data(), size, MPI_CHAR, 0, handle_->communicator), "MPI_Bcast");
  return text;
}

std::unique_ptr<Transport> LentCommunicator::make_transport() const {
  return make_guest_transport(handle_->communicator);
}

}  // namespace yoke::detail
