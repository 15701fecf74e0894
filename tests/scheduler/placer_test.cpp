// The placer in a simulated pipeline, against what no placement can beat.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include <yoke/scheduler/prepare/link_model.hpp>
#include <yoke/scheduler/prepare/placer.hpp>
#include <yoke/scheduler/prepare/read_ahead.hpp>

namespace yoke::detail {
namespace {

constexpr double prepared_image_bytes = 150e3;
constexpr std::size_t photo_count = 4000;

struct Photo {
  double bytes = 0;
  double pixels = 0;
};

struct Machines {
  double link_bytes_per_second = 0;
  /// Of one thread.
  double source_slowness = 1;
  double target_slowness = 1;
  std::uint32_t source_threads = 1;
  std::uint32_t target_threads = 1;
  /// What the target's threads spend on the job's map.
  double map_seconds = 0;

  PrepareLoad true_load(const Photo& photo, PrepareSide side) const {
    const double seconds = 3e-4 + 8e-9 * photo.bytes + 3e-9 * photo.pixels;
    if (side == PrepareSide::source) {
      return {seconds * source_slowness / source_threads,
              prepared_image_bytes / link_bytes_per_second, map_seconds / target_threads};
    }
    return {0, photo.bytes / link_bytes_per_second,
            (seconds * target_slowness + map_seconds) / target_threads};
  }
};

/// The machines of the first half of the items, and of the second.
struct Case {
  std::string name;
  Machines first;
  Machines second = first;

  const Machines& at(std::size_t item) const { return item < photo_count / 2 ? first : second; }
};

std::vector<Photo> mixed_photos(std::mt19937_64& random) {
  std::uniform_real_distribution<double> spread(0.5, 1.5);
  std::vector<Photo> photos(photo_count);
  for (Photo& photo : photos) {
    photo.pixels = (random() % 3 == 0 ? 3e6 : 5e4) * spread(random);
    photo.bytes = 0.25 * photo.pixels * spread(random);
  }
  return photos;
}

/// The oracle's time. Under any prices that add up to 1, the busiest resource takes at least what
/// the items cost if each goes its cheaper way. At the best prices that bound is tight, but for
/// filling the pipeline.
double least_seconds(const Machines& machines, std::span<const Photo> photos) {
  const auto at_prices = [&](double source, double link) {
    double total = 0;
    for (const Photo& photo : photos) {
      const auto cost = [&](PrepareSide side) {
        const PrepareLoad load = machines.true_load(photo, side);
        return source * load.source + link * load.link + (1 - source - link) * load.target;
      };
      total += std::min(cost(PrepareSide::source), cost(PrepareSide::target));
    }
    return total;
  };
  const auto peak_of = [](const std::function<double(double)>& concave, double high) {
    double low = 0;
    for (int step = 0; step < 16; ++step) {
      const double third = (high - low) / 3;
      concave(low + third) < concave(high - third) ? low += third : high -= third;
    }
    return concave(low);
  };
  return peak_of(
      [&](double source) {
        return peak_of([&](double link) { return at_prices(source, link); }, 1 - source);
      },
      1);
}

/// Each of the three serves its items in the order that they reach it. Every time is off by noise,
/// and the placer hears of it only when it has passed.
class Pipeline {
 public:
  Pipeline(const Case& machines, std::span<const Photo> photos, std::mt19937_64& random)
      : case_(machines), photos_(photos), random_(random), is_done_(photos.size()) {}

  double run(std::optional<PrepareSide> fixed = std::nullopt) {
    fixed_ = fixed;
    for (ask(); !events_.empty(); ask()) {
      const auto event = events_.extract(events_.begin());
      now_ = event.key();
      event.mapped()();
    }
    return now_;
  }

 private:
  void ask() {
    while (mapped_ < asked_ && is_done_[mapped_]) ++mapped_;
    while (asked_ < photos_.size() &&
           read_ahead_.allows(asked_ - done_, done_ - mapped_, (done_ - mapped_) * 150'000))
      start(asked_++);
  }

  void serve(double PrepareLoad::* resource, double seconds, double expected,
             const std::function<void(double)>& then) {
    seconds *= std::max(0.1, std::normal_distribution<double>(1, 0.05)(random_));
    backlog_.*resource += expected;
    free_at_.*resource = std::max(free_at_.*resource, now_) + seconds;
    events_.emplace(free_at_.*resource, [=, this] {
      backlog_.*resource = std::max(backlog_.*resource - expected, 0.0);
      then(seconds);
    });
  }

  void start(std::size_t index) {
    const Machines& machines = case_.at(index);
    const Photo& photo = photos_[index];
    const PrepareFeatures features{1, photo.bytes, photo.pixels};
    placer_.set_side(PrepareSide::source, machines.source_threads, 0);
    placer_.set_side(PrepareSide::target, machines.target_threads, machines.map_seconds);
    placer_.link().on_heard(now_);
    backlog_.link = placer_.link().backlog_seconds();
    const Placer::Choice choice =
        fixed_ ? Placer::Choice{*fixed_} : placer_.choose(features, backlog_);
    const PrepareLoad load = machines.true_load(photo, choice.side);
    const bool at_source = choice.side == PrepareSide::source;
    const double bytes = at_source ? prepared_image_bytes : std::round(photo.bytes);

    const auto finish = [=, this, asked = now_](double seconds) {
      const double own = machines.target_threads * load.target - machines.map_seconds;
      if (!at_source)
        placer_.on_prepared(choice.side, features, own * seconds / load.target,
                            prepared_image_bytes);
      is_done_[index] = true;
      ++done_;
      read_ahead_.observe(now_ - asked);
    };
    const auto arrive = [=, this](double seconds) {
      placer_.link().on_arrived(bytes, seconds, now_);
      if (load.target == 0) return finish(0);
      serve(&PrepareLoad::target, load.target, choice.load.target, finish);
    };
    const auto send = [=, this] {
      placer_.link().on_sending(bytes, now_);
      // A link that has slowed is slow for earlier items too, though not for the oracle's.
      furthest_sent_ = std::max(furthest_sent_, index);
      const double slowed = bytes / case_.at(furthest_sent_).link_bytes_per_second;
      serve(&PrepareLoad::link, std::max(load.link, slowed), 0, arrive);
    };
    if (!at_source) return send();
    serve(&PrepareLoad::source, load.source, choice.load.source, [=, this](double seconds) {
      placer_.on_prepared(choice.side, features, seconds * machines.source_threads,
                          prepared_image_bytes);
      send();
    });
  }

  const Case& case_;
  std::span<const Photo> photos_;
  std::mt19937_64& random_;
  std::optional<PrepareSide> fixed_;
  Placer placer_;
  ReadAhead read_ahead_{case_.first.target_threads};
  std::multimap<double, std::function<void()>> events_;
  double now_ = 0;
  PrepareLoad backlog_;
  PrepareLoad free_at_;
  std::vector<bool> is_done_;
  std::size_t asked_ = 0;
  std::size_t furthest_sent_ = 0;
  std::size_t done_ = 0;
  std::size_t mapped_ = 0;
};

const std::vector<Case> placer_cases{
    {"slow link", {2.5e6}},
    {"100 Mbit/s", {12.5e6}},
    {"a link as fast as the threads", {40e6}},
    {"fast link", {1.25e9}},
    {"slow source", {125e6, 8}},
    {"slow target", {125e6, 1, 8}},
    {"many threads at the target", {125e6, 1, 1, 2, 16}},
    {"a target that is busy mapping", {1.25e9, 1, 1, 2, 2, 4e-3}},
    {"the link slows down", {1.25e9}, {12.5e6}},
    {"the link speeds up", {12.5e6}, {1.25e9}},
    {"the source slows down", {125e6}, {125e6, 6}},
    {"the source speeds up", {125e6, 6}, {125e6}},
};

TEST(Placer, TakesWithinThreePercentOfAnOracleThatKnowsTheTrueCosts) {
  constexpr std::uint64_t seeds = 10;
  for (const Case& machines : placer_cases) {
    double mean = 0;
    double worst = 0;
    for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
      std::mt19937_64 random(seed);
      const std::vector<Photo> photos = mixed_photos(random);
      const double oracle =
          least_seconds(machines.first, std::span(photos).first(photo_count / 2)) +
          least_seconds(machines.second, std::span(photos).last(photo_count / 2));
      const double ratio = Pipeline(machines, photos, random).run() / oracle;
      mean += ratio / seeds;
      worst = std::max(worst, ratio);
      EXPECT_LE(ratio, 1.03) << machines.name << ", seed " << seed;
      EXPECT_GE(ratio, 0.97) << machines.name << ", seed " << seed;
    }
    RecordProperty(machines.name, std::to_string(mean) + ", at worst " + std::to_string(worst));
  }
}

TEST(Placer, BeatsBothFixedPlacesWhenTheLinkChanges) {
  std::mt19937_64 random(1);
  const std::vector<Photo> photos = mixed_photos(random);
  const Case machines{"", {1.25e9, 3}, {12.5e6, 3}};
  const double chosen = Pipeline(machines, photos, random).run();
  for (const PrepareSide side : {PrepareSide::source, PrepareSide::target})
    EXPECT_LT(chosen, 0.9 * Pipeline(machines, photos, random).run(side));
}

TEST(Placer, DoesNotPriceALargeItemLikeTheSmallOnesThatItHasSeen) {
  Placer placer;
  placer.on_prepared(PrepareSide::source, {1, 11e3}, 4.2e-3, 150e3);
  placer.on_prepared(PrepareSide::source, {1, 13e3}, 4e-3, 150e3);
  EXPECT_GT(placer.load_of({1, 1e6}, PrepareSide::source).source, 0.1);
  placer.on_prepared(PrepareSide::source, {1, 1e6}, 5e-3, 150e3);
  EXPECT_NEAR(placer.load_of({1, 1e6}, PrepareSide::source).source, 5e-3, 1e-3);
}

TEST(Placer, AShortBacklogOnTheLinkDoesNotSendAWholePieceToASlowSide) {
  Placer placer;
  placer.on_prepared(PrepareSide::source, {1, 8}, 1e-6, 16);
  placer.on_prepared(PrepareSide::target, {1, 8}, 2e-3, 16);
  placer.link().on_arrived(1e4, 0.1, 1);
  const std::vector<PrepareFeatures> items(2000, {1, 8});
  // The link needs 0.32 s for all of them prepared. In that and its backlog, the target does 260.
  const auto choices = placer.choose_all(items, {.link = 0.2});
  EXPECT_LT(std::ranges::count(choices, PrepareSide::target, &Placer::Choice::side), 260);
}

/// One that has carried a megabyte a millisecond, and rests since second 1.
LinkModel fast_link() {
  LinkModel link;
  for (int i = 0; i < 100; ++i) {
    link.on_sending(1e6, 0.9 + i * 1e-3);
    link.on_arrived(1e6, 1e-3, 0.901 + i * 1e-3);
  }
  return link;
}

TEST(LinkModel, TakesALongSilenceForASlowerLinkUntilSomethingArrives) {
  LinkModel link = fast_link();
  link.on_sending(1e6, 1);
  link.on_heard(1.002);
  EXPECT_NEAR(link.backlog_seconds(), 1e-3, 1e-9);
  link.on_heard(1.05);
  EXPECT_GE(link.backlog_seconds(), 0.05);
  link.on_arrived(1e6, 1e-3, 1.06);
  EXPECT_NEAR(link.seconds_for(1e6), 1e-3, 1e-9);
  EXPECT_EQ(link.backlog_seconds(), 0);
}

TEST(LinkModel, DoesNotTakeARestForASilence) {
  LinkModel link = fast_link();
  link.on_heard(60);
  link.on_sending(1e6, 60);
  link.on_heard(60.001);
  EXPECT_NEAR(link.seconds_for(1e6), 1e-3, 1e-9);
}

TEST(LinkModel, BelievesOneVerySlowMessage) {
  LinkModel link = fast_link();
  link.on_arrived(1e6, 0.1, 2);
  EXPECT_NEAR(link.seconds_for(1e6), 0.1, 0.01);
}

TEST(LinkModel, DoesNotTakeATinyMessagesDelayForTheLinksSpeed) {
  LinkModel link;
  link.on_sending(8, 0);
  link.on_heard(5e-3);
  EXPECT_LT(link.seconds_for(8), 1e-4);
  link.on_arrived(8, 5e-3, 5e-3);
  EXPECT_LT(link.seconds_for(8), 1e-4);
}

TEST(LinkModel, IsNotMisledByMessagesThatArriveInABunch) {
  for (const int bunch : {8, 48}) {
    LinkModel link = fast_link();
    for (int i = 0; i < bunch; ++i) link.on_arrived(1e6, i == 0 ? bunch * 1e-3 : 0, 2);
    EXPECT_NEAR(link.seconds_for(1e6), 1e-3, 0.6e-3) << bunch;
  }
}

TEST(LinearFit, FindsTheFactorsOfALineAndNoNegativeOne) {
  LinearFit rising;
  LinearFit falling;
  for (int i = 1; i <= 20; ++i) {
    const double x = i;
    const double y = i * 7 % 5;
    rising.observe({1, x, y}, 2 + 3 * x + 0.5 * y);
    falling.observe({1, x}, 100 - x);
  }
  EXPECT_NEAR(rising.predict({1, 100, 10}), 307, 1e-6);
  EXPECT_EQ(falling.factors()[1], 0);
  EXPECT_NEAR(falling.factors()[0], 89, 2);
}

TEST(LinearFit, FollowsAChangeWithinAFewSamples) {
  LinearFit fit;
  for (int i = 0; i < 200; ++i) fit.observe({1, 1.0 + i % 9}, 1.0 + i % 9);
  for (int i = 0; i < 8; ++i) fit.observe({1, 1.0 + i % 9}, 10 * (1.0 + i % 9));
  EXPECT_NEAR(fit.predict({1, 5}), 50, 15);
}

}  // namespace
}  // namespace yoke::detail
