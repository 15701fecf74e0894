#pragma once

#include <algorithm>
#include <cstdint>

#include <yoke/scheduler/model/linear_fit.hpp>
#include <yoke/scheduler/model/stream_tuner.hpp>
#include <yoke/scheduler/tiles/geometry.hpp>

namespace yoke::detail {

/// What tiles cost on a device. The defaults stand in until it has been measured.
struct TileRates {
  double seconds_per_call = 20e-6;
  double seconds_per_work = 1e-11;
  double upload_seconds_per_byte = 2e-10;
  double download_seconds_per_byte = 2e-10;

  BatchTimes times(const TileCounts& counts) const {
    return {.upload_seconds = counts.upload_bytes * upload_seconds_per_byte,
            .compute_seconds = counts.calls * seconds_per_call + counts.work * seconds_per_work,
            .download_seconds = counts.download_bytes * download_seconds_per_byte};
  }
};

/// Learns a device's rates from its recent tiles, of whatever pass.
class TileMeter {
 public:
  void observe(const TileCounts& counts, const BatchTimes& times) {
    if (counts.upload_bytes > 0)
      uploads_.observe({counts.upload_bytes}, times.read_seconds + times.upload_seconds);
    if (counts.download_bytes > 0)
      downloads_.observe({counts.download_bytes}, times.download_seconds);
    compute_.observe({counts.calls, counts.work}, times.compute_seconds);
  }

  /// A device's very first tile says nothing about its speed.
  bool is_warm() const { return is_warm_; }
  void warm_up() { is_warm_ = true; }

  std::uint64_t tiles() const { return compute_.samples(); }

  TileRates rates() const {
    constexpr double least_seconds_per_call = 5e-6;
    TileRates rates;
    if (tiles() == 0) return rates;
    rates.seconds_per_call = std::max(compute_.factors()[0], least_seconds_per_call);
    rates.seconds_per_work = compute_.factors()[1];
    if (uploads_.samples() > 0) rates.upload_seconds_per_byte = uploads_.factors()[0];
    rates.download_seconds_per_byte =
        downloads_.samples() > 0 ? downloads_.factors()[0] : rates.upload_seconds_per_byte;
    return rates;
  }

 private:
  LinearFit uploads_;
  LinearFit compute_;
  LinearFit downloads_;
  bool is_warm_ = false;
};

}  // namespace yoke::detail
