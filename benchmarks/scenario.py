"""What a scenario file implies: its checksum, and the least time in which it can be done."""

import json
import math
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class DeviceGroup:
    """One [[emulate]] table. Rates are in work per second, for all its devices together."""

    name: str
    count: int
    #: Of one device, before any event.
    speed: float
    can_fail: bool
    #: (from when, rate), in order of time. The first starts at 0.
    phases: list[tuple[float, float]]
    #: The rate at which the links can bring work in.
    feed_rate: float

    def capacity(self, seconds: float) -> float:
        """The most work that can be finished in the first `seconds`."""
        ends = [start for start, _ in self.phases[1:]] + [math.inf]
        computed = sum(
            rate * max(0.0, min(end, seconds) - start)
            for (start, rate), end in zip(self.phases, ends, strict=True)
        )
        return min(computed, self.feed_rate * seconds)


@dataclass(frozen=True)
class Scenario:
    items: int
    iterations: int
    groups: list[DeviceGroup]
    #: The file's tables.
    config: dict[str, Any]

    def device_count(self) -> int:
        return sum(group.count for group in self.groups)

    def weights(self) -> dict[str, float]:
        """The nominal speeds, by device name or glob."""
        return {group.name + "-*" * (group.count > 1): group.speed for group in self.groups}

    def fastest_alone(self) -> "Scenario":
        """The same work with only the device that would finish it first, on rank 0."""
        alone = (
            from_config(self.config | {"emulate": [table | {"count": 1, "rank": 0}]})
            for table in self.config["emulate"]
        )
        return min(alone, key=Scenario.ideal_seconds)

    def as_toml(self) -> str:
        return "".join(f"{key} = {inline_toml(table)}\n" for key, table in self.config.items())

    def checksum(self) -> int:
        """The sum of i * i over all items and iterations, modulo 2^64."""
        n = self.items
        return self.iterations * ((n - 1) * n * (2 * n - 1) // 6) % 2**64

    def ideal_seconds(self) -> float:
        """The time taken if work is infinitely divisible, and messages and launches are free.

        Under every shape an item is one unit of work on average. Infinite if the devices all
        fail before the work is done.
        """

        def suffices(seconds: float) -> bool:
            capacity = sum(group.capacity(seconds) for group in self.groups)
            return capacity >= self.items * self.iterations

        enough = next((2.0**power for power in range(64) if suffices(2.0**power)), math.inf)
        too_little = 0.0
        while too_little < (middle := (too_little + enough) / 2) < enough:
            too_little, enough = (too_little, middle) if suffices(middle) else (middle, enough)
        return enough


def inline_toml(value: object) -> str:
    if isinstance(value, dict):
        pairs = (f"{inline_toml(key)}={inline_toml(item)}" for key, item in value.items())
        return "{" + ",".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(inline_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def parse_bandwidth(text: str) -> float:
    """Bytes per second in, say, "250MB/s" or "2 GiB/s"."""
    match = re.fullmatch(r"(.+?)\s*(?:([KMGT])(I?))?B/S", text.upper())
    if match is None:
        raise ValueError(f"{text!r} is not a bandwidth such as '250MB/s'")
    number, prefix, binary = match.groups()
    power = "KMGT".index(prefix) + 1 if prefix else 0
    return float(number) * math.pow(1024 if binary else 1000, power)


def read_group(table: dict[str, Any], default_name: str, bytes_per_work: int) -> DeviceGroup:
    count = table.get("count", 1)
    speed = count * table["speed"]
    events = sorted(table.get("events", []), key=lambda event: event["at"])
    phases = [(0.0, speed)]
    for event in events:
        phases.append((event["at"], 0.0 if "fault" in event else speed * event["speed_factor"]))
    feed_rate = math.inf
    if "link" in table and bytes_per_work > 0:
        feed_rate = count * parse_bandwidth(table["link"]) / bytes_per_work
    can_fail = any("fault" in event for event in events)
    name = table.get("name", default_name)
    return DeviceGroup(name, count, table["speed"], can_fail, phases, feed_rate)


def from_config(config: dict[str, Any]) -> Scenario:
    workload = config["workload"]
    # Cached items need not cross a link again, and a slow link could be given the heavy items of an
    # uneven shape. So a link is a sure limit only where neither applies.
    links_limit = not workload.get("cache") and workload.get("shape", "uniform") == "uniform"
    bytes_per_work = workload.get("item_bytes", 0) if links_limit else 0
    groups: list[DeviceGroup] = []
    for table in config["emulate"]:
        devices_before = sum(group.count for group in groups)
        groups.append(read_group(table, f"emulated{devices_before}", bytes_per_work))
    return Scenario(workload["items"], workload.get("iterations", 1), groups, config)


def load(path: Path) -> Scenario:
    """Raises ValueError if the file is no scenario."""
    with path.open("rb") as file:
        config = tomllib.load(file)
    try:
        return from_config(config)
    except KeyError as key:
        raise ValueError(f"the key {key} is missing") from None
