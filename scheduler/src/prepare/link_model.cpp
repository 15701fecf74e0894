#include <algorithm>

#include <yoke/scheduler/prepare/link_model.hpp>

namespace yoke::detail {
namespace {

constexpr double remembered_messages = 32;
/// A link has slowed if it takes this many times as long as it should.
constexpr double slowed_ratio = 4;
/// A smaller message takes as long as a full packet, so its time says nothing about a byte's.
constexpr double packet_bytes = 1500;

}  // namespace

void LinkModel::on_sending(double bytes, double now) {
  if (bytes_on_link_ == 0) {
    silent_since_ = now;
    awaited_bytes_ = std::max(bytes, packet_bytes);
  }
  bytes_on_link_ += bytes;
}

void LinkModel::on_arrived(double bytes, double seconds, double now) {
  const double timed_bytes = std::max(bytes, packet_bytes);
  // The first of a bunch is late too, but not by more than all the remembered messages took.
  const bool has_slowed =
      seconds > arrived_seconds_ && seconds > slowed_ratio * measured_seconds_for(timed_bytes);
  const double kept = has_slowed ? 0 : 1 - 1 / remembered_messages;
  arrived_bytes_ = kept * arrived_bytes_ + timed_bytes;
  arrived_seconds_ = kept * arrived_seconds_ + seconds;

  bytes_on_link_ = std::max(bytes_on_link_ - bytes, 0.0);
  silent_since_ = now;
  awaited_bytes_ = bytes_on_link_ > 0 ? std::max(bytes_on_link_, packet_bytes) : 0;
  overdue_seconds_per_byte_ = 0;
}

void LinkModel::on_heard(double now) {
  const double silent_seconds = now - silent_since_;
  // What is overdue is taken to be halfway.
  if (awaited_bytes_ > 0 && silent_seconds > slowed_ratio * measured_seconds_for(awaited_bytes_))
    overdue_seconds_per_byte_ = 2 * silent_seconds / awaited_bytes_;
}

double LinkModel::seconds_for(double bytes) const {
  return std::max(measured_seconds_for(bytes), overdue_seconds_per_byte_ * bytes);
}

double LinkModel::measured_seconds_for(double bytes) const {
  return is_measured() ? arrived_seconds_ / arrived_bytes_ * bytes : 0;
}

}  // namespace yoke::detail
