#pragma once

#include <cstdint>

#include <yoke/detail/job/emitter.hpp>

namespace yoke::detail {

/// The base of an `emit` that does something of its own with values, and leaves all else to `Emit`.
template <class Emit>
class ForwardingEmitter {
 public:
  static constexpr bool on_gpu = Emit::on_gpu;

  YOKE_HD explicit ForwardingEmitter(Emit& emit) : emit_(emit) {}

  YOKE_HD Position position() const { return emit_.position(); }
  YOKE_HD void fail(std::int64_t code, Text message = {}) { emit_.fail(code, message); }
  YOKE_HD void fail(Text message) { emit_.fail(message); }
  template <CounterName Counter>
  YOKE_HD void count(Counter counter, std::uint64_t amount = 1) {
    emit_.count(counter, amount);
  }

 protected:
  template <class>
  friend class ForwardingEmitter;

  template <class To, class From>
  YOKE_HD bool check_fit(const From& number) const {
    return emit_.template check_fit<To>(number);
  }
  YOKE_HD bool has_failed() const { return emit_.has_failed(); }

  Emit& emit_;
};

}  // namespace yoke::detail
