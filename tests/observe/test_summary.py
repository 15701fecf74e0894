"""The closing summary, on emulated devices whose speeds are known.

Only what a busy machine leaves true is checked here. accounts_test.cpp has the exact figures.
"""

import json
from pathlib import Path

import pytest
from launch import run
from screen import SCENARIOS


def bench(scenario, *settings, ranks=3):
    result = run(
        "yoke", "bench", SCENARIOS / scenario, ranks=ranks, settings=["log.level=info", *settings]
    )
    assert result.exit_code == 0, result.stderr
    return result, result.report["summary"]


def largest_loss(summary):
    return max(summary["losses"], key=summary["losses"].get)


def test_the_lines_are_printed_and_the_parts_make_a_whole():
    result, summary = bench("mixed.toml", "workload.items=800000")
    assert result.stderr.splitlines() == [f"yoke: {line}" for line in summary["lines"]]
    assert "on 4 emulated devices" in summary["lines"][0]
    assert summary["lines"][1].startswith("shares: v100 ")
    assert summary["efficiency"] + sum(summary["losses"].values()) == pytest.approx(1, abs=1e-4)
    assert sum(device["share"] for device in result.report["timeline"]) == pytest.approx(1, 1e-4)


def test_an_equal_split_loses_the_tail_and_is_told_why():
    _, summary = bench("mixed.toml", "workload.items=400000", "balance.policy=equal")
    assert largest_loss(summary) == "tail"
    assert ['balance.policy = "adaptive"' in advice for advice in summary["advice"]] == [True]


def test_a_throttled_device_is_named():
    result, summary = bench("throttle.toml")
    assert summary["slowdowns"][0]["device"] == 0
    assert "yoke: v100 slowed to " in result.stderr


def test_dear_items_blame_no_device():
    assert bench("ramp.toml")[1]["slowdowns"] == []


def test_threads_that_blocking_leaves_idle_are_counted_and_explained():
    result = run("sweep_probe", "blocking", *[0.05] * 10, settings=["devices.cpu_threads=8"])
    summary = result.report["summary"]
    assert summary["efficiency"] <= 1 / 8 + 0.01
    assert largest_loss(summary) == "idle_threads"
    assert "1 of its 8 threads" in summary["advice"][0]


def test_a_slow_link_shows_as_copies():
    devices = "emulate=[{speed=1e6,link='10MB/s'}]"
    result, summary = bench(
        "mixed.toml", devices, "workload.items=10000", "workload.item_bytes=1000"
    )
    assert largest_loss(summary) == "copies"
    assert "yoke: bottleneck in Bench: uploads over the link (" in result.stderr
    (device,) = result.report["jobs"][0]["devices"]
    assert device["upload_seconds"] == pytest.approx(device["uploaded_bytes"] / 10e6)


def test_a_device_that_waits_for_slow_reads_is_not_busy(tmp_path: Path) -> None:
    settings = ["log.level=info", "emulate=[{name='gpu', speed=1e6}]", "devices.readers=1"]
    result = run("slow_source", settings=settings)
    assert result.stdout == f"total {sum(range(400))}\n".encode()
    (job,) = result.report["jobs"]
    (device,) = job["devices"]
    # Reading an item sleeps for 2 ms.
    assert device["read_seconds"] >= 400 * 2e-3
    assert (device["bottleneck"], device["readers"]) == ("reading", 1)
    assert device["busy_seconds"] < device["host_wait_seconds"] <= job["seconds"]
    spans = result.report["timeline"][0]["spans"]
    assert sum(s["busy_seconds"] for s in spans) < sum(s["host_wait_seconds"] for s in spans)
    assert largest_loss(result.report["summary"]) == "reading"
    assert "yoke: bottleneck in Add: reading on the host (gpu waited " in result.stderr
    assert "gpu kept its 1 reader busy; raise devices.readers" in result.stderr

    (tmp_path / "run.json").write_text(json.dumps(result.report))
    replayed = run("yoke", "simulate", tmp_path / "run.json")
    assert replayed.report["seconds"] > device["host_wait_seconds"] / 2


def test_a_wide_device_with_long_items_is_filled() -> None:
    # A batch of up to 52 items takes 2.6 s, so batches of one item would take two minutes.
    result, summary = bench("mixed.toml", "emulate=[{speed=20, width=52}]", "workload.items=50")
    (device,) = result.report["jobs"][0]["devices"]
    assert 2.6 <= device["kernel_seconds"] < 6 * 2.6
    assert [found["phase"] for found in summary["bottlenecks"]] == ["kernels"]


def test_a_broken_device_shows_as_lost_and_as_a_fault():
    result, summary = bench("device-error.toml")
    assert largest_loss(summary) == "lost_devices"
    assert [event["kind"] for event in result.report["events"]] == ["fault"]


def test_the_timeline_holds_every_item_once():
    result, _ = bench("device-hang.toml")
    spans = [span for device in result.report["timeline"] for span in device["spans"]]
    assert sum(span["items"] for span in spans) == result.report["jobs"][0]["items"]


def test_a_failed_run_ends_with_its_error():
    result = run("wordcount", "/no/such/file", settings=["log.level=info"])
    assert len(result.stderr.splitlines()) == 1
