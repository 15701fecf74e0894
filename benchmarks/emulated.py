"""Runs a scenario's emulated devices: `yoke bench` under mpirun, or `yoke simulate`."""

import json
import os
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import harness
import scenario

SCENARIOS = harness.ROOT / "benchmarks/scenarios"
RANKS = 3
NO_PROFILES = "profiles.enabled=false"


@dataclass(frozen=True)
class Outcome:
    seconds: float
    items_by_device: Counter[str]
    tasks: int
    messages: int
    items_by_job: Counter[str]
    #: By a sample; otherwise 0.
    predicted_seconds: float
    seconds_of_jobs: list[float]

    def shares(self) -> str:
        total = max(self.items_by_device.total(), 1)
        return ", ".join(f"{name} {n / total:.0%}" for name, n in self.items_by_device.items())


def mpirun(ranks: int = RANKS) -> list[str]:
    command = ["mpirun", "-np", str(ranks), "--oversubscribe"]
    command += ["--mca", "btl_tcp_if_include", "lo", "--mca", "oob_tcp_if_include", "lo"]
    return [*command, "--allow-run-as-root"] if os.geteuid() == 0 else command


def load_scenario(name: str) -> tuple[Path, scenario.Scenario]:
    path = Path(name) if name.endswith(".toml") else SCENARIOS / f"{name}.toml"
    if not path.is_file():
        known = ", ".join(sorted(file.stem for file in SCENARIOS.glob("*.toml")))
        raise harness.BenchmarkError(f"no scenario {name!r}; give a .toml file or one of {known}")
    try:
        return path, scenario.load(path)
    except ValueError as error:
        raise harness.BenchmarkError(f"{path}: {error}") from None


def as_options(settings: Sequence[str]) -> list[str]:
    return [word for setting in settings for word in ("--yoke-set", setting)]


def run_reported(command: harness.Command, settings: Sequence[str]) -> tuple[str, Outcome]:
    """What the command printed, and what it reported."""
    with tempfile.TemporaryDirectory() as folder:
        report_path = Path(folder) / "report.json"
        printed = harness.run([*command, *as_options(settings), "--yoke-report", report_path])
        report = json.loads(report_path.read_bytes())
    items: Counter[str] = Counter()
    by_job: Counter[str] = Counter()
    for job in report["jobs"]:
        for device in job["devices"]:
            items[device["name"]] += device["items"]
            by_job[job["name"]] += device["items"]
    tasks = sum(device["tasks"] for job in report["jobs"] for device in job["devices"])
    messages = sum(job["messages"] for job in report["jobs"])
    predicted = sum(job["sample"]["predicted_seconds"] for job in report["jobs"] if "sample" in job)
    of_jobs = [job["seconds"] for job in report["jobs"]]
    outcome = Outcome(report["seconds"], items, tasks, messages, by_job, predicted, of_jobs)
    return printed.decode().strip(), outcome


def bench(yoke: Path, path: Path, settings: Sequence[str], checksum: int) -> Outcome:
    """No run learns from the one before."""
    printed, outcome = run_reported([*mpirun(), yoke, "bench", path], [*settings, NO_PROFILES])
    if printed != f"checksum {checksum}":
        raise harness.BenchmarkError(
            f"{path.stem} with {' '.join(settings)} printed {printed!r}, not 'checksum {checksum}'"
        )
    return outcome


def simulate(yoke: Path, path: Path, settings: Sequence[str], ranks: int | None) -> Outcome:
    """Without `ranks`, on as many as the file names."""
    options = [] if ranks is None else ["--ranks", str(ranks)]
    return run_reported([yoke, "simulate", path, *options], settings)[1]
