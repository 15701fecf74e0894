"""`yoke simulate` and `yoke tune` on reports.

In the made-up fixture, Count takes 10 s: a V100 does 400,000 items a second for 5 s and then half
that, a K80 does 100,000, and the CPU sits out. Score takes 4 s at 50,000, 30,000 and 20,000. The
driver takes 1 s.
"""

import json
from pathlib import Path

import pytest
from launch import ROOT, run

FIXTURE = Path(__file__).with_name("fixtures") / "report.json"
SCENARIOS = ROOT / "benchmarks/scenarios"


@pytest.fixture
def report():
    return json.loads(FIXTURE.read_text())


@pytest.fixture
def replay(tmp_path):
    def replay(report, *args, command="simulate", **how):
        path = tmp_path / "run"
        path.write_bytes(report if isinstance(report, bytes) else json.dumps(report).encode())
        return run("yoke", command, path, *args, **how)

    return replay


def job_seconds(result):
    return [job["seconds"] for job in result.report["jobs"]]


def about(*seconds):
    return pytest.approx(list(seconds), rel=0.01)


def test_an_unchanged_replay_takes_the_real_time(report, replay):
    result = replay(report)
    assert job_seconds(result) == about(10, 4)
    assert result.report["seconds"] == pytest.approx(sum(job_seconds(result)) + 1)
    assert b"REAL" in result.stdout
    assert b"15.000 s" in result.stdout
    assert b"checksum" not in result.stdout
    assert "cpu on rank 1 sat out job Count" in result.messages[0]
    assert result.report["jobs"][0]["devices"][2]["items"] == 0


@pytest.mark.parametrize(
    ("args", "seconds"),
    [
        (["--yoke-set", "balance.policy=equal"], (20, 400 / 3 / 20)),
        (["--yoke-set", "job.Score.balance.policy=equal"], (10, 400 / 3 / 20)),
        (["--drop", "*K80*"], (15, 400 / 70)),
        (["--yoke-set", "devices.exclude=host:node2"], (15, 8)),
        (["--add", "Tesla K80 #0=3"], (5, 400 / 190)),
        (["--add", "Tesla K80 #0", "--drop", "Tesla*"], (40, 8)),
        (["--yoke-set", "emulate=[{speed=2e5}]"], (20, 2)),
    ],
)
def test_what_if(report, replay, args, seconds):
    assert job_seconds(replay(report, *args)) == about(*seconds)


def test_added_devices_keep_their_events_on_the_clock_of_the_run(report, replay, tmp_path):
    added = tmp_path / "added.toml"
    added.write_text("[[emulate]]\nspeed = 5e5\nevents = [{ at = 4.2, speed_factor = 0.2 }]")
    assert job_seconds(replay(report, "--devices", added)) == about(4, 2)


def test_the_reports_policy_holds_unless_another_is_named(report, replay):
    report["jobs"][0]["policy"] = "someone's own"
    report["jobs"][1]["policy"] = "weighted"
    result = replay(report)
    assert [job["policy"] for job in result.report["jobs"]] == ["adaptive", "weighted"]
    assert job_seconds(result) == about(10, 4)
    assert "lacks the run's policy" in result.stderr
    named = replay(report, settings=["balance.policy=adaptive"])
    assert named.report["jobs"][1]["policy"] == "adaptive"


def test_an_older_report_gives_speeds_by_its_busy_time(report, replay):
    for job in report["jobs"]:
        for device in job["devices"]:
            for key in ("items_per_second", "fixed_seconds", "speeds", "model", "host"):
                del device[key]
    assert job_seconds(replay(report, "--drop", "*K80*")) == about(40 / 3, 400 / 70)


def test_a_device_that_finished_nothing_borrows_a_speed_or_is_left_out(report, replay):
    report["jobs"].append(json.loads(json.dumps(report["jobs"][1])))
    report["jobs"][1]["devices"][2].update(items=0, items_per_second=0)
    assert job_seconds(replay(report)) == about(10, 4, 4)
    del report["jobs"][2]
    result = replay(report)
    assert job_seconds(result) == about(10, 5)
    assert "cpu on rank 1 finished nothing in job Score" in result.stderr


def test_a_device_that_left_leaves_again(report, replay):
    report["jobs"][1]["devices"][0].update(busy_seconds=1, sat_out="an error")
    assert job_seconds(replay(report)) == pytest.approx([10, 7], rel=0.02)


def test_a_failed_job_keeps_its_time(report, replay):
    report["jobs"][0]["error"] = "it failed"
    assert replay(report).report["seconds"] == pytest.approx(15, rel=0.01)


def test_a_job_that_only_dropped_devices_ran_fails(report, replay):
    result = replay(report, "--drop", "Tesla*")
    assert result.exit_code == 1
    assert "job Count failed: no device is left" in result.report["error"]


@pytest.mark.parametrize("name", ["mixed", "iterative"])
def test_a_real_run_predicts_another_policy(replay, name):
    settings = ["workload.items=40000", "workload.iterations=3"]
    real = run("yoke", "bench", SCENARIOS / f"{name}.toml", settings=settings).report
    result = replay(real, settings=["balance.policy=equal"])
    assert result.exit_code == 0
    assert result.items_on("emulated") == 120000
    for job, measured in zip(result.report["jobs"], real["jobs"], strict=True):
        assert ("cache" in job["devices"][0]) == (name == "iterative")
        assert job["items"] == measured["items"]
    assert [device["items"] for device in result.report["jobs"][0]["devices"]] == [10000] * 4


@pytest.mark.parametrize("name", ["throttle", "oversized", "iterative", "device-error"])
def test_a_replay_agrees_with_the_scenario_behind_it(replay, name):
    path, equal = SCENARIOS / f"{name}.toml", ["balance.policy=equal"]
    measured = run("yoke", "simulate", path).report
    assert replay(measured).report["seconds"] == pytest.approx(measured["seconds"], rel=0.05)
    expected = run("yoke", "simulate", path, settings=equal).report["seconds"]
    assert replay(measured, settings=equal).report["seconds"] == pytest.approx(expected, rel=0.03)


def test_tune_takes_a_report(report, replay, tmp_path):
    config = tmp_path / "tuned.toml"
    tuned = replay(report, "--noise", 0, "-o", config, command="tune")
    assert tuned.report["seconds"] == pytest.approx(15, rel=0.01)
    assert replay(report, "--yoke-config", config).report == tuned.report


def test_names_stay_text(report, replay):
    for job in report["jobs"]:
        job["name"] += "\n{}\x1b[2J"
        job["devices"][2]["name"] = "\x1b]0;\r'\"\\{}"
    for command in ("simulate", "tune"):
        result = replay(report, command=command)
        assert result.exit_code == 0
        assert not set(result.stdout.decode() + result.stderr) & set("\x1b\r")


def test_a_report_may_come_from_windows(replay):
    text = b"\xef\xbb\xbf\r\n" + FIXTURE.read_bytes().replace(b"\n", b"\r\n")
    assert job_seconds(replay(text)) == about(10, 4)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"  ]\n}", b"", "is not valid JSON"),
        (b"15.0", b"1e999", "is not valid JSON"),
        (b"15.0", b"[" * 100000 + b"]" * 100000, "'seconds' must be a number"),
        (b'"format": 1', b'"format": 2', "'format' must be 1"),
        (b'"format": 1,', b"", "'format' is missing"),
        (b'"jobs": [', b'"jobs": [], "other": [', "no job to replay"),
        (b'"jobs": [', b'"jobs": [3,', "'jobs[0]' must be an object"),
        (b"4000000", b"-4", "'jobs[0].items' must be a whole number"),
        (b"4000000", b"4e18", "too much to simulate"),
        (b"300000.0", b'"fast"', "'jobs[0].devices[0].items_per_second' must be"),
        (b"200000.0", b"-1", "'jobs[0].devices[0].speeds[1].items_per_second' must be"),
        (b'"cpu"', b'"other"', "'jobs[1].devices' must be the devices of the first job"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_report_is_refused_with_its_cause(replay, old, new, cause):
    result = replay(FIXTURE.read_bytes().replace(old, new, 1))
    assert (result.exit_code, result.stdout) == (2, b"")
    assert cause in result.messages[-1]
