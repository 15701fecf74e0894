#include "finish_forecast.hpp"

#include <algorithm>
#include <limits>

namespace yoke::detail {
namespace {

/// By job: the share of its width that it has, while none ends.
std::vector<double> paces_of(const std::vector<Contender>& jobs, double devices) {
  std::vector<double> paces(jobs.size());
  for (std::size_t first = 0, end = 0; first < jobs.size(); first = end) {
    std::vector<std::size_t> peers;
    double weights = 0;
    const auto is_peer = [&](std::size_t i) {
      return i == first || (jobs[i].weight > 0 && jobs[i].priority == jobs[first].priority);
    };
    for (; end < jobs.size() && is_peer(end); ++end) {
      if (jobs[end].seconds <= 0) continue;
      peers.push_back(end);
      weights += jobs[end].weight;
    }
    // What a narrow job cannot use of its share goes to the others.
    std::ranges::sort(peers, {}, [&](std::size_t i) { return jobs[i].width / jobs[i].weight; });
    for (const std::size_t i : peers) {
      const double share = jobs[i].weight > 0 ? jobs[i].weight / weights : 1;
      const double taken = std::clamp(devices * share, 0.0, jobs[i].width);
      paces[i] = taken / jobs[i].width;
      devices -= taken;
      weights -= jobs[i].weight;
    }
  }
  return paces;
}

}  // namespace

double forecast_finish(std::vector<Contender> jobs, std::size_t wanted, double devices) {
  double now = 0;
  while (jobs[wanted].seconds > 0) {
    const std::vector<double> paces = paces_of(jobs, devices);
    double step = std::numeric_limits<double>::infinity();
    std::size_t next = wanted;
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      if (paces[i] > 0 && jobs[i].seconds / paces[i] < step)
        step = jobs[next = i].seconds / paces[i];
    }
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      if (paces[i] > 0) jobs[i].seconds -= step * paces[i];
    }
    jobs[next].seconds = 0;
    now += step;
  }
  return now;
}

}  // namespace yoke::detail
