#pragma once

#include <memory>
#include <utility>

#include <yoke/detail/data/source_core.hpp>
#include <yoke/scheduler/cache/cached_pass.hpp>

#include "cluster/master/leases.hpp"

namespace yoke::detail {

/// What the master knows of a cached dataset. Only its loop may touch this.
struct CachedDataset {
  Lease lease;
  CacheRecord record{};
  /// For each position, as last measured.
  double item_bytes = 0;
};

/// What Cluster::cache() returns. A cache is only a copy, so this reads as the source inside does.
class CachedSource final : public SourceCore {
 public:
  CachedSource(SourcePtr inner, Lease lease)
      : SourceCore(inner->shape()),
        inner_(std::move(inner)),
        dataset_(std::make_shared<CachedDataset>(CachedDataset{std::move(lease)})) {}

  const std::shared_ptr<CachedDataset>& dataset() const { return dataset_; }

  void read(std::uint64_t begin, std::uint64_t end, BatchWriter out) const override {
    inner_->read(begin, end, out);
  }
  SourceSpec describe(SourceShipper& shipper) const override { return inner_->describe(shipper); }
  std::vector<std::string> files() const override { return inner_->files(); }
  std::vector<std::uint64_t> lines_at(const std::vector<Position>& positions) const override {
    return inner_->lines_at(positions);
  }

 private:
  SourcePtr inner_;
  std::shared_ptr<CachedDataset> dataset_;
};

}  // namespace yoke::detail
