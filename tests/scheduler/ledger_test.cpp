#include <stdexcept>

#include <gtest/gtest.h>

#include <yoke/scheduler/stage/ledger.hpp>

namespace yoke::detail {
namespace {

SegmentId segment_of(Ledger& ledger, std::uint32_t device, ItemRange range) {
  const SegmentId id = ledger.open(DeviceId{device});
  ledger.take(id, range);
  return id;
}

ItemRange next(const Ledger& ledger) { return ledger.pending().next_for(SiteId{}, SiteId{}); }

TEST(Ledger, DroppedItemsArePendingAgainAsOneRun) {
  Ledger ledger(100);
  const SegmentId lost = segment_of(ledger, 0, {0, 10});
  ledger.take(lost, {10, 20});
  const SegmentId kept = segment_of(ledger, 1, {20, 50});
  ledger.take(lost, {70, 80});
  EXPECT_THROW(ledger.take(kept, {60, 71}), std::logic_error);
  ledger.drop_all(DeviceId{0});
  EXPECT_EQ(next(ledger), (ItemRange{0, 20}));
  ledger.take(kept, {0, 20});
  EXPECT_EQ(next(ledger), (ItemRange{50, 100}));
  ledger.take(kept, {50, 100});
  EXPECT_FALSE(ledger.complete());
  EXPECT_THROW(ledger.commit(lost), std::logic_error);
  EXPECT_EQ(ledger.commit(kept).committed->items, 100U);
  EXPECT_TRUE(ledger.complete());
  EXPECT_THROW(ledger.commit(kept), std::logic_error);
}

TEST(Ledger, ItemsFromTheMiddleOfARangeCanBeGivenBack) {
  Ledger ledger(100);
  const SegmentId segment = segment_of(ledger, 0, {0, 100});
  ledger.give_back(segment, {90, 100});
  ledger.give_back(segment, {20, 30});
  EXPECT_THROW(ledger.give_back(segment, {25, 35}), std::logic_error);
  EXPECT_EQ(next(ledger), (ItemRange{20, 30}));
  EXPECT_EQ(ledger.pending().count(), 20U);
  EXPECT_EQ(ledger.commit(segment).committed->ranges, (std::vector<ItemRange>{{0, 20}, {30, 90}}));
}

TEST(Ledger, BackupThatCommitsFirstDropsTheOriginal) {
  Ledger ledger(10);
  const SegmentId original = segment_of(ledger, 0, {0, 10});
  ledger.doubt(original);
  const SegmentId backup = segment_of(ledger, 1, {0, 4});
  EXPECT_EQ(ledger.commit(backup).dropped.at(0).id, original);
  EXPECT_FALSE(ledger.is_open(original));
  EXPECT_EQ(next(ledger), (ItemRange{4, 10}));
}

TEST(Ledger, OriginalThatCommitsFirstDropsItsBackupsAndFreesTheirOtherItems) {
  Ledger ledger(12);
  const SegmentId original = segment_of(ledger, 0, {0, 10});
  ledger.doubt(original);
  const SegmentId backup = segment_of(ledger, 1, {6, 12});
  const Ledger::Verdict verdict = ledger.commit(original);
  EXPECT_EQ(verdict.committed->items, 10U);
  EXPECT_EQ(verdict.dropped.at(0).id, backup);
  EXPECT_EQ(ledger.pending().count(), 2U);
  EXPECT_EQ(next(ledger), (ItemRange{10, 12}));
}

TEST(Ledger, SmallOriginalGivesWayToALargeSegmentThatHasItsItems) {
  Ledger ledger(100);
  const SegmentId original = segment_of(ledger, 0, {0, 1});
  ledger.doubt(original);
  const SegmentId large = segment_of(ledger, 1, {0, 100});
  EXPECT_FALSE(ledger.commit(original).committed);
  EXPECT_EQ(ledger.commit(large).committed->items, 100U);
  EXPECT_TRUE(ledger.complete());
}

TEST(Ledger, ItemsGivenBackArePendingOnce) {
  Ledger ledger(10);
  const SegmentId segment = segment_of(ledger, 0, {0, 10});
  ledger.give_back(segment, {7, 10});
  EXPECT_EQ(next(ledger), (ItemRange{7, 10}));
  ledger.doubt(segment);
  ledger.give_back(segment, {5, 7});
  EXPECT_EQ(ledger.pending().count(), 10U);
  EXPECT_EQ(ledger.commit(segment).committed->items, 5U);
  EXPECT_EQ(next(ledger), (ItemRange{5, 10}));
}

TEST(Ledger, SegmentThatGaveEverythingBackDoesNotCommit) {
  Ledger ledger(10);
  const SegmentId segment = segment_of(ledger, 0, {0, 10});
  ledger.give_back(segment, {0, 10});
  EXPECT_FALSE(ledger.commit(segment).committed);
  EXPECT_FALSE(ledger.is_open(segment));
  EXPECT_EQ(ledger.pending().count(), 10U);
}

TEST(PendingItems, SiteGetsItsOwnItemsAndThenThoseOfTheFullest) {
  PendingItems pending(100, {{10, SiteId{1}}, {30, SiteId{0}}, {100, SiteId{2}}}, nullptr);
  EXPECT_EQ(pending.next_for(SiteId{0}, SiteId{0}), (ItemRange{10, 30}));
  EXPECT_FALSE(pending.must_ship_to(SiteId{0}));
  pending.remove({5, 30});
  EXPECT_TRUE(pending.must_ship_to(SiteId{0}));
  EXPECT_EQ(pending.next_for(SiteId{0}, SiteId{0}), (ItemRange{30, 100}));
  EXPECT_EQ(pending.next_for(SiteId{1}, SiteId{1}), (ItemRange{0, 5}));
  EXPECT_EQ(pending.next_for(SiteId{7}, SiteId{7}), (ItemRange{30, 100}));
}

}  // namespace
}  // namespace yoke::detail
