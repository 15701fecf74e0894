#pragma once

#include <concepts>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include <yoke/scheduler/model/cost_hints.hpp>
#include <yoke/scheduler/types.hpp>

namespace yoke::detail {

/// The items from the end of the holding before up to `end` lie at `site`.
struct Holding {
  std::uint64_t end = 0;
  SiteId site{};
  /// Set if they are in the memory of a device there, which is a site of its own.
  std::optional<SiteId> memory{};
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
  /// Grows whenever items become pending.
  std::uint64_t additions() const { return additions_; }
  /// The lowest pending item of `range`, and those that follow it in its run. May be empty.
  ItemRange first_in(ItemRange range) const;
  /// Whether the input has, or had, any items at `site`.
  bool is_holder(SiteId site) const {
    return index_of(site) < sites_.size() && sites_[index_of(site)].host;
  }
  /// Whether `site` itself has run out of items.
  bool must_ship_to(SiteId site) const;
  /// Whether the items at `position` must come to `host` from another.
  bool lies_away_from(SiteId host, std::uint64_t position) const;
  /// The lowest run of items at `site`. If it has none, that of the site which has the most, among
  /// `host` and its devices if they have any. Some must be pending.
  ItemRange next_for(SiteId site, SiteId host) const;
  /// Begin to end. Only for an input with no holdings.
  const std::map<std::uint64_t, std::uint64_t>& runs_held_anywhere() const {
    return sites_.front().runs;
  }

  /// Calls `visit(position, work)` for each site with pending items: its lowest, and about the
  /// hinted work of all.
  void for_each_site(std::invocable<std::uint64_t, double> auto visit) const {
    for (const Site& site : sites_) {
      if (site.count > 0) visit(site.runs.begin()->first, site.work);
    }
  }

 private:
  struct Site {
    /// The site that it is, or is part of. Unset if it never had items.
    std::optional<SiteId> host;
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
  std::uint64_t additions_ = 0;
};

}  // namespace yoke::detail
