#include "config/emulate_table.hpp"

#include <cmath>
#include <utility>

#include <fmt/core.h>

#include "config/key_table.hpp"

namespace yoke::detail {
namespace {

constexpr std::uint64_t most_emulated_devices = 65536;

struct EventTable {
  std::optional<double> at_seconds;
  std::optional<double> speed_factor;
  EmulatedFault fault = EmulatedFault::none;
};

constexpr std::uint64_t most_emulated_threads = 4096;

/// The last of a key's names.
std::string own_name(std::string_view key) { return std::string(key.substr(key.rfind('.') + 1)); }

ShownValue show_if_set(std::optional<double> number) {
  return number ? show_number(*number) : std::nullopt;
}

constexpr auto event_keys = std::to_array<Key<EventTable>>({
    {"emulate.events.at", "Seconds after the first job starts",
     [](auto& to, auto& value) { to.at_seconds = value.number(); },
     [](auto& from) { return show_if_set(from.at_seconds); }},
    {"emulate.events.speed_factor", "From then on, the speed is this times `speed`",
     [](auto& to, auto& value) { to.speed_factor = value.number(); },
     [](auto& from) { return show_if_set(from.speed_factor); }},
    {"emulate.events.fault", "What happens then: hang or error",
     [](auto& to, auto& value) {
       constexpr std::array<std::string_view, 2> names{"hang", "error"};
       to.fault = value.choice(names) == 0 ? EmulatedFault::hang : EmulatedFault::error;
     },
     [](auto& from) -> ShownValue {
       if (from.fault == EmulatedFault::none) return std::nullopt;
       return toml_string(from.fault == EmulatedFault::hang ? "hang" : "error");
     }},
});

ShownValue show_events(const std::vector<EmulatedEvent>& events) {
  std::vector<std::string> tables;
  for (const auto& [at_seconds, speed_factor, fault] : events) {
    EventTable event{at_seconds, speed_factor, fault};
    if (fault != EmulatedFault::none) event.speed_factor.reset();
    std::vector<std::string> entries;
    for (const Key<EventTable>& key : event_keys) {
      if (const ShownValue value = key.show(event)) {
        entries.push_back(own_name(key.name) + " = " + *value);
      }
    }
    tables.push_back(toml_table(entries));
  }
  return toml_list(tables);
}

std::vector<EmulatedEvent> read_events(const ConfigValue& list) {
  std::vector<EmulatedEvent> events;
  for (const ConfigValue& table : list.tables()) {
    EventTable event;
    apply_table(table, event_keys, event);
    if (!event.at_seconds ||
        event.speed_factor.has_value() == (event.fault != EmulatedFault::none)) {
      table.fail("an event needs 'at', and either 'speed_factor' or 'fault'");
    }
    events.push_back({*event.at_seconds, event.speed_factor.value_or(1), event.fault});
  }
  return events;
}

struct EmulateTable : EmulatedSpec {
  std::optional<double> speed;
  std::uint64_t count = 1;
  std::uint64_t per_rank = 1;
  /// The keys that were given.
  std::vector<ConfigValue> entries;
};

constexpr auto emulate_keys = std::to_array<Key<EmulateTable>>({
    {"emulate.name", "An emulated device. With any, those are the only devices",
     [](auto& to, auto& value) { to.name = value.text(); },
     [](auto& from) { return ShownValue(toml_string(from.name)); }},
    {"emulate.rank", "Its rank, taken modulo the number of ranks",
     [](auto& to, auto& value) { to.rank = value.count(0, most_count); },
     [](auto& from) { return show_count(from.rank); }},
    {"emulate.count", "How many copies of it there are",
     [](auto& to, auto& value) { to.count = value.count(1, most_emulated_devices); },
     [](auto& from) { return show_count(from.count); }},
    {"emulate.per_rank", "Copies to a rank, from its rank upward",
     [](auto& to, auto& value) { to.per_rank = value.count(1, most_emulated_devices); },
     [](auto& from) { return show_count(from.per_rank); }},
    {"emulate.speed", "Items per second; bytes, for text",
     [](auto& to, auto& value) { to.speed = value.positive_number(); },
     [](auto& from) { return show_if_set(from.speed); }},
    {"emulate.overhead_us", "The fixed cost of a batch, in microseconds",
     [](auto& to, auto& value) { to.speeds.overhead_seconds = value.number() * 1e-6; },
     [](auto& from) { return ShownValue(toml_rounded(from.speeds.overhead_seconds * 1e6)); }},
    {"emulate.width", "The items that it runs side by side. Fewer take as long as that many",
     [](auto& to, auto& value) { to.speeds.width = value.count(1, most_count); },
     [](auto& from) { return show_count(from.speeds.width); }},
    {"emulate.threads", "Makes it a CPU whose threads share its speed. Only for the simulator",
     [](auto& to, auto& value) { to.speeds.threads = value.count(1, most_emulated_threads); },
     [](auto& from) {
       return from.speeds.threads > 0 ? show_count(from.speeds.threads) : ShownValue();
     }},
    {"emulate.memory", "Its memory. If not set, unlimited",
     [](auto& to, auto& value) { to.memory_bytes = value.bytes(); },
     [](auto& from) {
       return from.memory_bytes == unlimited_bytes ? ShownValue() : toml_bytes(from.memory_bytes);
     }},
    {"emulate.link", "The bandwidth of copies to and from it. If not set, unlimited",
     [](auto& to, auto& value) { to.speeds.link_bytes_per_second = value.bytes_per_second(); },
     [](auto& from) {
       const double speed = from.speeds.link_bytes_per_second;
       return std::isinf(speed) ? ShownValue() : toml_bytes_per_second(speed);
     }},
    {"emulate.events",
     R"(Each is { at = SECONDS, speed_factor = X }, or { at, fault = "hang" or "error" })",
     [](auto& to, auto& value) { to.events = read_events(value); },
     [](auto& from) { return show_events(from.events); }},
});

std::vector<EmulateTable> read_tables(const ConfigValue& list) {
  std::vector<EmulateTable> tables;
  std::uint64_t devices = 0;
  for (const ConfigValue& table : list.tables()) {
    EmulateTable& read = tables.emplace_back();
    read.name = fmt::format("emulated{}", devices);
    read.entries = apply_table(table, emulate_keys, read);
    if (!read.speed) table.fail("an [[emulate]] table needs a 'speed'");
    devices += read.count;
    if (devices > most_emulated_devices) {
      table.fail(fmt::format("there are more than {} emulated devices", most_emulated_devices));
    }
    read.speeds.work_per_second = *read.speed;
  }
  return tables;
}

}  // namespace

std::vector<DescribedTable> describe_emulated(const ConfigValue& list) {
  std::vector<DescribedTable> described;
  for (const EmulateTable& read : read_tables(list)) {
    DescribedTable table{"[[emulate]]"};
    for (const Key<EmulateTable>& key : emulate_keys) {
      const auto entry = std::ranges::find(read.entries, key.name, &ConfigValue::key);
      table.keys.push_back({own_name(key.name), key.show(read),
                            entry != read.entries.end() ? entry->place() : "", key.meaning});
    }
    described.push_back(std::move(table));
  }
  return described;
}

std::vector<EmulatedSpec> read_emulated(const ConfigValue& list) {
  std::vector<EmulatedSpec> devices;
  for (const EmulateTable& read : read_tables(list)) {
    for (std::uint64_t copy = 0; copy < read.count; ++copy) {
      EmulatedSpec& device = devices.emplace_back(static_cast<const EmulatedSpec&>(read));
      device.rank += copy / read.per_rank;
      if (read.count > 1) device.name += fmt::format("-{}", copy);
    }
  }
  return devices;
}

}  // namespace yoke::detail
