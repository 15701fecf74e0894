#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <yoke/comm/transport.hpp>

namespace yoke::detail {

/// A private duplicate of a communicator of a program that runs MPI itself, so that neither sees
/// the other's messages. Every call is collective, and so is the end of its life.
class LentCommunicator {
 public:
  /// `communicator` points to an MPI_Comm. Throws std::invalid_argument if it cannot be used from
  /// this thread now.
  explicit LentCommunicator(const void* communicator);
  LentCommunicator(const LentCommunicator&) = delete;
  LentCommunicator& operator=(const LentCommunicator&) = delete;
  ~LentCommunicator();

  /// Each rank's `own`, by rank.
  std::vector<std::uint64_t> gather_all(std::uint64_t own) const;
  /// Rank 0's `text`.
  std::string broadcast(std::string text) const;

  /// Its close() leaves MPI running, with no message unreceived. Since the program cannot go on
  /// without a rank, the loss of one aborts it, at the latest then.
  std::unique_ptr<Transport> make_transport() const;

 private:
  struct Handle;
  std::unique_ptr<Handle> handle_;
};

}  // namespace yoke::detail
