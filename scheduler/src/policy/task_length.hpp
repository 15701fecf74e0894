#pragma once

#include <yoke/scheduler/policy/policy.hpp>

namespace yoke::detail {

/// How long `device`'s next task should take under the adaptive policy. `room_seconds` is from the
/// end of its backlog to the end of the stage.
double task_seconds(const AdaptiveSettings& settings, const StageView& stage,
                    const DeviceView& device, double room_seconds);

}  // namespace yoke::detail
