#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include "scheduler/simulation.hpp"

namespace yoke::detail {

/// Stands for the output of one job. It keeps and drops what the controller says, and knows by
/// itself what a loss has destroyed, so it shows output that is missing, repeated or stale.
class OutputRecord {
 public:
  struct Piece {
    std::size_t stage = 0;
    std::vector<ItemRange> ranges;
    /// Unset for an item that was set aside, and for what a checkpoint held.
    std::optional<SegmentId> segment{};
    /// Unset for the master.
    std::optional<SiteId> site{};
    bool is_on_device = false;
    bool is_destroyed = false;
  };

  const std::vector<Piece>& pieces() const { return pieces_; }

  void add(Piece piece) {
    if (!piece.ranges.empty()) invalidate_after(piece.stage);
    pieces_.push_back(std::move(piece));
  }

  void destroy(const std::function<bool(const Piece&)>& is_hit) {
    for (Piece& piece : pieces_) piece.is_destroyed |= is_hit(piece);
  }

  void on(const DropCommits& command) {
    for (const Commit& commit : command.commits) {
      if (std::erase_if(pieces_, [&](const Piece& it) { return it.segment == commit.segment; }) !=
          1)
        throw std::logic_error("a segment that was never kept is dropped");
    }
  }
  void on(DropStages command) {
    std::erase_if(pieces_, [&](const Piece& it) { return it.stage >= command.first_stage; });
  }
  void on(const ItemSetAside& command) { add({0, {{command.position, command.position + 1}}}); }
  /// Only a first attempt at the first stage collects, so the master now has all that there is.
  void on(CollectFromDevices) {
    for (Piece& piece : pieces_) {
      piece.is_on_device = false;
      piece.site.reset();
    }
  }
  void on(AttemptEnded) { destroy(&Piece::is_on_device); }
  void on(const auto&) {}

  bool is_intact() const {
    return std::ranges::none_of(pieces_,
                                [](const Piece& it) { return it.is_destroyed || it.is_on_device; });
  }

  bool has_each_once(std::size_t stage, std::uint64_t items) const {
    test::Simulated kept;
    for (const Piece& piece : pieces_) {
      if (piece.stage == stage) kept.committed.push_back({{}, {}, piece.ranges, 0});
    }
    return kept.commits_each_once(items);
  }

 private:
  /// A later stage's items are cut from the earlier output as it was.
  void invalidate_after(std::size_t stage) {
    destroy([&](const Piece& it) { return it.stage > stage; });
  }

  std::vector<Piece> pieces_;
};

}  // namespace yoke::detail
