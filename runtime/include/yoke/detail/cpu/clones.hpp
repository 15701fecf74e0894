#pragma once

// Builds a function once for each level of CPU, and picks one at run time. Only what is inlined
// into a clone is built for that clone's CPUs.

#include <yoke/detail/job/job_type.hpp>

#if defined(__x86_64__)
#define YOKE_FOR_AVX2 [[gnu::target("avx2,fma,bmi,bmi2,popcnt")]]
#define YOKE_FOR_AVX512 \
  [[gnu::target("avx512f,avx512dq,avx512bw,avx512vl,avx2,fma,bmi,bmi2,popcnt")]]
#else
#define YOKE_FOR_AVX2
#define YOKE_FOR_AVX512
#endif

namespace yoke::detail {

/// Clones of `Body` and of all that it calls.
template <auto Body>
struct DeepClones {
  [[gnu::flatten]] static void baseline(const auto&... args) { Body(args...); }
  [[gnu::flatten]] YOKE_FOR_AVX2 static void avx2(const auto&... args) { Body(args...); }
  [[gnu::flatten]] YOKE_FOR_AVX512 static void avx512(const auto&... args) { Body(args...); }
};

/// Gives each clone its own type of `emit`, and so its own copy of a job's `map`. Compilers inline
/// that, since nothing else calls it.
template <class Emit, CpuLevel>
struct OwnEmit : Emit {
  using Emit::Emit;
};

/// Clones of `Call<Bound, Level>`, of a `map` that it gives an OwnEmit, and of small functions.
/// Large locals are members of the `Call`, because g++ inlines no large stack frame into a small
/// one.
template <template <class, CpuLevel> class Call, class Bound>
struct ShallowClones {
  static void baseline(const auto&... args) { Call<Bound, CpuLevel::baseline>(args...).run(); }
  YOKE_FOR_AVX2 static void avx2(const auto&... args) {
    Call<Bound, CpuLevel::avx2>(args...).run();
  }
  YOKE_FOR_AVX512 static void avx512(const auto&... args) {
    Call<Bound, CpuLevel::avx512>(args...).run();
  }
};

template <class Clones, class... Args>
void run_best_clone(const Args&... args) {
  if (cpu_level() == CpuLevel::avx512) return Clones::avx512(args...);
  if (cpu_level() == CpuLevel::avx2) return Clones::avx2(args...);
  Clones::baseline(args...);
}

}  // namespace yoke::detail
