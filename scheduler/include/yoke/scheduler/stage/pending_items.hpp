#pragma once

#include <concepts>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include <yoke/scheduler/model/cost_hints.hpp>
#include <yoke/scheduler/types.hpp>

namespace yoke::detail {

/// The items from the end of the holding before up to `end` lie at `site`.
struct Holding {
  std::uint64_t end = 0;
  SiteId site{};
};

/// The items that wait for a device, by the site that holds them.
class PendingItems {
 public:
  /// All `items` are pending. With no `holdings`, every site reads any of them for itself.
  /// `hints` may be null.
  PendingItems(std::uint64_t items, std::vector<Holding> holdings,
               std::shared_ptr<const CostHints> hints);

  /// None of `range` may be pending.
  void add(ItemRange range);
  /// All of `range` must be pending.
  void remove(ItemRange range);

  std::uint64_t count() const { return count_; }
  /// Whether a device at `site` has run out of items that need no shipping.
  bool must_ship_to(SiteId site) const;
  /// The lowest run of items at `site` or, if it has none, at the site that has the most. Some must
  /// be pending.
  ItemRange next_for(SiteId site) const;

  /// Calls `visit(position, work)` for each site with pending items: its lowest, and about the
  /// hinted work of all.
  void for_each_site(std::invocable<std::uint64_t, double> auto visit) const {
    for (const Site& site : sites_) {
      if (site.count > 0) visit(site.runs.begin()->first, site.work);
    }
  }

 private:
  struct Site {
    /// Begin to end; the runs neither overlap nor touch.
    std::map<std::uint64_t, std::uint64_t> runs;
    std::uint64_t count = 0;
    double work = 0;

    void add(ItemRange range);
    void remove(ItemRange range);
  };

  void change(ItemRange range, bool adds);

  std::vector<Holding> holdings_;
  std::shared_ptr<const CostHints> hints_;
  bool held_anywhere_;
  std::vector<Site> sites_;
  std::uint64_t count_ = 0;
};

}  // namespace yoke::detail
