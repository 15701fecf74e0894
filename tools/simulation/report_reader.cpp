#include "simulation/report_reader.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <yoke/api/error.hpp>

namespace yoke::tools {
namespace {

using Json = nlohmann::json;

constexpr double most_seconds = 1e9;
constexpr double least_speed = 1e-9;
constexpr double most_speed = 1e18;
constexpr double most_count = 0x1p62;

/// A value, and the way to it for messages. Each getter throws InputError.
class Field {
 public:
  Field(const Json& value, std::string place) : value_(&value), place_(std::move(place)) {}

  std::optional<Field> find(const char* key) const {
    if (!value_->is_object()) reject("an object");
    const auto found = value_->find(key);
    if (found == value_->end() || found->is_null()) return std::nullopt;
    return Field(*found, place_of(key));
  }

  Field operator[](const char* key) const {
    if (std::optional<Field> field = find(key)) return std::move(*field);
    throw InputError(fmt::format("'{}' is missing", place_of(key)));
  }

  std::vector<Field> elements() const {
    if (!value_->is_array()) reject("a list");
    std::vector<Field> fields;
    for (const Json& element : *value_) {
      fields.emplace_back(element, fmt::format("{}[{}]", place_, fields.size()));
    }
    return fields;
  }

  std::string text() const {
    if (!value_->is_string()) reject("a string");
    return value_->get<std::string>();
  }

  std::string text_or(const char* key, const std::string& otherwise) const {
    const std::optional<Field> field = find(key);
    return field ? field->text() : otherwise;
  }

  bool flag() const {
    if (!value_->is_boolean()) reject("true or false");
    return value_->get<bool>();
  }

  std::uint64_t count() const {
    const double number = number_or_negative();
    if (number < 0 || number > most_count || number != std::floor(number)) {
      reject("a whole number from 0 to 2^62");
    }
    return value_->get<std::uint64_t>();
  }

  double seconds() const {
    const double number = number_or_negative();
    if (number < 0 || number > most_seconds) reject("a number from 0 to 1e9");
    return number;
  }

  double speed() const {
    const double number = number_or_negative();
    if (number != 0 && (number < least_speed || number > most_speed)) {
      reject("0, or a number from 1e-9 to 1e18");
    }
    return number;
  }

  [[noreturn]] void reject(std::string_view wanted) const {
    throw InputError(fmt::format("'{}' must be {}", place_, wanted));
  }

 private:
  double number_or_negative() const { return value_->is_number() ? value_->get<double>() : -1; }
  std::string place_of(const char* key) const { return place_.empty() ? key : place_ + '.' + key; }

  const Json* value_;
  std::string place_;
};

ReportedDevice read_device(const Field& device) {
  const std::string name = device["name"].text();
  return {name, device.text_or("model", name), device.text_or("host", ""), device["rank"].count()};
}

ReportedWork read_work(const Field& device) {
  ReportedWork work;
  work.busy_seconds = device["busy_seconds"].seconds();
  work.sat_out = !device.text_or("sat_out", "").empty();
  if (const auto late = device.find("backed_up_items")) work.backed_up = late->count() > 0;
  work.items = device["items"].count();
  const auto items = static_cast<double>(work.items);
  if (const auto speed = device.find("items_per_second")) work.items_per_second = speed->speed();
  if (const auto fixed = device.find("fixed_seconds")) work.fixed_seconds = fixed->seconds();
  if (work.items_per_second == 0 && items > 0 && work.busy_seconds > 0) {
    work.items_per_second = std::min(items / work.busy_seconds, most_speed);
  }
  if (const auto speeds = device.find("speeds")) {
    for (const Field& span : speeds->elements()) {
      const ReportedSpeed speed{span["from_seconds"].seconds(), span["items_per_second"].speed()};
      if (speed.items_per_second > 0) work.speeds.push_back(speed);
    }
  }
  std::ranges::stable_sort(work.speeds, {}, &ReportedSpeed::from_seconds);
  return work;
}

/// The first job that is read names the run's devices.
void read_job(const Field& field, const std::string& run_policy, ReportedRun& run) {
  ReportedJob& job = run.jobs.emplace_back();
  job.name = field["name"].text();
  job.policy = field.text_or("policy", run_policy);
  job.seconds = field["seconds"].seconds();
  job.items = field["items"].count();
  job.failed = !field.text_or("error", "").empty();
  const std::vector<Field> devices = field["devices"].elements();
  if (run.jobs.size() == 1) {
    for (const Field& device : devices) run.devices.push_back(read_device(device));
  }
  const auto is_same = [](const Field& device, const ReportedDevice& first) {
    return device["name"].text() == first.name && device["rank"].count() == first.rank;
  };
  if (!std::ranges::equal(devices, run.devices, is_same)) {
    field["devices"].reject("the devices of the first job, in the same order");
  }
  for (const Field& device : devices) {
    job.work.push_back(read_work(device));
    job.cached |= device.find("cache").has_value();
    const auto partitions = device.find("reduced_partitions");
    job.reduced_partitions |= partitions && partitions->count() > 0;
  }
}

ReportedRun read_run(const Field& report) {
  if (report["format"].count() != 1) report["format"].reject("1, the format that this yoke reads");
  ReportedRun run;
  run.seconds = report["seconds"].seconds();
  if (const auto simulated = report.find("simulated")) run.simulated = simulated->flag();
  const std::string policy = report.text_or("policy", "");
  for (const Field& job : report["jobs"].elements()) read_job(job, policy, run);
  return run;
}

/// Less the library's code in front, and the last token behind, which may be all of the file.
std::string_view cause_of(const Json::exception& error) {
  std::string_view cause = error.what();
  cause.remove_prefix(cause.find(' ') + 1);
  constexpr std::size_t most_characters = 200;
  return cause.substr(0, std::min(cause.find("; last read"), most_characters));
}

}  // namespace

bool looks_like_report(std::string_view text) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  return first != std::string_view::npos && text[first] == '{';
}

ReportedRun read_report(std::string_view text, const std::string& path) {
  try {
    const Json json = Json::parse(text);
    return read_run({json, ""});
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("the report '{}' is not valid JSON: {}", path, cause_of(error)));
  } catch (const InputError& error) {
    throw InputError(fmt::format("'{}' is no report of a yoke run: {}", path, error.what()));
  }
}

}  // namespace yoke::tools
