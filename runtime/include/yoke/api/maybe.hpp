#pragma once

#include <yoke/api/annotations.hpp>

namespace yoke {

/// A value that may be missing, for CPUs and GPUs alike. A missing one is zero.
template <class T>
struct Maybe {
  T value;
  bool present;

  YOKE_HD constexpr explicit operator bool() const { return present; }
  YOKE_HD constexpr const T& operator*() const { return value; }
};

}  // namespace yoke
