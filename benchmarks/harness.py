"""What the benchmark scripts share: paths, options, running programs and printing tables."""

import argparse
import filecmp
import os
import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, NoReturn

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "build/benchmarks"
DUCKDB_VERSION = "2.0.1"
Command = Sequence[str | Path]


class BenchmarkError(Exception):
    """Nothing could be measured, or an answer was wrong."""


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"must be a whole number above 0, not {text!r}")
    return int(text)


def make_parser(description: str | None) -> argparse.ArgumentParser:
    """A parser with the options that every benchmark takes."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--runs", type=positive, default=5, metavar="N", help="take the median of N (default 5)"
    )
    parser.add_argument("--no-target", action="store_true", help="measure without judging")
    parser.add_argument(
        "--bin",
        type=Path,
        default=ROOT / "build/release/bin",
        metavar="FOLDER",
        help="where the programs are (default build/release/bin)",
    )
    return parser


def program(folder: Path, name: str) -> Path:
    path = folder.resolve() / name
    if not os.access(path, os.X_OK):
        raise BenchmarkError(f"there is no {path}; run scripts/build")
    return path


def run(
    command: Command,
    stdout: IO[bytes] | int = subprocess.PIPE,
    patience: int = 900,
    good_exits: Sequence[int] = (0,),
) -> bytes:
    """Returns the output, unless `stdout` takes it. Only a failure shows the command's stderr."""
    # No folder can be made below that cache, so no run starts from a saved profile or leaves one.
    env = {**os.environ, "XDG_CACHE_HOME": os.devnull}
    with subprocess.Popen(
        command, env=env, stdin=subprocess.DEVNULL, stdout=stdout, stderr=subprocess.PIPE
    ) as process:
        try:
            output, errors = process.communicate(timeout=patience)
        except subprocess.TimeoutExpired:
            # Killing mpirun at once would leave its ranks running.
            process.terminate()
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()
            raise BenchmarkError(f"{command[0]} did not end in {patience} s") from None
    if process.returncode not in good_exits:
        raise BenchmarkError(
            f"{shlex.join(map(str, command))} exited with {process.returncode}\n"
            + errors.decode(errors="replace").rstrip()
        )
    return output or b""


def descendants(pid: int) -> list[int]:
    try:
        lists = [task.read_text() for task in Path(f"/proc/{pid}/task").glob("*/children")]
    except OSError:
        return []
    children = [int(child) for listed in lists for child in listed.split()]
    return children + [later for child in children for later in descendants(child)]


def python_with(package: str, version: str, module: str, *helpers: str) -> Path:
    """The Python of a virtual environment with `package` and `helpers`, installed on first use."""
    venv = WORK / f"{package}-{version}"
    python = venv / "bin/python"
    try:
        run([python, "-I", "-c", f"import {module}"])
    except (BenchmarkError, FileNotFoundError):
        print(f"installing {package} {version} into {venv}", file=sys.stderr)
        # venv explains on stdout which package it lacks.
        run([sys.executable, "-m", "venv", "--clear", venv], sys.stderr.fileno())
        packages = [f"{package}=={version}", *helpers]
        run([python, "-m", "pip", "install", "--only-binary", ":all:", *packages])
    return python


def use_cpus_only() -> int:
    """Gives yoke no GPU and no config, for a rival that has none. Returns the number of cores."""
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    os.environ.pop("YOKE_CONFIG", None)
    return len(os.sched_getaffinity(0))


def settle(path: Path) -> None:
    """Writes a new file to disk, which would otherwise disturb the first runs."""
    with path.open("rb") as file:
        os.fsync(file.fileno())


def time_process(command: Command, output: Path) -> float:
    """Wall-clock seconds from start to exit, with stdout going to `output`."""
    with output.open("wb") as file:
        start = time.perf_counter()
        run(command, file)
        return time.perf_counter() - start


def make_input(programs: Path, kind: str, path: Path, *counts: int) -> Path:
    run([program(programs, "make_input"), kind, path, *map(str, counts)])
    settle(path)
    return path


def add_size(parser: argparse.ArgumentParser, megabytes: int) -> None:
    parser.add_argument(
        "--megabytes",
        type=positive,
        default=megabytes,
        metavar="N",
        help=f"size of the input (default {megabytes})",
    )


def race(
    commands: Mapping[str, Command], runs: int, folder: Path, agree: Callable[[Path, Path], bool]
) -> dict[str, list[float]]:
    """Times two commands in turn. Their outputs, in `folder` under their names, must agree."""
    times: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(runs):
        for name, command in commands.items():
            (folder / name).unlink(missing_ok=True)
            os.sync()
            times[name].append(time_process(command, folder / name))
        if not agree(*(folder / name for name in commands)):
            raise BenchmarkError(f"the outputs of {' and '.join(commands)} differ")
    return times


def same_bytes(left: Path, right: Path) -> bool:
    filecmp.clear_cache()
    return filecmp.cmp(left, right, shallow=False)


def print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def print_times(times: Mapping[str, Sequence[float]]) -> None:
    print_table(
        [["", "median", "least", "most"]]
        + [
            [name, *(f"{pick(seconds):.3f} s" for pick in (statistics.median, min, max))]
            for name, seconds in times.items()
        ]
    )


def judge_race(times: Mapping[str, Sequence[float]], target: float | None) -> bool:
    """yoke's times come first."""
    print_times(times)
    ours, theirs = map(statistics.median, times.values())
    return judge_speedup(theirs / ours, target)


def judge_speedup(ratio: float, target: float | None) -> bool:
    """Prints the ratio, and says whether it meets the target, if there is one."""
    met = target is None or ratio >= target
    verdict = "" if target is None else f": {'meets' if met else 'MISSES'} {target}"
    print(f"yoke is {ratio:.2f} times as fast{verdict}")
    return met


def judge_rows(results: Sequence[tuple[str, str, bool]], no_target: bool) -> bool:
    """Each result is its figures, its target, and whether that is met."""
    print_table(
        [
            [figures, "" if no_target else f"{'meets' if met else 'MISSES'} {target}"]
            for figures, target, met in results
        ]
    )
    return no_target or all(met for _, _, met in results)


def exit_with(benchmark: Callable[[], bool]) -> NoReturn:
    """Exits with 0 if `benchmark` says that it met its targets, and with 1 otherwise."""
    try:
        sys.exit(0 if benchmark() else 1)
    except (BenchmarkError, OSError) as error:
        sys.exit(f"{Path(sys.argv[0]).name}: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
