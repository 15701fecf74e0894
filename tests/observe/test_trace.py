"""Traces, NVTX, log levels, SIGUSR1, and what workers print."""

import itertools
import json
import os
import re
import signal
import socket

import pytest
from launch import BIN, MPIRUN, run
from screen import SCENARIOS
from started import YOKE_RUN, Started, wait_until

MIXED = SCENARIOS / "mixed.toml"
ITEMS = 200_000


def bench(*settings, **options):
    return run("yoke", "bench", MIXED, settings=[f"workload.items={ITEMS}", *settings], **options)


def covers(ranges, end):
    ranges = sorted(ranges)
    return [begin for begin, _ in ranges] + [end] == [0] + [stop for _, stop in ranges]


def test_a_trace_has_every_ranks_tasks_on_one_clock(tmp_path):
    bench(f"log.trace_file={tmp_path / 'trace.json'}", ranks=3)
    events = json.loads((tmp_path / "trace.json").read_text())
    tasks = [event for event in events if event.get("cat") == "task"]
    (job,) = [event for event in events if event.get("cat") == "job"]
    assert {task["pid"] for task in tasks} == {1, 2, 3}
    kept = [task["args"] for task in tasks if task["args"]["kept"]]
    assert covers([(task["begin"], task["end"]) for task in kept], ITEMS)
    assert all(job["ts"] <= task["ts"] <= job["ts"] + job["dur"] for task in tasks)
    # Perfetto drops a slice that overlaps its neighbour.
    tasks.sort(key=lambda task: (task["pid"], task["tid"], task["ts"]))
    for first, second in itertools.pairwise(tasks):
        if (first["pid"], first["tid"]) == (second["pid"], second["tid"]):
            assert first["ts"] + first["dur"] <= second["ts"] + 1e-6


def test_a_failed_run_leaves_a_whole_trace_with_its_names(tmp_path):
    device = r'emulate=[{name="a\"\\\nb",speed=1e5,events=[{at=0.2,fault="error"}]}]'
    assert bench(device, f"log.trace_file={tmp_path / 'trace.json'}").exit_code == 1
    events = json.loads((tmp_path / "trace.json").read_text())
    assert any('a"\\\nb' in event["args"]["name"] for event in events if event["ph"] == "M")


def test_a_trace_that_cannot_be_written_is_refused_at_once(tmp_path):
    result = bench(f"log.trace_file={tmp_path / 'no/trace.json'}", ranks=2)
    assert (result.exit_code, result.report["jobs"]) == (2, [])
    assert "no/trace.json" in result.messages[0]


def test_a_full_disk_costs_the_trace_but_not_the_result():
    result = bench("log.trace_file=/dev/full")
    assert result.stdout.startswith(b"checksum ")
    assert "No space left" in result.stderr


def test_each_level_says_more():
    levels = ["quiet", "info", "debug", "trace"]
    counts = [len(bench(f"log.level={level}").stderr.splitlines()) for level in levels]
    assert counts[0] == 0
    assert counts == sorted(set(counts))


@pytest.mark.skipif("YOKE_NVTX_LISTENER" not in os.environ, reason="built without NVTX")
def test_a_profiler_sees_the_job_and_every_batch():
    result = bench(
        "balance.policy=equal", env={"NVTX_INJECTION64_PATH": os.environ["YOKE_NVTX_LISTENER"]}
    )
    lines = result.stderr.splitlines()
    assert {"nvtx domain yoke", "nvtx start job Bench"} <= set(lines)
    batches = re.findall(r"^nvtx push Bench \[(\d+), (\d+)\)$", result.stderr, re.M)
    assert covers({(int(begin), int(end)) for begin, end in batches}, ITEMS)
    assert result.stderr.count("nvtx push") == lines.count("nvtx pop")
    assert result.stderr.count("nvtx start") == lines.count("nvtx end")


@pytest.mark.parametrize("target", ["alone", "mpirun", "yoke run", "worker"])
def test_sigusr1_says_who_does_what_and_the_run_goes_on(target, tmp_path):
    launcher = {"alone": [], "yoke run": [*YOKE_RUN, "-np", "3", "--"]}.get(
        target, [*MPIRUN, "-np", "3"]
    )
    command = [*launcher, BIN / "yoke", "bench", MIXED, "--yoke-set=log.progress_seconds=0.1"]
    with Started([*command, "--yoke-set=workload.items=2500000"], tmp_path) as started:
        wait_until(lambda: b"% of" in started.stderr.read_bytes())
        started.send(started.rank(2) if target == "worker" else started.process.pid, signal.SIGUSR1)
        result = started.finish()
    assert result.exit_code == 0
    doing = re.findall(r"rank \d, emulated device (\S+): on items \d+ to \d+ for ", result.stderr)
    assert doing == ["v100", "p100", "k80-a", "k80-b"]


def test_what_workers_print_goes_to_stderr_with_their_host():
    result = run("talkative", ranks=2, settings=["emulate=[{rank=1,speed=1e3}]"])
    assert result.stdout == b"total 66\n"
    assert sorted(result.stderr.splitlines()) == sorted(
        f"[{socket.gethostname()} rank 1] {way} {item}"
        for way in ("printf", "cout", "cerr")
        for item in range(12)
    )
