#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <yoke/scheduler/rental/rental.hpp>
#include <yoke/scheduler/share/claim.hpp>

namespace yoke::tools {

struct DeviceCopies {
  std::string name;
  std::uint32_t count = 1;
};

struct ReplayRequest {
  std::string jobs_file;
  std::string speeds_file;
  std::vector<DeviceCopies> devices;
  bool json = false;
};

struct AdviceRequest {
  std::string prices_file;
  std::string speeds_file;
  std::string workload;
  detail::RentedJob job{
      .start_up_seconds = 60, .link_bytes_per_second = 1e9, .billing_step_seconds = 1};
  std::optional<double> deadline_seconds;
  std::optional<double> budget_dollars;
  std::uint32_t most_instances = 8;
  std::optional<std::string> region;
  bool spot = false;
  bool json = false;
  std::optional<std::string> page_file;
};

// Both return the exit code, or throw.
int run_replay_command(const ReplayRequest& request, detail::SharePolicy policy);
int run_advise_command(const AdviceRequest& request);

}  // namespace yoke::tools
