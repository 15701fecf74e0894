"""Each failure ends every rank, with the right exit code and one message that names the cause."""

import numpy as np
import pytest
from launch import ALONE, BIN, MPIRUN, ROOT, execute, run

EQUAL = ["balance.policy=equal"]
alone_and_under_mpirun = pytest.mark.parametrize("ranks", [ALONE, 3])


def check(result, exit_code, *causes):
    assert result.exit_code == exit_code
    assert not result.stdout
    (message,) = result.messages
    for cause in causes:
        assert cause in message
        assert not result.report or cause in result.report["error"]


@alone_and_under_mpirun
def test_missing_file(tmp_path, ranks):
    check(run("wordcount", tmp_path / "gone.txt", ranks=ranks), 2, "gone.txt", "No such file")


@alone_and_under_mpirun
def test_truncated_npy(tmp_path, ranks):
    path = tmp_path / "cut.npy"
    np.save(path, np.zeros((100, 4)))
    path.write_bytes(path.read_bytes()[:-1])
    check(run("kmeans", path, "--k", 2, "--iterations", 1, ranks=ranks), 2, "cut.npy", "truncated")


@alone_and_under_mpirun
def test_unknown_config_key(tmp_path, ranks):
    config = tmp_path / "cluster.toml"
    config.write_text("[balance]\npolcy = 'equal'\n")
    result = run("montecarlo", "--samples", 1, "--yoke-config", config, ranks=ranks)
    check(result, 2, "cluster.toml:2: unknown key 'balance.polcy'; did you mean 'balance.policy'?")


def test_ranks_running_different_programs():
    first = ["-np", "1", BIN / "wordcount", __file__]
    result = execute([*MPIRUN, *first, ":", "-np", "2", BIN / "montecarlo"])
    check(result, 2, "different programs", "wordcount", "montecarlo", "job WordCount")


@alone_and_under_mpirun
def test_uncaught_exception_in_the_driver(ranks):
    check(run("faulty", "driver", ranks=ranks), 1, "the driver gave up")


@alone_and_under_mpirun
def test_uncaught_exception_in_a_job(ranks):
    check(run("faulty", "job", ranks=ranks, settings=EQUAL), 1, "job Faulty", "the job gave up")


def test_a_stuck_map_does_not_delay_the_end():
    check(run("faulty", "stuck", ranks=2, settings=EQUAL), 1, "the job gave up", "rank 1")


@alone_and_under_mpirun
def test_the_drivers_exit_code_is_the_runs(ranks):
    result = run("faulty", "returns", ranks=ranks)
    assert (result.exit_code, result.messages) == (7, [])


def test_a_full_disk_under_stdout():
    with open("/dev/full", "wb") as full:
        check(run("wordcount", __file__, stdout=full), 1, "cannot write the results")


def test_a_report_that_cannot_be_written_is_found_before_the_run(tmp_path):
    result = execute([BIN / "wordcount", __file__, "--yoke-report", tmp_path / "no/report.json"])
    check(result, 2, "cannot write the report")


def test_names_in_messages_stay_text(tmp_path):
    assert "two\\x0alines\\x1b[2J" in run("wordcount", tmp_path / "two\nlines\x1b[2J").messages[0]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["wordcount"], "usage"),
        (["montecarlo", "--samples", "-1"], "--samples must be a whole number"),
        (["kmeans", "points.npy", "--k", "2"], "--iterations is required"),
        (["yoke"], "a command is needed"),
        (["yoke", "bench", "/dev/null"], "is no scenario"),
        (["yoke", "bench", ROOT / "missing.toml"], "cannot read the config"),
    ],
)
def test_bad_usage(command, cause):
    check(run(*command), 2, cause)


def test_points_that_kmeans_cannot_use(tmp_path):
    path = tmp_path / "points.npy"
    np.save(path, np.array([[1, 2], [3, np.nan]]))
    check(run("kmeans", path, "--k", 1, "--iterations", 1), 2, "NaN or an infinity in column 1")
    check(run("kmeans", path, "--k", 3, "--iterations", 1), 2, "too few for --k 3")
