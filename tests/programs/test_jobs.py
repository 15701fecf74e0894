import math
import os

import numpy as np
import pytest
from launch import ALONE, DEVICE_KINDS, ROOT, run

SCENARIOS = ROOT / "benchmarks/scenarios"


@pytest.mark.parametrize(
    ("ranks", "devices"), [(ALONE, "real"), (3, "cpu"), (2, "cuda"), (5, "cuda")]
)
def test_every_job_form(ranks, devices):
    result = run("check_forms", ranks=ranks, devices=devices, timeout=300)
    lines = result.stdout.decode().splitlines()
    assert [line for line in lines if not line.startswith("ok\t")] == []
    assert len(lines) >= 19
    assert result.exit_code == 0


@pytest.mark.parametrize("ranks", [ALONE, 3])
def test_oscillator_gives_the_known_periods_in_order(tmp_path, ranks):
    (tmp_path / "mus.csv").write_text("mu\n1\n300\n10\n")
    result = run("oscillator", tmp_path / "mus.csv", ranks=ranks)
    header, *rows = (line.split(",") for line in result.stdout.decode().splitlines())
    assert (header, [mu for mu, _ in rows]) == (["mu", "period"], ["1", "300", "10"])
    # Dorodnitsyn's series, for strong damping.
    series = (3 - 2 * math.log(2)) * 300 + 7.0143 / 300 ** (1 / 3) - 2 / 3 * math.log(300) / 300
    periods = [6.6632869, series - 1.3233 / 300, 19.07837]
    assert [float(period) for _, period in rows] == pytest.approx(periods, rel=1e-5)


def split_mix(bits):
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


@pytest.mark.parametrize("devices", DEVICE_KINDS)
@pytest.mark.parametrize("ranks", [ALONE, 3])
def test_montecarlo_is_the_same_on_any_split(ranks, devices):
    samples = 1_000_000
    steps = np.arange(1, samples + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    bits = split_mix(split_mix(np.array([7], np.uint64)) + steps)
    x, y = bits >> np.uint64(33), bits & np.uint64(2**31 - 1)
    expected = 4 * np.count_nonzero(x * x + y * y < np.uint64(2**62)) / samples
    result = run("montecarlo", "--samples", samples, "--seed", 7, ranks=ranks, devices=devices)
    assert float(result.stdout) == expected
    assert expected == pytest.approx(math.pi, abs=0.01)


def checksum(items, iterations=1):
    return b"checksum %d\n" % ((items - 1) * items * (2 * items - 1) // 6 * iterations % 2**64)


@pytest.mark.parametrize("ranks", [ALONE, 3])
def test_bench_prints_the_checksum_and_reports_its_devices(ranks):
    settings = ["workload.items=50000", "workload.iterations=2"]
    result = run("yoke", "bench", SCENARIOS / "oversized.toml", ranks=ranks, settings=settings)
    assert result.stdout == checksum(50000, 2)
    assert result.report["format"] == 1
    assert result.report["seconds"] >= sum(job["seconds"] for job in result.report["jobs"])
    assert result.items_on("emulated") == 100000
    devices = result.report["jobs"][0]["devices"]
    assert [device["name"] for device in devices] == ["v100", "p100", "k80-a", "k80-b"]
    assert [device["rank"] for device in devices] == ([0, 1, 2, 2] if ranks else [0, 0, 0, 0])
    assert all(device["tasks"] > 0 and device["busy_seconds"] > 0 for device in devices)


def test_bench_checks_its_bytes_on_gpus(tmp_path):
    (tmp_path / "scenario.toml").write_text("[workload]\nitems = 30000\nitem_bytes = 13\n")
    result = run("yoke", "bench", tmp_path / "scenario.toml", ranks=2, devices="cuda")
    assert result.stdout == checksum(30000)


def cpu_threads(**how):
    result = run("montecarlo", "--samples", 10, **how)
    return [device["threads"] for device in result.report["jobs"][0]["devices"]]


def test_cpu_devices_use_all_allowed_cores_under_the_default_binding():
    cores = len(os.sched_getaffinity(0))
    assert cpu_threads() == [cores]
    assert cpu_threads(ranks=1) == [cores]
    assert sum(cpu_threads(ranks=2)) == max(cores, 2)


def test_a_binding_that_the_user_chose_is_kept():
    assert cpu_threads(ranks=1, mpirun=["--bind-to", "hwthread"]) == [1]
    one_core = {min(os.sched_getaffinity(0))}
    assert cpu_threads(ranks=1, preexec_fn=lambda: os.sched_setaffinity(0, one_core)) == [1]
