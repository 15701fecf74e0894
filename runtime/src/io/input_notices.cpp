#include "io/input_notices.hpp"

#include <mutex>
#include <set>

#include "base/failure.hpp"

namespace yoke::detail {

void print_notice_once(const std::string& subject, const std::string& message) {
  static std::mutex mutex;
  // Never destroyed: a thread that was left behind may still use it.
  static auto* const subjects = new std::set<std::string>;
  const std::lock_guard lock(mutex);
  if (subjects->insert(subject).second) print_notice(message);
}

}  // namespace yoke::detail
