"""NCCL between processes, on pretend GPUs. tests/runtime/nccl_test.cpp has it between threads."""

import json
import os

import pytest
from hosts import namespace_hosts
from launch import BIN, execute, run

SETTINGS = [
    "nccl.min_bytes=1",
    "devices.cpu_threads=0",
    "devices.gpu_operators=always",
    "devices.memory=16MiB",
]
SHARED = ["large side data", "large dense results"]
KEYED = "keys: fixed size, custom reducer"
SIDE_BYTES = 80_000
CELL_BYTES = 5000 * 8


def one_gpu_per_rank(ranks, mode, checks, settings=(), env=None):
    env = {"CUDA_ON_HOST_DEVICES": str(ranks), "CUDA_ON_HOST_MODE": mode, **(env or {})}
    settings = [*SETTINGS, *settings]
    result = run("check_forms_on_host", *checks, ranks=ranks, settings=settings, env=env)
    assert result.stdout.decode().splitlines() == [f"ok\t{check}" for check in checks]
    return result


@pytest.mark.parametrize("mode", ["lazy", "eager"])
@pytest.mark.parametrize("ranks", [2, 3, 4])
def test_every_path_with_one_gpu_per_rank(ranks, mode):
    def bytes_over_nccl(check, settings=()):
        result = one_gpu_per_rank(ranks, mode, [check], settings)
        assert result.messages == []
        return sum(job["bytes_moved"]["nccl"] for job in result.report["jobs"])

    for check in [*SHARED, KEYED]:
        assert bytes_over_nccl(check, ["balance.policy=equal"]) > 0, check
    # Whether a move pays back depends on timing.
    assert any(bytes_over_nccl("moving blocks") > 0 for _ in range(10))


@pytest.mark.parametrize("mode", ["lazy", "eager"])
@pytest.mark.parametrize("nth", [4, 5])
def test_a_collective_that_never_completes(nth, mode):
    settings = ["nccl.timeout_seconds=1", "balance.policy=equal"]
    result = one_gpu_per_rank(
        3, mode, SHARED, settings, {"CUDA_ON_HOST_HANG_COLLECTIVE": f"{nth}:1"}
    )
    [reason] = result.report["jobs"][-1]["nccl_fallbacks"]
    assert "did not end in 1 s" in reason


@pytest.mark.parametrize("level", ["VERSION", "INFO"])
def test_the_log_stays_out_of_the_results(level: str) -> None:
    result = one_gpu_per_rank(2, "lazy", SHARED[:1], env={"NCCL_DEBUG": level})
    assert result.stderr.count("NCCL version") == 2


def test_nccl_inside_each_of_three_hosts_and_mpi_between_them(tmp_path):
    report = tmp_path / "report.json"
    settings = [f"--yoke-set={setting}" for setting in [*SETTINGS, "balance.policy=equal"]]
    with namespace_hosts(tmp_path, 3) as hosts:

        def traffic(check):
            before = [hosts.received_bytes(name) for name in hosts.names]
            command = [*hosts.launcher([2, 1, 3]), "-x", "CUDA_ON_HOST_DEVICES=3"]
            command += [BIN / "check_forms_on_host", check, *settings, f"--yoke-report={report}"]
            result = execute(command)
            assert (result.stdout, result.messages) == (
                f"ok\t{check}\n".encode(),
                [],
            ), result.stderr
            after = [hosts.received_bytes(name) for name in hosts.names]
            job = json.loads(report.read_text())["jobs"][0]
            return job, [end - start for start, end in zip(before, after, strict=True)]

        job, wire = traffic("large side data")
        assert sorted(device["host"] for device in job["devices"]) == sorted(3 * hosts.names)
        moved = job["bytes_moved"]
        # Each host gets the side data once, and two of its three GPUs get it from the third.
        assert 2 * SIDE_BYTES < moved["mpi_between_nodes"] < 2.2 * SIDE_BYTES
        assert all(SIDE_BYTES < received < 2 * SIDE_BYTES for received in wire[1:]), wire
        assert 6 * SIDE_BYTES < moved["nccl"] < 6.2 * SIDE_BYTES
        assert moved["mpi_in_node"] < 0.1 * SIDE_BYTES

        job, wire = traffic("large dense results")
        moved = job["bytes_moved"]
        assert 2 * CELL_BYTES < moved["mpi_between_nodes"] < 3 * CELL_BYTES
        assert moved["nccl"] == 6 * CELL_BYTES
        assert moved["mpi_in_node"] < 0.2 * CELL_BYTES

        job, _ = traffic(KEYED)
        assert job["bytes_moved"]["nccl"] > 0
        assert "nccl_fallbacks" not in job


@pytest.mark.skipif(not os.environ.get("YOKE_LARGE_TESTS"), reason="set YOKE_LARGE_TESTS=1")
@pytest.mark.parametrize("gpus", [0, 2])
def test_a_broadcast_of_more_than_two_gibibytes_arrives_intact(gpus):
    size = 2**31 + 1
    env = {"CUDA_ON_HOST_DEVICES": str(gpus), "CUDA_ON_HOST_MEMORY_BYTES": str(2 * size)}
    settings = ["balance.policy=equal", f"devices.cpu_threads={0 if gpus else 1}"]
    result = run(
        "check_forms_on_host", "large broadcast", ranks=2, settings=settings, env=env, timeout=600
    )
    assert (result.stdout, result.messages) == (b"ok\tlarge broadcast\n", [])
    assert result.report["jobs"][0]["bytes_moved"]["nccl" if gpus else "mpi_in_node"] >= size
