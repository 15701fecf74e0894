#pragma once

namespace yoke::detail {

/// What a sender knows of one link: how fast it is, and what is still on it. `now` is in seconds
/// from any one moment.
class LinkModel {
 public:
  void on_sending(double bytes, double now);
  /// A message has arrived, and the link was busy for that long since the last.
  void on_arrived(double bytes, double seconds, double now);
  /// Every arrival up to `now` has been told. If nothing has arrived for far too long, the link has
  /// slowed: waiting for a message to prove it would queue many more behind that one.
  void on_heard(double now);

  bool is_measured() const { return arrived_bytes_ > 0; }
  double seconds_for(double bytes) const;
  double backlog_seconds() const { return seconds_for(bytes_on_link_); }

 private:
  double measured_seconds_for(double bytes) const;

  /// Sums that favour the latest messages. MPI interleaves those, and they arrive in bunches, so
  /// only their totals say how fast the link is.
  double arrived_bytes_ = 0;
  double arrived_seconds_ = 0;
  double bytes_on_link_ = 0;
  /// When the link last delivered or got work after a rest, and what was on it then.
  double silent_since_ = 0;
  double awaited_bytes_ = 0;
  /// What the silence implies, until the next arrival.
  double overdue_seconds_per_byte_ = 0;
};

}  // namespace yoke::detail
