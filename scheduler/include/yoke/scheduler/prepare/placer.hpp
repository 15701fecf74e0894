#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <yoke/scheduler/model/linear_fit.hpp>
#include <yoke/scheduler/prepare/link_model.hpp>

namespace yoke::detail {

/// The rank that holds an item, and the rank whose device maps it.
enum class PrepareSide : std::uint8_t { source, target };

constexpr std::size_t index_of(PrepareSide side) { return static_cast<std::size_t>(side); }

/// Of one item: 1, its bytes, and what its job adds. Those of several items add up.
using PrepareFeatures = LinearFit::Features;

/// Seconds for which something keeps each side's threads together, and the link, busy.
struct PrepareLoad {
  double source = 0;
  double link = 0;
  double target = 0;
};

/// Decides, item by item, on which side of one link to prepare it.
///
/// The three work as a pipeline, so the busiest sets the pace. A second of each is priced by its
/// backlog, and an item goes the cheaper way. That evens out the loads where they can be evened,
/// and spares the bottleneck where they cannot. Choosing the earliest finish would not: it spends
/// the bottleneck's time to save an idle side's.
class Placer {
 public:
  struct Choice {
    PrepareSide side{};
    PrepareLoad load{};
  };

  /// `other_seconds` is the processor time that it spends on other work, for each item that passes.
  void set_side(PrepareSide side, std::uint32_t threads, double other_seconds);

  /// `backlog` is what each has waiting for it now.
  Choice choose(const PrepareFeatures& item, const PrepareLoad& backlog);
  /// For items that travel in one message, each of which adds to the backlog that the next meets.
  std::vector<Choice> choose_all(std::span<const PrepareFeatures> items, PrepareLoad backlog);
  /// As the models have it.
  PrepareLoad load_of(const PrepareFeatures& item, PrepareSide side) const;

  /// Some items took one thread that long, and came to that size.
  void on_prepared(PrepareSide side, const PrepareFeatures& items, double seconds, double bytes);
  LinkModel& link() { return link_; }

 private:
  struct Side {
    double seconds_for(const PrepareFeatures& item) const;

    LinearFit seconds;
    /// The sample with the most bytes.
    PrepareFeatures largest{};
    std::uint32_t threads = 1;
    double other_seconds = 0;
  };
  /// Items of about one size. Each class must be tried both ways, since a line through the others
  /// says little about it.
  struct SizeClass {
    /// By side: the items of this class since one went there.
    std::array<std::uint64_t, 2> since_tried{};
    /// Seconds that may be lost on trying.
    double credit = 0;
  };

  std::array<Side, 2> sides_;
  LinearFit prepared_bytes_{256};
  LinkModel link_;
  /// A sum that favours the latest items.
  PrepareLoad recent_;
  std::array<SizeClass, 32> classes_;
  std::uint64_t chosen_ = 0;
};

}  // namespace yoke::detail
