"""`yoke replay`, against completion times that are worked out by hand."""

import pytest
from sheets import GPUS, json_of, needs_gpu_data, refusal, write_sheet, write_speeds, yoke

HEADER = "arrival_seconds,workload,items,max_devices"
SPEEDS = [["a", "V100", 10], ["a", "K80", 2], ["b, large", "V100", 1]]


def command(folder, jobs, devices, header=HEADER):
    trace = write_sheet(folder / "jobs.csv", header, jobs)
    return ["replay", trace, "--speeds", write_speeds(folder, SPEEDS), "--devices", devices]


def figures(args, policy):
    found = json_of(*args, f"--yoke-set=share.policy={policy}")
    return found["mean_completion_seconds"], found["max_completion_seconds"], found["utilisation"]


@pytest.mark.parametrize("scale", [1, 10**5])
@pytest.mark.parametrize(
    ("policy", "long", "short"), [("fifo", 100, 100), ("shortest", 110, 10), ("fair", 110, 20)]
)
def test_a_short_job_behind_a_long_one(tmp_path, scale, policy, long, short):
    args = command(tmp_path, [[0, "a", 1000 * scale, 1], [10 * scale, "a", 100 * scale, 1]], "V100")
    expected = ((long + short) / 2 * scale, long * scale, 1)
    assert figures(args, policy) == pytest.approx(expected, rel=0.03)


def test_a_jobs_speed_is_the_sum_of_its_devices(tmp_path):
    args = command(tmp_path, [[500, "a", 26_000, ""]], "V100=2, K80=3")
    assert figures(args, "shortest") == pytest.approx((1000, 1000, 1), rel=0.02)
    assert b"mean completion time" in yoke(*args).stdout


def test_an_optional_column_is_not_missed_for_its_spelling(tmp_path):
    jobs = [[0, "a", 10_000, 1]]
    assert figures(command(tmp_path, jobs, "V100=2", HEADER.upper()), "fifo")[0] > 990
    spaced = HEADER.replace("max_devices", "Max Devices")
    assert "no column 'max_devices'" in refusal(*command(tmp_path, jobs, "V100=2", spaced))


def test_a_job_stays_off_devices_with_no_speed_and_rows_may_come_in_any_order(tmp_path):
    jobs = [[1, "b, large", 1000, 2000], [2, "b, large", 1000, 0]]
    args = command(tmp_path, jobs, "K80=1,V100=1", "max_devices,workload,items,arrival_seconds")
    assert figures(args, "shortest") == pytest.approx((1000, 1000, 1 / 3), rel=0.02)


@pytest.mark.parametrize(
    ("jobs", "devices", "cause"),
    [
        ([], "V100", "has no jobs"),
        ([[0, "c", 1, 1]], "V100", "none for workload 'c'"),
        ([[0, "b, large", 1, 1]], "K80", "none for workload 'b, large'"),
        ([[0, "a", 1, 1]], "A100=2", "no speed for a device 'A100'; it has 'K80', 'V100'"),
        ([[0, "a", 1, 1]], "V100=0", "--devices"),
        (
            [[0, "a", 1, 1], [-1, "a", 1, 1]],
            "V100",
            "row 2 below the header: arrival_seconds is -1",
        ),
        ([[0, "a", "", 1]], "V100", "items is empty"),
        ([[0, "a", "many", 1]], "V100", "many"),
        ([[0, "a", 1, 0]], "V100", "max_devices is 0"),
    ],
)
def test_bad_input_is_named(tmp_path, jobs, devices, cause):
    assert cause in refusal(*command(tmp_path, jobs, devices))


@needs_gpu_data
def test_shortest_beats_fifo_on_a_real_trace():
    args = ["replay", GPUS / "jobs.csv", "--speeds", GPUS / "throughputs.csv"]
    args += ["--devices", "V100=12,P100=12,K80=12"]
    fifo, shortest = figures(args, "fifo"), figures(args, "shortest")
    assert fifo[0] / shortest[0] >= 3.6
    assert shortest[1] / fifo[1] <= 1.25
