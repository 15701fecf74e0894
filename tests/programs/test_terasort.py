import subprocess

import numpy as np
import pytest
from hosts import namespace_hosts
from launch import ALONE, BIN, MPIRUN, execute, run


def make_records(folder, count):
    """Returns their file, and their bytes in order. Many keys repeat."""
    random = np.random.default_rng(count)
    records = random.integers(0, 256, (count, 100), dtype=np.uint8)
    records[:, :10] = random.choice([0, 1, 255], (count, 10))
    (folder / "in").write_bytes(records.tobytes())
    return folder / "in", records[np.lexsort(records[:, 9::-1].T)].tobytes()


@pytest.mark.parametrize(
    ("count", "ranks", "devices", "memory"),
    [
        (0, 2, "cpu", "1GiB"),
        (200_000, ALONE, "cpu", "1GiB"),
        (200_000, ALONE, "cpu", "4MiB"),
        (200_000, 2, "cuda", "1GiB"),
        (200_000, 3, "emulated", "1GiB"),
        (200_000, 5, "cpu", "4MiB"),
    ],
)
def test_records_come_out_as_from_a_stable_sort(tmp_path, count, ranks, devices, memory):
    path, expected = make_records(tmp_path, count)
    settings = [f"shuffle.memory={memory}", f"shuffle.spill_dir={tmp_path}"]
    result = run("terasort", path, path, ranks=ranks, devices=devices, settings=settings)
    assert (result.exit_code, result.messages) == (0, [])
    is_equal = path.read_bytes() == expected
    assert is_equal
    assert (result.report["jobs"][0]["bytes_moved"]["spill"] > 0) == (memory == "4MiB")
    assert list(tmp_path.iterdir()) == [path]


def test_a_partial_record_is_refused(tmp_path):
    (tmp_path / "in").write_bytes(bytes(250))
    result = run("terasort", tmp_path / "in", tmp_path / "out")
    assert result.exit_code == 2
    assert "250" in result.messages[0]
    assert not (tmp_path / "out").exists()


def on_small_disk(folder, command):
    """Runs `command` where `folder` holds 1 MiB, and prints what is left there."""
    folder.mkdir()
    script = 'mount -t tmpfs -o size=1m none "$0" && { "$@"; code=$?; ls -A "$0"; exit $code; }'
    launcher = ["unshare", "--mount", "sh", "-c", script, folder]
    if subprocess.run([*launcher, "true"], capture_output=True, timeout=30).returncode != 0:
        pytest.skip("this user cannot mount a file system in a namespace")
    return execute([*launcher, *command], {"CUDA_VISIBLE_DEVICES": ""})


@pytest.mark.parametrize("launcher", [[], [*MPIRUN, "-np", "3"]], ids=["alone", "mpirun"])
def test_a_full_spill_disk_is_named_and_the_old_output_stays(tmp_path, launcher):
    path, _ = make_records(tmp_path, 100_000)
    (tmp_path / "out").write_text("precious")
    small = tmp_path / "small"
    options = ["--yoke-set=shuffle.memory=1MiB", f"--yoke-set=shuffle.spill_dir={small}"]
    result = on_small_disk(small, [*launcher, BIN / "terasort", *options, path, tmp_path / "out"])
    assert (result.exit_code, result.stdout) == (1, b"")
    assert f"'{small}': No space left" in result.messages[0]
    assert (tmp_path / "out").read_text() == "precious"


def test_a_full_output_disk_is_left_empty(tmp_path):
    path, _ = make_records(tmp_path, 100_000)
    result = on_small_disk(tmp_path / "small", [BIN / "terasort", path, tmp_path / "small/out"])
    assert (result.exit_code, result.stdout) == (1, b"")
    assert "small/out': No space left" in result.messages[0]


def test_the_shuffle_does_not_pass_through_the_master(tmp_path):
    path, expected = make_records(tmp_path, 400_000)
    with namespace_hosts(tmp_path, 3) as hosts:
        command = [BIN / "terasort", "--yoke-set=balance.policy=equal", path, path]
        result = execute([*hosts.launcher([1, 1, 1]), *command], {"CUDA_VISIBLE_DEVICES": ""})
        master, *others = map(hosts.received_bytes, hosts.names)
    assert result.exit_code == 0, result.stderr
    is_equal = path.read_bytes() == expected
    assert is_equal
    # Each needs two ninths of the records. As a relay, the master would get two thirds.
    assert master < len(expected) / 2
    assert min(others) > len(expected) / 10
