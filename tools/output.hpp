#pragma once

#include <cerrno>
#include <iostream>
#include <string>
#include <system_error>

#include <yoke/api/error.hpp>

namespace yoke::tools {

/// Throws Error, which calls the text `what`, if stdout does not take it all.
inline void print_output(const std::string& text, const std::string& what) {
  if (std::cout << text << std::flush) return;
  throw Error("cannot write " + what + " to stdout: " + std::generic_category().message(errno));
}

}  // namespace yoke::tools
