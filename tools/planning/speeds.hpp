#pragma once

#include <map>
#include <optional>
#include <string>

namespace yoke::tools {

struct MeasuredSpeed {
  /// As the file has it.
  std::string device;
  double items_per_second = 0;
};

/// A file of the speeds of workloads on devices. Of two rows for one pair, the later holds.
class Speeds {
 public:
  /// Throws InputError.
  explicit Speeds(std::string path);

  /// Throws InputError unless it has the workload, or the device.
  void require_workload(const std::string& workload) const;
  void require_device(const std::string& device) const;

  /// The row for a device of that name or, with none, for the only one whose name has all the words
  /// of `device`: "V100" finds "Tesla V100-SXM2-16GB". Case does not matter. Unset for a speed of
  /// 0.
  std::optional<MeasuredSpeed> find(const std::string& workload, const std::string& device) const;

 private:
  std::string path_;
  /// By workload, and then by device.
  std::map<std::string, std::map<std::string, double>> speeds_;
};

}  // namespace yoke::tools
