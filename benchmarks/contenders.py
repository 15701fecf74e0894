"""Measures what benchmarks/balance compares on one scenario: yoke's policies, and their rivals."""

import math
import statistics
import tempfile
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import emulated
import starpu
from scenario import Scenario, inline_toml

POLICIES = ["adaptive", "equal", "proportional", "weighted", "queue", "factoring"]
MOST_SIMULATOR_ERROR = 0.03
MOST_TASKS = 300_000
#: A run that the simulator expects to take longer is made only once.
LONG_RUN_SECONDS = 10
MOST_SHARES_SHOWN = 4


@dataclass(frozen=True)
class Times:
    """In seconds, or None where not measured."""

    simulated: float | None = None
    real: float | None = None
    note: str = ""
    #: How long the simulator itself ran.
    simulator_wall: float = 0

    def simulator_error(self) -> float | None:
        return self.simulated / self.real - 1 if self.simulated and self.real else None


@dataclass(frozen=True)
class Contest:
    yoke: Path
    path: Path
    scenario: Scenario
    #: In the simulator. None for as many as the file names.
    ranks: int | None
    for_real: bool
    runs: int

    def task_sizes(self) -> list[int]:
        """Two to each doubling, up to an equal share."""
        least = math.ceil(self.scenario.items * self.scenario.iterations / MOST_TASKS)
        most = math.ceil(self.scenario.items / self.scenario.device_count())
        grid = {round(2 ** (step / 2)) for step in range(128)}
        return sorted(size for size in grid if least <= size <= most) or [max(most, 1)]

    @cached_property
    def best_task_items(self) -> int:
        """For yoke's queue, in the simulator."""

        def seconds(size: int) -> float:
            settings = ["balance.policy=queue", f"balance.task_items={size}"]
            return emulated.simulate(self.yoke, self.path, settings, self.ranks).seconds

        return min(self.task_sizes(), key=seconds)

    def policy(self, name: str) -> Times:
        """adaptive gets all the runs. Another gets them only if its first belies the simulator."""
        settings = [f"balance.policy={name}"]
        if name == "weighted":
            settings.append(f"balance.weights={inline_toml(self.scenario.weights())}")
        if name == "queue":
            settings.append(f"balance.task_items={self.best_task_items}")

        start = time.perf_counter()
        simulated = emulated.simulate(self.yoke, self.path, settings, self.ranks)
        simulator_wall = time.perf_counter() - start

        outcomes: list[emulated.Outcome] = []
        while self.for_real and len(outcomes) < self.runs:
            outcomes.append(self.bench(self.path, settings))
            as_predicted = abs(simulated.seconds / outcomes[0].seconds - 1) <= MOST_SIMULATOR_ERROR
            if name != "adaptive" and (as_predicted or simulated.seconds > LONG_RUN_SECONDS):
                break
        outcomes.sort(key=lambda outcome: outcome.seconds)
        real = statistics.median(outcome.seconds for outcome in outcomes) if outcomes else None

        note = ""
        if name == "queue":
            note = f"best task size {self.best_task_items:,}"
        elif self.scenario.device_count() <= MOST_SHARES_SHOWN:
            note = (outcomes[len(outcomes) // 2] if outcomes else simulated).shares()
        return Times(simulated.seconds, real, note, simulator_wall)

    def fastest_alone(self) -> Times:
        """Where it cannot be run, the least time that it could take."""
        alone = self.scenario.fastest_alone()
        name = alone.groups[0].name
        if not self.for_real or alone.groups[0].can_fail:
            return Times(simulated=alone.ideal_seconds(), note=f"{name} at best, computed")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / self.path.name
            path.write_text(alone.as_toml())
            return Times(real=self.bench(path, []).seconds, note=name)

    def starpu_at_best(self, program: Path) -> Times:
        if any(group.can_fail for group in self.scenario.groups):
            return Times(note="not run: its baseline models no faults")
        result = starpu.best(program, self.path, self.scenario, self.best_task_items)
        choice = result.choice
        note = f"best task size {choice.task_items:,}, {choice.scheduler}, depth {choice.depth}"
        if result.devices < self.scenario.device_count():
            note += f"; on the {result.devices} fastest devices, the most that its build allows"
        return Times(real=result.seconds, note=note)

    def bench(self, path: Path, settings: list[str]) -> emulated.Outcome:
        return emulated.bench(self.yoke, path, settings, self.scenario.checksum())
