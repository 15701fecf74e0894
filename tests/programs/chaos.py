"""Kills, stops or cuts off a random worker at a random moment, under `yoke run --restarts 1`."""

import argparse
import collections
import contextlib
import json
import random
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from hosts import namespace_hosts
from launch import BIN
from started import YOKE_RUN, Started, wait_until

RANKS = 4
FAULTS = [
    ("kill", "shared memory"),
    ("stop", "TCP"),
    ("kill", "TCP"),
    ("stop", "shared memory"),
    ("cut", "TCP between hosts"),
]
BTL = {"shared memory": "self,vader", "TCP": "self,tcp"}
LEAST_SHARE_WITHOUT_RESTART = 0.9


@dataclass
class Workload:
    """`expected` is from an independent reference. An argument of None is the output file."""

    args: list
    expected: bytes
    seconds: float = 0


def word_count(folder, rng):
    numbers = rng.zipf(1.2, 3_000_000) % 400_000
    (folder / "words").write_text(" ".join(f"w{number}" for number in numbers))
    counts = collections.Counter(f"w{number}" for number in numbers)
    rows = sorted(counts.items(), key=lambda row: (-row[1], row[0]))
    return Workload(
        ["wordcount", folder / "words"], "".join(f"{w}\t{n}\n" for w, n in rows).encode()
    )


def k_means(folder, rng, k=8, passes=40):
    # Sums of whole numbers are exact in any order.
    points = rng.integers(0, 1000, (100_000, 4)).astype(np.float64)
    np.save(folder / "points.npy", points)
    centres = points[:k].copy()
    for _ in range(passes):
        nearest = np.stack([((points - centre) ** 2).sum(axis=1) for centre in centres]).argmin(0)
        for centre in np.unique(nearest):
            centres[centre] = points[nearest == centre].mean(axis=0)
    text = "".join(",".join(f"{x:.9g}" for x in row) + "\n" for row in centres)
    return Workload(
        ["kmeans", folder / "points.npy", f"--k={k}", f"--iterations={passes}"], text.encode()
    )


def sort(folder, rng):
    records = rng.integers(32, 127, (500_000, 100), dtype=np.uint8)
    records.tofile(folder / "records")
    order = np.lexsort(records[:, 9::-1].T)
    return Workload(["terasort", folder / "records", None], records[order].tobytes())


class Case:
    def __init__(self, workload, fault, transport, rank_timeout):
        self.workload, self.fault, self.transport = workload, fault, transport
        self.rank_timeout = rank_timeout
        self.seconds = 0

    def command(self, folder, hosts):
        if hosts:
            launcher = [*hosts.launcher([1] * RANKS, YOKE_RUN[:2]), "--map-by", "node"]
        else:
            launcher = [*YOKE_RUN, "-np", RANKS, "--mca", "btl", BTL[self.transport]]
        program, *args = (arg or folder / "output" for arg in self.workload.args)
        settings = [
            f"checkpoint.dir={folder / 'saved'}",
            "checkpoint.every_seconds=1",
            "devices.cpu_threads=1",
        ]
        if self.rank_timeout:
            settings.append(f"faults.rank_timeout_seconds={self.rank_timeout}")
        options = [f"--yoke-report={folder / 'report'}", *(f"--yoke-set={it}" for it in settings)]
        return [*launcher, "--restarts=1", "--", BIN / program, *options, *args]

    def strike(self, run, folder, hosts, rng):
        """Returns whether the run was still going."""
        victim = rng.randrange(1, RANKS)
        pid = wait_until(lambda: run.rank(victim))
        # The first job makes the checkpoint folder, and success empties it.
        wait_until((folder / "saved").exists)
        time.sleep(rng.uniform(0, self.workload.seconds))
        if not (folder / "saved/yoke.lock").exists():
            return False
        if self.fault != "cut":
            return run.send(pid, signal.SIGKILL if self.fault == "kill" else signal.SIGSTOP)
        hosts.set_link(victim, "down")
        # A restart needs every host.
        wait_until(
            lambda: run.process.poll() is not None or "restart 1" in run.stderr.read_text(), 120
        )
        hosts.set_link(victim, "up")
        return True

    def run(self, rng):
        """Returns the outcome and stderr, or None if the run was over before the fault."""
        with contextlib.ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            hosts = self.fault == "cut" and stack.enter_context(namespace_hosts(folder, RANKS))
            run = stack.enter_context(Started(self.command(folder, hosts), folder))
            try:
                struck = self.fault and self.strike(run, folder, hosts, rng)
                result = run.finish()
            except (subprocess.TimeoutExpired, AssertionError):
                return "HUNG", run.stderr.read_text()
            output = folder / "output"
            if result.exit_code != 0:
                return "FAILED", result.stderr
            if (
                output.read_bytes() if output.exists() else result.stdout
            ) != self.workload.expected:
                return "WRONG", result.stderr
            if run.processes():
                return "LEFT A PROCESS", result.stderr
            self.seconds = json.loads((folder / "report").read_text())["seconds"]
            if "restart 1 of 1" in result.stderr:
                return "right after a restart", result.stderr
            return ("right", result.stderr) if struck or not self.fault else None


def main(arguments):
    parser = argparse.ArgumentParser("scripts/chaos", description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=5, help="runs at a time; they mostly wait")
    parser.add_argument("--rank-timeout", type=float, help="in place of the default, 10 s")
    parser.add_argument("--one-host", action="store_true", help="cut no link, which needs root")
    args = parser.parse_args(arguments)
    faults = FAULTS[:-1] if args.one_host else FAULTS

    def run_case(number):
        workload, (fault, transport) = workloads[number % 3], faults[number % len(faults)]
        rng = random.Random(f"{args.seed} {number}")
        while not (ending := Case(workload, fault, transport, args.rank_timeout).run(rng)):
            pass
        if ending[0] != "right":
            print(
                f"run {number}, {workload.args[0]}, {fault}, {transport}: {ending[0]}\n{ending[1]}"
            )
        return fault, transport, ending[0]

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(args.jobs) as pool:
        numbers = np.random.default_rng(args.seed)
        workloads = [make(Path(folder), numbers) for make in (word_count, k_means, sort)]
        for workload in workloads:
            calm = Case(workload, None, "TCP", args.rank_timeout)
            outcome, stderr = calm.run(None)
            assert outcome == "right", f"{workload.args[0]} with no fault: {outcome}\n{stderr}"
            workload.seconds = 1.5 * calm.seconds
        endings = list(pool.map(run_case, range(args.runs)))

    for (fault, transport, outcome), count in sorted(collections.Counter(endings).items()):
        print(f"{fault:5} {transport:18} {count:3} {outcome}")
    outcomes = [outcome for _, _, outcome in endings]
    right = sum(outcome.startswith("right") for outcome in outcomes)
    print(f"{right} of {args.runs} right, and {outcomes.count('right')} with no restart")
    return right, outcomes.count("right"), args.runs


if __name__ == "__main__":
    right, unaided, runs = main(sys.argv[1:])
    sys.exit(right < runs or unaided < LEAST_SHARE_WITHOUT_RESTART * runs)
