#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "planning/commands.hpp"
#include "table.hpp"

namespace yoke::tools {

struct RentalOption {
  /// By instance type. All are in one region.
  std::map<std::string, std::uint32_t> instances;
  std::string region;
  /// By the name under which its speed was measured.
  std::map<std::string, std::uint64_t> devices;
  double seconds = 0;
  double dollars = 0;
};

struct Advice {
  /// One instance of each type, where that is cheapest.
  std::vector<RentalOption> types;
  /// Those that no other beats on both time and cost, cheapest first. Never empty.
  std::vector<RentalOption> options;
  /// Of those, the cheapest within the limits or, if none `meets_limits`, the nearest.
  std::size_t chosen = 0;
  bool meets_limits = false;
  /// By accelerator: the types whose speed is unknown.
  std::map<std::string, std::set<std::string>> unknown;
};

/// Throws InputError.
Advice work_out_advice(const AdviceRequest& request);

std::string dollars_text(double dollars);
/// "2 x p3.2xlarge + 1 x p2.xlarge".
std::string instances_text(const RentalOption& option);
/// The answer, in a sentence or two.
std::string verdict_of(const AdviceRequest& request, const Advice& advice);
/// Under a row of headings.
std::vector<Row> option_rows(const std::vector<RentalOption>& options);

/// One self-contained page with a plot.
std::string advice_page(const AdviceRequest& request, const Advice& advice);

}  // namespace yoke::tools
