"""Finds the task size, scheduler and pipeline depth at which StarPU does a scenario soonest."""

import json
import math
import os
from dataclasses import dataclass, replace
from pathlib import Path

import harness
from scenario import Scenario

INSTALL_ADVICE = "apt-get install libstarpu-dev, then run scripts/build"


@dataclass(frozen=True)
class Choice:
    task_items: int
    scheduler: str
    depth: int


@dataclass(frozen=True)
class Result:
    choice: Choice
    seconds: float
    #: StarPU may have been built for fewer workers than the scenario has devices.
    devices: int


def run(program: Path, path: Path, checksum: int, choice: Choice) -> Result:
    os.environ["STARPU_PERF_MODEL_DIR"] = str(harness.WORK / "starpu")
    harness.WORK.mkdir(parents=True, exist_ok=True)
    arguments = [str(choice.task_items), choice.scheduler, str(choice.depth)]
    printed = json.loads(harness.run([program, path, *arguments]))
    if printed["checksum"] != checksum:
        raise harness.BenchmarkError(
            f"StarPU's checksum for {path.stem} is {printed['checksum']}, not {checksum}"
        )
    return Result(choice, printed["seconds"], printed["devices"])


def best(program: Path, path: Path, scenario: Scenario, first_task_items: int) -> Result:
    """The quickest single run of a search that starts at `first_task_items`.

    dmda and its kin are not tried: StarPU 1.3 keeps one performance model for all CPU workers, so
    they would take unequal emulated devices to be equal.
    """
    results: dict[Choice, Result] = {}

    def seconds(choice: Choice) -> float:
        if choice not in results:
            results[choice] = run(program, path, scenario.checksum(), choice)
        return results[choice].seconds

    def climb(start: Choice, factor: float) -> Choice:
        """Steps the size up, or else down, for as long as that helps."""
        for step in (factor, 1 / factor):
            size = min(max(round(start.task_items * step), 1), scenario.items)
            if seconds(neighbour := replace(start, task_items=size)) < seconds(start):
                return climb(neighbour, factor)
        return start

    # Each depth has a best size of its own.
    leader = min(
        (climb(Choice(first_task_items, "eager", depth), 2) for depth in (1, 2)), key=seconds
    )
    leader = min(leader, replace(leader, scheduler="lws"), key=seconds)
    return results[climb(leader, math.sqrt(2))]
