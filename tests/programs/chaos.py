"""Kills, stops or cuts off a random worker at a random moment, under `yoke run --restarts 1`. Where
the job has child processes, it first kills one of those."""

import argparse
import collections
import contextlib
import json
import math
import random
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from hosts import namespace_hosts
from launch import BIN, ROOT, Run
from python_runs import script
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
    """`is_right` judges the output by an independent reference. An argument of None is the output
    file."""

    args: list
    is_right: Callable[[bytes], bool]
    # A job that the report must have, lest the workload miss its point.
    needs_job: str = ""
    is_struck_while_printing: bool = False
    # What the command line of a child process holds, if the job has any.
    child_mark: bytes = b""
    # These two are measured in a run with no fault.
    seconds: float = 0
    output_bytes: int = 0


def exactly(expected: bytes) -> Callable[[bytes], bool]:
    return lambda output: output == expected


def word_count(folder, rng):
    numbers = rng.zipf(1.2, 3_000_000) % 400_000
    (folder / "words").write_text(" ".join(f"w{number}" for number in numbers))
    counts = collections.Counter(f"w{number}" for number in numbers)
    rows = sorted(counts.items(), key=lambda row: (-row[1], row[0]))
    return Workload(
        ["wordcount", folder / "words"], exactly("".join(f"{w}\t{n}\n" for w, n in rows).encode())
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
        ["kmeans", folder / "points.npy", f"--k={k}", f"--iterations={passes}"],
        exactly(text.encode()),
    )


def sort(folder, rng):
    records = rng.integers(32, 127, (500_000, 100), dtype=np.uint8)
    records.tofile(folder / "records")
    order = np.lexsort(records[:, 9::-1].T)
    return Workload(["terasort", folder / "records", None], exactly(records[order].tobytes()))


def group_by(folder: Path, rng: np.random.Generator, rows: int = 500_000) -> Workload:
    """Its sums round differently in every run, and so when they are made again."""
    groups = collections.defaultdict(list)
    with (folder / "table.csv").open("w") as table:
        table.write("key,value\n")
        keys, values = rng.integers(0, rows // 5, rows).tolist(), rng.random(rows).tolist()
        for key, value in zip(keys, values, strict=True):
            groups[f"k{key}"].append(value)
            table.write(f"k{key},{value!r}\n")
    expected = [(key, len(it), min(it), max(it)) for key, it in sorted(groups.items())]
    sums = [math.fsum(groups[key]) for key, *_ in expected]

    def is_right(output: bytes) -> bool:
        try:
            header, *lines, end = output.decode().split("\n")
            cells = [line.split(",") for line in lines]
            found = [(key, int(n), float(low), float(high)) for key, n, _, low, high in cells]
            found_sums = [float(row[2]) for row in cells]
        except ValueError:
            return False
        is_whole = (header, found, end) == ("key,count,sum,min,max", expected, "")
        return is_whole and np.allclose(found_sums, sums, rtol=1e-14, atol=0)

    args = ["groupby", folder / "table.csv", "--key=key", "--value=value"]
    return Workload(args, is_right, is_struck_while_printing=True)


def join(folder: Path, rng: np.random.Generator, rows: int = 150_000) -> Workload:
    """With so little memory, neither side is broadcast. A map and a sort follow the join."""
    sides = []
    for name in ("left", "right"):
        side = [(key, f"k{key},{name}{i}") for i, key in enumerate(rng.integers(0, rows, rows))]
        (folder / f"{name}.csv").write_text(f"key,{name}\n" + "".join(f"{r}\n" for _, r in side))
        sides.append(side)
    index = collections.defaultdict(list)
    for key, row in sides[1]:
        index[key].append(row)
    pairs = sorted((left, right) for key, left in sides[0] for right in index[key])
    text = "key,left,key,right\n" + "".join(f"{left},{right}\n" for left, right in pairs)
    args = ["join", folder / "left.csv", folder / "right.csv", "--on=key"]
    return Workload([*args, "--yoke-set=shuffle.memory=8MiB"], exactly(text.encode()), "Join")


PYTHON_JOB = """
def slow_square(batch):
    time.sleep(4e-4 * batch.num_rows)
    ids = batch["id"].to_numpy()
    return {"id": ids, "key": ids % 100, "square": ids * ids}

def driver(cluster):
    squares = cluster.map(slow_square, yoke.range(20_000))
    sums = cluster.aggregate(squares, "key", total=("square", "sum"))
    cluster.write(cluster.sort(cluster.join(squares, sums, "key"), "id"), "-")
"""


def python_job(folder: Path, rng: np.random.Generator) -> Workload:
    totals = [sum(i * i for i in range(key, 20_000, 100)) for key in range(100)]
    rows = "".join(f"{i % 100},{i},{i * i},{totals[i % 100]}\n" for i in range(20_000))
    expected = f'"key","id","square","total"\n{rows}'.encode()
    _, *args = script(folder, PYTHON_JOB)
    python = ROOT / "build/arrow/bin/python"
    return Workload([python, *args], exactly(expected), child_mark=b"yoke._child")


def each(folder: Path, rng: np.random.Generator) -> Workload:
    """A call that is killed has failed, so the run then ends with 1, and is started again."""
    (folder / "items").write_text("".join(f"{i}\n" for i in range(100)))
    command = ["sh", "-c", "sleep 0.0625 && echo $(($0 * $0))", "{}"]
    expected = "".join(f"{i * i}\n" for i in range(100)).encode()
    args = ["yoke", "each", "--lines", folder / "items", "--", *command]
    return Workload(args, exactly(expected), child_mark=b"sleep\x000.0625")


WORKLOADS = [word_count, k_means, sort, group_by, join, python_job, each]


class Case:
    def __init__(self, workload, fault, transport, rank_timeout, while_printing=False):
        self.workload, self.fault, self.transport = workload, fault, transport
        self.rank_timeout = rank_timeout
        self.while_printing = while_printing
        self.report = {}
        self.output_bytes = 0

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
        # Runs start side by side, and would race to make Open MPI 4's folder.
        apart = ["env", f"OMPI_MCA_orte_tmpdir_base={folder}"]
        at = args.index("--") if "--" in args else len(args)
        words = [BIN / program, *args[:at], *options, *args[at:]]
        return [*apart, *launcher, "--restarts=1", "--", *words]

    def await_moment(self, run: Started, rng: random.Random) -> None:
        if not self.while_printing:
            return time.sleep(rng.uniform(0, self.workload.seconds))
        # Well past the header, and early enough that rank 0 has most rows still to print.
        printed = self.workload.output_bytes * rng.uniform(0.01, 0.2)
        wait_until(lambda: run.stdout.stat().st_size > printed or run.process.poll() is not None)

    def is_in_time(self, run: Started, folder: Path) -> bool:
        if self.while_printing and run.stdout.stat().st_size > self.workload.output_bytes / 2:
            return False
        return (folder / "saved/yoke.lock").exists() or (folder / "saved/each-1").exists()

    def kill_a_child(self, run: Started, rng: random.Random) -> None:
        children = []
        for pid in run.processes():
            with contextlib.suppress(OSError):
                if self.workload.child_mark in Path(f"/proc/{pid}/cmdline").read_bytes():
                    children.append(pid)
        if children:
            run.send(rng.choice(children), signal.SIGKILL)

    def strike(self, run, folder, hosts, rng):
        """Returns whether the fault came at the moment that it was meant for."""
        victim = rng.randrange(1, RANKS)
        # A short run may be over before its ranks have been found.
        wait_until(lambda: run.rank(victim) or run.process.poll() is not None)
        if not (pid := run.rank(victim)):
            return False
        # The first job makes the checkpoint folder, and success empties it.
        wait_until((folder / "saved").exists)
        if self.workload.child_mark:
            time.sleep(rng.uniform(0, self.workload.seconds / 2))
            self.kill_a_child(run, rng)
        self.await_moment(run, rng)
        if not self.is_in_time(run, folder):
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

    @staticmethod
    def has_lost_a_call(result: Run) -> bool:
        return result.exit_code == 1 and "yoke: 1 of 100 calls failed" in result.stderr

    def run(self, rng):
        """Returns the outcome and stderr, or None if the run was over before the fault."""
        with contextlib.ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            hosts = self.fault == "cut" and stack.enter_context(namespace_hosts(folder, RANKS))
            run = stack.enter_context(Started(self.command(folder, hosts), folder))
            try:
                struck = self.fault and self.strike(run, folder, hosts, rng)
                result = run.finish()
                if self.has_lost_a_call(result):
                    wait_until(lambda: not run.processes())
                    run = stack.enter_context(Started(self.command(folder, hosts), folder))
                    result = run.finish()
            except (subprocess.TimeoutExpired, AssertionError):
                return "HUNG", run.stderr.read_text() + traceback.format_exc()
            if result.exit_code != 0:
                return "FAILED", result.stderr
            file = folder / "output"
            output = file.read_bytes() if file.exists() else result.stdout
            if not self.workload.is_right(output):
                return "WRONG", result.stderr
            # A guard ends its children only once their rank has gone.
            with contextlib.suppress(AssertionError):
                wait_until(lambda: not run.processes(), 2 if self.workload.child_mark else 0)
            if run.processes():
                return "LEFT A PROCESS", result.stderr
            self.report = json.loads((folder / "report").read_text())
            self.output_bytes = len(output)
            if "restart 1 of 1" in result.stderr:
                return "right after a restart", result.stderr
            return ("right", result.stderr) if struck or not self.fault else None


def main(arguments):
    parser = argparse.ArgumentParser("scripts/chaos", description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=8, help="runs at a time; they mostly wait")
    parser.add_argument("--rank-timeout", type=float, help="in place of the default, 10 s")
    parser.add_argument(
        "--workload", action="append", choices=[it.__name__ for it in WORKLOADS], help="only these"
    )
    parser.add_argument("--one-host", action="store_true", help="cut no link, which needs root")
    args = parser.parse_args(arguments)
    faults = FAULTS[:-1] if args.one_host else FAULTS

    def run_case(number):
        # Each round has every workload once, and pairs them with other faults than the last.
        round_number, place = divmod(number, len(workloads))
        workload = workloads[place]
        fault, transport = faults[(place + round_number) % len(faults)]
        while_printing = workload.is_struck_while_printing and round_number // len(faults) % 2 == 0
        case = Case(workload, fault, transport, args.rank_timeout, while_printing)
        rng = random.Random(f"{args.seed} {number}")
        while not (ending := case.run(rng)):
            pass
        if ending[0] != "right":
            print(
                f"run {number}, {workload.args[0]}, {fault}, {transport}: {ending[0]}\n{ending[1]}"
            )
        return fault, transport, ending[0]

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(args.jobs) as pool:
        numbers = np.random.default_rng(args.seed)
        chosen = [it for it in WORKLOADS if not args.workload or it.__name__ in args.workload]
        workloads = [make(Path(folder), numbers) for make in chosen]
        for workload in workloads:
            calm = Case(workload, None, "TCP", args.rank_timeout)
            outcome, stderr = calm.run(None)
            assert outcome == "right", f"{workload.args[0]} with no fault: {outcome}\n{stderr}"
            assert workload.needs_job in ["", *(job["name"] for job in calm.report["jobs"])]
            workload.seconds = 1.5 * calm.report["seconds"]
            workload.output_bytes = calm.output_bytes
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
