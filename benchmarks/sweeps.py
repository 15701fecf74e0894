"""Races sweeps of long, uneven items on real CPU devices against a queue that costs nothing.

The items sleep, so that a few cores can stand for many threads.
"""

import heapq
import json
import os
import random
import statistics
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import emulated
import harness

ITEMS = 200
MOST_TIME_OVER_A_QUEUE = 1.05
MOST_EFFICIENCY_ERROR = 0.03
RUNS_AT_ONCE = 5


def uneven(seed: int) -> list[float]:
    """From 0.05 to 2 s, evenly in the logarithm."""
    dice = random.Random(seed)
    return [0.05 * 40 ** dice.random() for _ in range(ITEMS)]


def heavy_tailed(seed: int) -> list[float]:
    """Half take under 10 ms, and one in a thousand over a second."""
    dice = random.Random(seed)
    return [0.01 * dice.lognormvariate(0, 1.5) for _ in range(10 * ITEMS)]


@dataclass(frozen=True)
class Sweep:
    ranks: int
    threads: int
    costs: Callable[[int], list[float]] = uneven
    is_hinted: bool = False


CLUSTERS = [(1, 8), (3, 4), (1, 64), (4, 16), (4, 64)]
SWEEPS = {
    **{f"sweep-{ranks}x{threads}": Sweep(ranks, threads) for ranks, threads in CLUSTERS},
    **{
        f"sweep-{ranks}x{threads}-hinted": Sweep(ranks, threads, is_hinted=True)
        for ranks, threads in CLUSTERS
    },
    "sweep-rising": Sweep(4, 16, lambda seed: sorted(uneven(seed))),
    "sweep-falling": Sweep(4, 16, lambda seed: sorted(uneven(seed), reverse=True)),
    "sweep-heavy-tail": Sweep(3, 4, heavy_tailed),
}


@dataclass(frozen=True)
class Outcome:
    seconds: float
    queue_seconds: float
    efficiency_error: float
    is_blamed: bool


def queue_seconds(costs: Sequence[float], threads: int) -> float:
    """Each item goes, in order, to the thread that is free first."""
    free_at = [0.0] * threads
    for cost in costs:
        heapq.heapreplace(free_at, free_at[0] + cost)
    return max(free_at)


def run_once(probe: Path, sweep: Sweep, seed: int) -> Outcome:
    costs = [round(cost, 5) for cost in sweep.costs(seed)]
    settings = [f"devices.cpu_threads={sweep.threads}", emulated.NO_PROFILES]
    with tempfile.TemporaryDirectory() as folder:
        # Runs that start at once would race to make one folder.
        launcher = [*emulated.mpirun(sweep.ranks), "--mca", "orte_tmpdir_base", folder]
        path = Path(folder) / "report.json"
        command: harness.Command = [probe, "--yoke-report", path, *emulated.as_options(settings)]
        mode = "hinted" if sweep.is_hinted else "plain"
        harness.run([*(launcher if sweep.ranks > 1 else []), *command, mode, *map(str, costs)])
        report = json.loads(path.read_bytes())
    threads = sweep.ranks * sweep.threads
    seconds, summary = report["seconds"], report["summary"]
    return Outcome(
        seconds,
        queue_seconds(sorted(costs, reverse=True) if sweep.is_hinted else costs, threads),
        abs(summary["efficiency"] - sum(costs) / (threads * seconds)),
        bool(summary["slowdowns"]),
    )


def check(programs: Path, name: str, orders: int) -> Iterator[tuple[bool, str]]:
    """Whether each target is met, and its figure."""
    sweep, probe = SWEEPS[name], harness.program(programs, "sweep_probe")
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    with ThreadPoolExecutor(RUNS_AT_ONCE) as pool:
        runs = list(pool.map(lambda seed: run_once(probe, sweep, seed), range(orders)))
    ratio = statistics.mean(run.seconds / run.queue_seconds for run in runs)
    yield (
        ratio <= MOST_TIME_OVER_A_QUEUE,
        f"{statistics.mean(run.seconds for run in runs):.2f} s, {ratio:.3f} times "
        f"{'longest-first' if sweep.is_hinted else 'a first-come queue'}, "
        f"for at most {MOST_TIME_OVER_A_QUEUE}",
    )
    error = max(run.efficiency_error for run in runs)
    yield (
        error <= MOST_EFFICIENCY_ERROR,
        f"the reported efficiency is off by up to {error:.3f}, for at most {MOST_EFFICIENCY_ERROR}",
    )
    blamed = sum(run.is_blamed for run in runs)
    yield blamed == 0, f"{blamed} of {orders} runs blame a device, for none"
