#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <yoke/comm/transport.hpp>
#include <yoke/detail/data/buffer.hpp>

#include "io/listing.hpp"

namespace yoke::detail {

enum class ListingId : std::uint64_t {};

/// A listing that another rank keeps for as long as `lease` lives. A lease may end on the loop's
/// thread, which cannot wait for that rank, so it is the next listing that tells it.
struct BorrowedListing {
  Rank holder;
  ListingId listing;
  std::weak_ptr<const void> lease;
};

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

  /// On rank 0. As ListingRules::as_in_old_checkpoint.
  std::function<bool()> resumes_old_checkpoint = [] { return false; };
  /// On rank 0. Only the driver's thread may touch these.
  std::vector<BorrowedListing> borrowed_listings;
  /// What this rank has listed for rank 0. Only answer_file_request() may touch these.
  std::map<ListingId, std::vector<ListedFile>> lent_listings;
  std::uint64_t listings_lent = 0;
};

/// Set on the driver's thread alone. words(), csv() and the like take no cluster, and find it here.
inline thread_local std::shared_ptr<Hosts> drivers_hosts;

/// Runs on the one thread that serves other ranks' requests for files.
Buffer answer_file_request(Hosts& hosts, std::string_view request);

}  // namespace yoke::detail
