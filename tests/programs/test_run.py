"""`yoke run`, and what needs real processes: lost ranks, signals and restarts."""

import json
import os
import shlex
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from hosts import namespace_hosts
from launch import BIN, MPIRUN, execute, run
from started import YOKE_RUN, Started, wait_until

ITEMS, PASSES = 1000, 30
CHECKSUM = b"checksum %d\n" % (PASSES * sum(i * i for i in range(ITEMS)))
SLOW = "--yoke-set=emulate=[{speed = 250, count = 4}]"
HALF_SPEED = "--yoke-set=emulate=[{speed = 1250, count = 4}]"
QUICK = "--yoke-set=faults.rank_timeout_seconds=2"


def yoke_run(*command, options=(), **more):
    return execute([*YOKE_RUN, "-np", "2", *options, "--", *command], **more)


@pytest.fixture
def bench(tmp_path):
    """Passes of 0.1 s, with checkpoints."""
    scenario = tmp_path / "scenario.toml"
    scenario.write_text(
        f"workload = {{items = {ITEMS}, iterations = {PASSES}}}\n"
        f"checkpoint = {{dir = '{tmp_path / 'saved'}', every_seconds = 0.3}}\n"
        "emulate = [{speed = 2500, count = 4}]\n"
    )
    return [BIN / "yoke", "bench", scenario, f"--yoke-report={tmp_path / 'report'}"]


def await_first_job(folder):
    wait_until((folder / "saved/yoke.lock").exists)


def await_checkpoint(folder):
    wait_until(lambda: any(folder.glob("saved/*.manifest")))


def resumed_items(folder):
    jobs = json.loads((folder / "report").read_text())["jobs"]
    return sum(job.get("resumed_items", 0) for job in jobs)


def test_arguments_reach_the_program_unchanged():
    words = [":", "", "a b", "it's", '"q"', "$HOME `id` \\", "--mca", "x", "-np", "*", "a\nb", "é"]
    result = yoke_run("printf", "[%s]", *words)
    assert (result.exit_code, result.stdout.decode()) == (0, "".join(f"[{w}]" for w in words))


@pytest.mark.parametrize(
    ("command", "exit_code"),
    [
        ([BIN / "faulty", "returns"], 7),
        ([BIN / "faulty", "driver"], 1),
        ([BIN / "wordcount"], 2),
        ([BIN / "faulty", "crashes"], 128 + signal.SIGKILL),
        (["./no-such-program"], 127),
    ],
)
def test_the_exit_code_is_the_masters(tmp_path, command, exit_code):
    with Started([*YOKE_RUN, "-np", 3, "--", *command], tmp_path) as started:
        result = started.finish()
        assert (result.exit_code, result.stdout, started.processes()) == (exit_code, b"", {})
        assert "\x1e" not in result.stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["-np", "2", "program"], "needs '--'"),
        (["--restarts", "-1", "--", "program"], "--restarts needs a whole number"),
        (["--ship", "--", "./gone"], "cannot ship './gone'"),
    ],
)
def test_bad_usage(words, cause):
    result = execute([BIN / "yoke", "run", *words])
    assert result.exit_code == 2
    assert cause in result.messages[0]


def test_a_launcher_that_is_not_open_mpi_is_refused():
    result = yoke_run("true", env={"YOKE_MPIRUN": "true"})
    assert result.exit_code == 2
    assert "needs Open MPI 4 or later" in result.messages[0]


FAILS_ONCE = """[ "$OMPI_COMM_WORLD_RANK" = 0 ] || exit 0
if mkdir "$0" 2>/dev/null; then head -c 100000 | sed "$1"; exit 1; fi
cat"""


@pytest.mark.parametrize(("change", "exit_code"), [("", 0), ("s/^7$/8/", 1)])
def test_a_restart_gets_stdin_again_and_does_not_repeat_stdout(tmp_path, change, exit_code):
    command = [*YOKE_RUN, "-np", 2, "--restarts", 1, "--", "sh", "-c", FAILS_ONCE]
    text = "".join(f"{i}\n" for i in range(50_000)).encode()
    with Started([*command, tmp_path / "ran", change], tmp_path, subprocess.PIPE) as started:
        started.process.communicate(text, timeout=60)
        result = started.finish()
    assert result.exit_code == exit_code
    assert (result.stdout == text) == (exit_code == 0)
    assert ("did not print again" in result.stderr) == (exit_code != 0)


def test_a_full_disk_under_stdout():
    with open("/dev/full", "wb") as full:
        result = yoke_run(BIN / "wordcount", __file__, stdout=full)
    assert result.exit_code == 1
    assert "cannot write the results" in result.messages[0]


def test_ship_reaches_a_host_that_lacks_the_program(tmp_path):
    (tmp_path / "words").write_text("a b a")
    with namespace_hosts(tmp_path, 2) as hosts:
        # An empty folder covers the programs on the other host.
        agent = tmp_path / "enter-host"
        hide = f'"mount -t tmpfs none {BIN} && $*"'
        agent.write_text(agent.read_text().replace('sh -c "$*"', f"sh -c {hide}"))
        launcher = hosts.launcher([1, 1], YOKE_RUN[:2])
        command = ["--", BIN / "wordcount", "words"]
        assert execute([*launcher, *command], cwd=tmp_path).exit_code == 127
        result = execute([*launcher, "--ship", *command], cwd=tmp_path)
    assert (result.exit_code, result.stdout) == (0, b"a\t2\nb\t1\n")


def test_plain_mpirun_outlives_a_frozen_worker(tmp_path, bench):
    with Started([*MPIRUN, "-np", 3, *bench, QUICK], tmp_path) as started:
        await_first_job(tmp_path)
        os.kill(started.rank(1), signal.SIGSTOP)
        result = started.finish()
    assert (result.exit_code, result.stdout) == (0, CHECKSUM)
    assert "rank 1, which has been silent for 2 s" in result.messages[0]


@pytest.mark.parametrize("launcher", [MPIRUN, YOKE_RUN], ids=["mpirun", "yoke run"])
def test_a_worker_that_wakes_up_too_late_changes_nothing(tmp_path, bench, launcher):
    divide = ["--"] if launcher is YOKE_RUN else []
    with Started([*launcher, "-np", 3, *divide, *bench, QUICK], tmp_path) as started:
        await_first_job(tmp_path)
        os.kill(worker := started.rank(2), signal.SIGSTOP)
        wait_until(lambda: "going on without" in started.stderr.read_text())
        started.send(worker, signal.SIGCONT)
        result = started.finish()
    assert (result.exit_code, result.stdout) == (0, CHECKSUM)


def check_named(folder: Path, stderr: str, rank: int) -> None:
    host = socket.gethostname()
    report = json.loads((folder / "report").read_text())
    assert f"{host} rank {rank} was killed by signal 9" in stderr
    assert report["lost_ranks"] == [{"rank": rank, "host": host}]


def test_a_worker_killed_in_a_short_job_is_named_and_not_called_slow(
    tmp_path: Path, bench: list[str]
) -> None:
    # Backups finish the job, of 1.5 s, long before the worker has been silent for the timeout.
    scenario = tmp_path / "scenario.toml"
    text = scenario.read_text().replace(f"iterations = {PASSES}", "iterations = 1")
    scenario.write_text(text.replace("speed = 2500, count = 4", "speed = 200, count = 3"))
    timeout = "--yoke-set=faults.rank_timeout_seconds=4"
    with Started([*YOKE_RUN, "-np", 3, "--", *bench, timeout], tmp_path) as started:
        await_checkpoint(tmp_path)
        os.kill(started.rank(2), signal.SIGKILL)
        result = started.finish()
    assert result.exit_code == 0
    assert f"going on without {socket.gethostname()} rank 2" in result.stderr
    check_named(tmp_path, result.stderr, 2)
    report = json.loads((tmp_path / "report").read_text())
    slowed = [report["timeline"][slow["device"]] for slow in report["summary"]["slowdowns"]]
    assert all(device["rank"] != 2 for device in slowed)


def test_a_worker_killed_at_start_up_is_named(tmp_path: Path, bench: list[str]) -> None:
    dies = '[ "$OMPI_COMM_WORLD_RANK" != 1 ] || kill -9 $$; exec "$@"'
    result = yoke_run("sh", "-c", dies, "sh", *bench)
    assert result.exit_code == 128 + signal.SIGKILL
    check_named(tmp_path, result.stderr, 1)
    assert execute([BIN / "yoke", "report", tmp_path / "report"]).exit_code == 0


def test_workers_exit_when_the_master_is_frozen(tmp_path, bench):
    command = [*YOKE_RUN, "-np", 3, "--restarts=1", "--", *bench, QUICK, HALF_SPEED]
    with Started(command, tmp_path) as started:
        await_checkpoint(tmp_path)
        os.kill(started.rank(0), signal.SIGSTOP)
        result = started.finish()
        assert (result.exit_code, result.stdout, started.processes()) == (0, CHECKSUM, {})
    assert "rank 0 has been silent for 4 s" in result.stderr
    assert resumed_items(tmp_path) > 0


def test_after_the_master_is_killed_other_ranks_resume(tmp_path, bench):
    with Started([*YOKE_RUN, "-np", 3, "--", *bench, SLOW], tmp_path) as started:
        await_checkpoint(tmp_path)
        os.kill(started.rank(0), signal.SIGKILL)
        assert (started.finish().exit_code, started.processes()) == (128 + signal.SIGKILL, {})
    result = execute([*MPIRUN, "-np", "2", *bench])
    assert (result.exit_code, result.stdout) == (0, CHECKSUM)
    assert resumed_items(tmp_path) > 0
    assert not any((tmp_path / "saved").iterdir())


@pytest.mark.parametrize(
    ("launcher", "number"),
    [
        ([], signal.SIGINT),
        ([], signal.SIGTERM),
        ([*YOKE_RUN, "-np", 3, "--"], signal.SIGTERM),
        ([*YOKE_RUN, "-np", 3, "--restarts", 1, "--"], signal.SIGUSR2),
    ],
)
def test_a_signal_saves_a_checkpoint_and_ends_the_run(tmp_path, bench, launcher, number):
    command = [*launcher, *bench, SLOW, "--yoke-set=checkpoint.every_seconds=1000"]
    # A shell's background jobs ignore SIGINT, and so would this run.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with Started(command, tmp_path) as started:
        signal.signal(signal.SIGINT, before)
        await_first_job(tmp_path)
        started.process.send_signal(number)
        result = started.finish()
        assert (result.exit_code, result.stdout, started.processes()) == (128 + number, b"", {})
    assert any(tmp_path.glob("saved/*.manifest"))
    result = execute(bench)
    assert (result.exit_code, result.stdout) == (0, CHECKSUM)
    assert "resuming from the checkpoint" in result.messages[0]


def test_ctrl_z_for_longer_than_the_timeout_stops_every_rank_and_loses_none(tmp_path, bench):
    with Started([*YOKE_RUN, "-np", 3, "--", *bench, QUICK], tmp_path) as started:
        await_first_job(tmp_path)
        started.suspend_for(4.5, ranks=3)
        result = started.finish()
    assert (result.exit_code, result.stdout, result.messages) == (0, CHECKSUM, [])


def test_the_command_in_a_message_reruns_just_the_bad_item():
    (message,) = run("faulty", "job", ranks=3, settings=["balance.policy=equal"]).messages
    # Its report's folder is gone.
    command = shlex.split(message.partition("with no watchdog: ")[2]) + ["--yoke-report=/dev/null"]
    result = execute(command)
    assert result.exit_code == 1
    assert "the job gave up" in result.messages[0]
    result = execute([*command, "--yoke-set=debug.items=0"])
    assert result.exit_code == 0
    assert result.messages == ["yoke: job Faulty ran debug.items without failing"]
