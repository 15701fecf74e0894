#include "device/usage.hpp"

namespace yoke::detail {

void CacheTally::add(ItemRange range, const BatchRecord& batch) {
  task_.add(range, batch.input_bytes, batch.found == Found::on_device, batch.times);
  ++(batch.found == Found::on_device ? counts_.hits
     : batch.found == Found::on_host ? counts_.host_hits
                                     : counts_.misses);
}

void CacheTally::report(std::uint64_t room_bytes, std::uint32_t threads, Completion& completion,
                        TaskUsage& usage) {
  task_.report(room_bytes, threads, completion);
  usage.input_bytes = task_.input_bytes();
  usage.cache = counts_;
}

}  // namespace yoke::detail
