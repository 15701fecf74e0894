#pragma once

// Sources whose items lie in the Parts of ranks.

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <yoke/scheduler/stage/pending_items.hpp>

#include "net/parts.hpp"

namespace yoke::detail {

struct PartPlace {
  Rank holder{};
  SegmentId segment{};
  /// Set if a GPU of that rank kept some of it, and it is lost with that GPU.
  std::optional<SiteId> gpu{};
};

struct StoredLayout {
  DatasetId dataset{};
  SourceShape shape;
  std::vector<PartPlace> parts;
  /// Where each part ends.
  std::vector<std::uint64_t> ends;
  std::vector<std::string> files;
  /// What GPUs kept of it.
  ResidentCount resident{};

  void fields(auto& archive) { archive(dataset, shape, parts, ends, files, resident); }
};

SourceSpec describe_stored(const StoredLayout& layout);

/// Which ranks and GPUs hold the items of `spec`, which has `positions`; if it is made of others,
/// by the first that is stored. Empty if each rank reads for itself.
std::vector<Holding> holdings_of(const SourceSpec& spec, std::uint64_t positions);

/// `lease` is kept for as long as the source is.
SourcePtr make_stored_source(StoredLayout layout, std::shared_ptr<Parts> parts,
                             std::shared_ptr<const void> lease);

/// The source that SourceCore::describe() described, for this rank to read.
SourcePtr restore_source(const SourceSpec& spec, const std::shared_ptr<Parts>& parts);

}  // namespace yoke::detail
