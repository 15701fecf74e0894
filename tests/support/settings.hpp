#pragma once

namespace yoke::test {

inline constexpr const char* no_cpu = "devices.cpu_threads=0";
inline constexpr const char* one_cpu = "devices.cpu_threads=1";
/// With this every device gets work and no cached data moves, whatever the timing.
inline constexpr const char* equal = "balance.policy=equal";
/// GPUs sort, join and reduce however little there is.
inline constexpr const char* always_on_gpus = "devices.gpu_operators=always";

}  // namespace yoke::test
