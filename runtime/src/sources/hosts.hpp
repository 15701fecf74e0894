#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <yoke/comm/transport.hpp>
#include <yoke/detail/data/buffer.hpp>

namespace yoke::detail {

/// What one rank's file sources know of the cluster.
class Hosts {
 public:
  virtual ~Hosts() = default;

  virtual Rank rank() const = 0;
  /// By rank. Only rank 0 knows them.
  virtual const std::vector<std::string>& host_names() const = 0;
  /// This rank's shuffle.spill_dir.
  virtual const std::string& spill_folder() const = 0;
  /// Has `to` call answer_file_request(), and returns what that gave or throws what it threw.
  /// Blocks, so the loop's thread must not call it.
  virtual Buffer ask(Rank to, std::string request) = 0;
};

/// Set on the driver's thread, and on a rank's loop, where sources are restored. Elsewhere null.
inline thread_local std::shared_ptr<Hosts> current_hosts;

/// Runs on the thread that serves other ranks.
Buffer answer_file_request(Hosts& hosts, std::string_view request);

}  // namespace yoke::detail
