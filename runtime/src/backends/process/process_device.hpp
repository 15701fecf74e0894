#pragma once

#include <memory>
#include <optional>

#include "backends/process/backend.hpp"
#include "config/settings.hpp"
#include "device/device.hpp"

namespace yoke::detail {

struct ProcessDeviceSpec {
  std::shared_ptr<const ProcessBackend> backend;
  /// Of all its children. `cores` counts only for a device that is no CPU.
  ChildPlace place;
  /// For an emulated device, whose pieces end no sooner than its speeds allow.
  std::optional<EmulatedSpec> emulated{};
  WorkShape shape{};
};

/// Runs the jobs that are for child processes, and leaves all others to `host`. Its threads and its
/// children start where the calling thread is bound.
std::unique_ptr<Device> make_process_device(ProcessDeviceSpec spec, std::unique_ptr<Device> host,
                                            DeviceContext context);

}  // namespace yoke::detail
