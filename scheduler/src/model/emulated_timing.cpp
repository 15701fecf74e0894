#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>
#include <utility>

#include <yoke/scheduler/model/emulated_timing.hpp>

namespace yoke::detail {

namespace {

/// The costs are log-normal, with the dearest of a thousand 35 times the mean. They repeat, so that
/// any range is quick to add up.
double heavy_tail_work_before(std::uint64_t position) {
  constexpr std::size_t period = 1 << 14;
  constexpr double sigma = 1.5;
  static const std::vector<double> sums = [] {
    std::mt19937_64 random(1);  // NOLINT(cert-msc*): a shape is the same in every run
    const auto share = [&] { return (static_cast<double>(random() >> 11) + 0.5) * 0x1p-53; };
    std::vector<double> made{0};
    while (made.size() <= period) {
      const double radius = std::sqrt(-2 * std::log(share()));
      made.push_back(made.back() + std::exp(sigma * radius * std::cos(std::numbers::pi * share())));
    }
    return made;
  }();
  const std::uint64_t periods = position / period;
  return static_cast<double>(periods) * sums.back() + sums[position % period];
}

}  // namespace

double work_in(WorkShape shape, ItemRange range, std::uint64_t total_items) {
  const auto items = static_cast<double>(range.size());
  const auto begin = static_cast<double>(range.begin);
  const auto end = static_cast<double>(range.end);
  const auto total = static_cast<double>(total_items);
  switch (shape) {
    case WorkShape::uniform:
      break;
    case WorkShape::ramp:  // item i costs 2 (i + 0.5) / total
      return items * (begin + end) / total;
    case WorkShape::falling:
      return items * (2 * total - begin - end) / total;
    case WorkShape::heavy_tail:
      return total * (heavy_tail_work_before(range.end) - heavy_tail_work_before(range.begin)) /
             heavy_tail_work_before(total_items);
    case WorkShape::spike: {  // items from 60% to 65% cost twenty times the rest
      const double heavy =
          std::min(end, std::ceil(total * 65 / 100)) - std::max(begin, std::ceil(total * 60 / 100));
      return (items + 19 * std::max(heavy, 0.0)) / 1.95;
    }
  }
  return items;
}

EmulatedTiming::EmulatedTiming(EmulatedSpeeds speeds, std::vector<EmulatedEvent> events) {
  retime(speeds, std::move(events));
}

void EmulatedTiming::retime(EmulatedSpeeds speeds, std::vector<EmulatedEvent> events) {
  speeds_ = speeds;
  events_ = std::move(events);
  std::ranges::stable_sort(events_, {}, &EmulatedEvent::at_seconds);
}

EmulatedTiming::Outcome EmulatedTiming::enqueue(const Batch& batch) {
  const auto copy_seconds = [&](std::uint64_t bytes) {
    return static_cast<double>(bytes) / speeds_.link_bytes_per_second;
  };
  upload_free_at_ = std::max(upload_free_at_, batch.ready_at) + copy_seconds(batch.upload_bytes);
  const double compute_start = std::max(compute_free_at_, upload_free_at_);
  double work = batch.work;
  if (batch.items > 0 && batch.items < speeds_.width) {
    work *= static_cast<double>(speeds_.width) / static_cast<double>(batch.items);
  }
  const Outcome computed =
      compute(compute_start + batch.overhead_factor * speeds_.overhead_seconds, work);
  compute_free_at_ = computed.at;
  if (computed.fault != EmulatedFault::none) return computed;
  download_free_at_ = std::max(download_free_at_, computed.at) + copy_seconds(batch.download_bytes);
  return {download_free_at_,
          EmulatedFault::none,
          {.upload_seconds = copy_seconds(batch.upload_bytes),
           .compute_seconds = computed.at - compute_start,
           .download_seconds = copy_seconds(batch.download_bytes)}};
}

EmulatedTiming::Outcome EmulatedTiming::compute(double start, double work) const {
  double now = start;
  double speed = speeds_.work_per_second;
  for (const EmulatedEvent& event : events_) {
    if (event.at_seconds > now) {
      const double possible = speed * (event.at_seconds - now);
      if (possible >= work) break;
      work -= possible;
      now = event.at_seconds;
    }
    if (event.fault != EmulatedFault::none) return {now, event.fault};
    speed = speeds_.work_per_second * event.speed_factor;
  }
  if (work <= 0) return {now, EmulatedFault::none};
  if (speed <= 0) return {now, EmulatedFault::hang};
  return {now + work / speed, EmulatedFault::none};
}

}  // namespace yoke::detail
