"""sample.fraction, on emulated devices whose speeds are known."""

import csv

import pytest
from launch import ALONE, ROOT, run
from sheets import json_of, write_sheet

SCENARIOS = ROOT / "benchmarks/scenarios"


def sample(file, *args, settings=(), **how):
    return run(*args, settings=["sample.fraction=0.05", f"sample.file={file}", *settings], **how)


def speeds_in(file):
    with file.open(newline="") as rows:
        return {
            (row["workload"], row["device"]): float(row["items_per_second"])
            for row in csv.DictReader(rows)
        }


@pytest.mark.parametrize(("scenario", "ranks"), [("mixed", ALONE), ("ramp", 3)])
def test_runs_a_part_and_saves_speeds_that_advise_reads(tmp_path, scenario, ranks):
    file = tmp_path / "speeds.csv"
    longer = ["workload.items=8000000"]
    result = sample(
        file, "yoke", "bench", SCENARIOS / f"{scenario}.toml", ranks=ranks, settings=longer
    )
    assert (result.exit_code, result.stdout) == (0, b"")
    assert "emulated devices" in result.stderr
    (job,) = result.report["jobs"]
    assert job["sample"]["items"] == result.items_on("emulated") == 400_000
    speeds = speeds_in(file)
    assert all(device.endswith(" (emulated)") for _, device in speeds)
    # On `ramp` a device's speed depends on where its pieces lay, so that is judged loosely.
    expected = pytest.approx(439_000, rel=0.1 if scenario == "mixed" else 0.5)
    assert speeds[job["name"], "v100 (emulated)"] == expected

    header = "InstanceType,AcceleratorName,AcceleratorCount,Price"
    prices = write_sheet(tmp_path / "prices.csv", header, [["p3", "V100", 1, 3]])
    args = ["--prices", prices, "--speeds", file, "--workload", job["name"], "--items", 10**9]
    assert json_of("advise", *args)["best"]["devices"] == {"v100 (emulated)": 1}


@pytest.mark.parametrize("devices", ["cpu", "cuda"])
def test_adds_to_a_file_and_prints_no_partial_answer(tmp_path, devices):
    text = tmp_path / "text"
    text.write_text(" ".join(f"w{i % 5000}" for i in range(400_000)))
    file = tmp_path / "speeds.csv"
    file.write_text("workload,device,items_per_second\nold,K80,5")
    result = sample(file, "wordcount", text, devices=devices)
    assert (result.exit_code, result.stdout) == (0, b"")
    assert [workload for workload, _ in speeds_in(file)] == ["old", "WordCount"]


def test_leaves_another_kind_of_file_alone(tmp_path):
    file = tmp_path / "notes.txt"
    file.write_text("my notes\n")
    result = sample(file, "montecarlo", "--samples", 10**6)
    assert result.exit_code == 2
    assert "its first line is not workload,device,items_per_second" in result.stderr
    assert file.read_text() == "my notes\n"


def test_says_when_there_was_nothing_to_sample(tmp_path):
    file = tmp_path / "speeds.csv"
    result = sample(file, "montecarlo", "--samples", 1000, settings=["sample.job=Other"])
    assert "the driver ran no job named Other" in result.stderr
    (tmp_path / "empty").touch()
    result = sample(file, "wordcount", tmp_path / "empty")
    assert result.exit_code == 2
    assert "too few to sample" in result.stderr
    assert not file.exists()
