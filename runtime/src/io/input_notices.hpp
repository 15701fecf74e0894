#pragma once

#include <string>

namespace yoke::detail {

/// A driver may look at its input many times, and many files may give the same cause for a notice.
/// So only a process's first `message` about each `subject` is printed.
void print_notice_once(const std::string& subject, const std::string& message);

}  // namespace yoke::detail
