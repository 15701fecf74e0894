"""yoke each."""

import collections
import os
import shutil
import signal
from pathlib import Path

import pytest
from launch import BIN, MPIRUN, execute
from python_runs import PRETEND_GPUS, PRETEND_UUIDS
from started import YOKE_RUN, Started, wait_until

EACH = [BIN / "yoke", "each", "--yoke-set=log.level=quiet"]
TWO_CORES = "--yoke-set=devices.cpu_threads=2"
NO_GPUS = {"CUDA_VISIBLE_DEVICES": ""}


def over_lines(folder, lines, source, *options):
    """`source` is for sh, with the item in $1 and the folder in $0."""
    (folder / "list").write_text("".join(f"{line}\n" for line in lines))
    return [*EACH, "--lines", folder / "list", *options, "--", "sh", "-c", source, folder, "{}"]


def calls_in(folder):
    return collections.Counter((folder / "log").read_text().split())


def test_no_shell_sees_a_files_name(tmp_path):
    names = sorted(["a b", "$(touch hit)", "it's", "-n", "{}", "new\nline", "é.gz"])
    for name in [*names, ".hidden"]:
        (tmp_path / name).write_text(name)
    result = execute([*EACH, ".", "--", "cat", "{}"], NO_GPUS, cwd=tmp_path)
    assert (result.exit_code, result.stdout.decode()) == (0, "".join(names))
    result = execute([*EACH, "./a b", "--", "printf", "%s|", "<{}{}>", "--yoke-set"], cwd=tmp_path)
    assert result.stdout == b"<./a b./a b>|--yoke-set|"


@pytest.mark.parametrize("ranks", [1, 3])
def test_output_is_whole_and_in_input_order(tmp_path, ranks):
    source = 'sleep 0.0$((9 - $1 % 10)); seq -f "$1 %g" 20000; seq 9000 >&2'
    command = over_lines(tmp_path, range(24), source, TWO_CORES)
    result = execute([*MPIRUN, "-np", str(ranks), *command], NO_GPUS)
    expected = "".join(f"{item} {n}\n" for item in range(24) for n in range(1, 20001))
    assert (result.exit_code, result.stdout.decode()) == (0, expected)


def test_the_largest_file_goes_first(tmp_path):
    for name, size in (("a", 10), ("b", 9000), ("c", 500)):
        (tmp_path / name).write_bytes(bytes(size))
    command = ["a", "b", "c", "--yoke-set=devices.cpu_threads=1", "--"]
    execute([*EACH, *command, "sh", "-c", "echo $0 >> log", "{}"], NO_GPUS, cwd=tmp_path)
    assert (tmp_path / "log").read_text() == "b\nc\na\n"


def test_a_failed_call_is_named_and_the_rest_go_on(tmp_path):
    source = 'echo $1 | tee -a "$0/log"; [ $1 != 2 ] || { seq 999 >&2; echo sorry >&2; exit 7; }'
    result = execute(over_lines(tmp_path, range(5), source), NO_GPUS)
    assert (result.exit_code, result.stdout) == (1, b"0\n1\n2\n3\n4\n")
    failure, ending = result.messages
    assert failure.startswith("yoke: the call for '2' on ")
    assert "exited with code 7: " in failure and failure.endswith(r"999\x0asorry")
    assert ending == "yoke: 1 of 5 calls failed"
    assert set(calls_in(tmp_path).values()) == {1}
    allowed = over_lines(tmp_path, range(5), source, "--yoke-set=faults.max_failed_items=1")
    assert execute(allowed, NO_GPUS).exit_code == 0


def test_a_time_limit_ends_all_that_the_call_started(tmp_path):
    command = over_lines(
        tmp_path, [1000, 0], "sleep $1 & wait; echo $1", "--yoke-set=faults.task_timeout_seconds=3"
    )
    with Started(command, tmp_path) as run:
        result = run.finish()
        wait_until(lambda: not run.processes())
    assert (result.exit_code, result.stdout) == (1, b"0\n")
    assert "did not finish in 3 s" in result.messages[0]


def test_each_call_has_a_gpu_or_else_cores(tmp_path):
    source = 'sleep 0.05; echo "$CUDA_VISIBLE_DEVICES"'
    result = execute(over_lines(tmp_path, range(9), source, TWO_CORES), PRETEND_GPUS)
    assert sorted(set(result.stdout.decode().splitlines())) == PRETEND_UUIDS
    source = 'echo "[$CUDA_VISIBLE_DEVICES] $OMP_NUM_THREADS"'
    result = execute(over_lines(tmp_path, range(2), source, TWO_CORES, "--cpus=2"), PRETEND_GPUS)
    assert result.stdout == b"[] 2\n[] 2\n"


def test_calls_run_side_by_side_on_all_cores(tmp_path):
    source = 'touch "$0/$1.up"; until [ $(ls "$0"/*.up | wc -l) = 4 ]; do sleep 0.01; done'
    command = over_lines(tmp_path, range(4), source, "--yoke-set=devices.cpu_threads=4")
    assert execute(command, NO_GPUS).exit_code == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_no_process_and_resumes_after_what_has_finished(tmp_path, number):
    source = 'echo $1 >> "$0/log"; [ $1 != 3 -o -e "$0/go" ] || sleep 1000; echo "<$1>"'
    options = [TWO_CORES, f"--yoke-set=checkpoint.dir={tmp_path}/saved"]
    command = over_lines(tmp_path, [0, 1, 1, 3, 4, 5], source, *options)
    # This program leaves the process group that it was started in.
    command[command.index("--") + 1 : command.index("--") + 1] = ["timeout", "2000"]
    with Started(command, tmp_path) as run:
        wait_until(lambda: len(list((tmp_path / "saved").glob("*/" + "[0-9a-f]" * 16))) == 5)
        run.send(run.process.pid, number)
        assert run.finish().exit_code != 0
        wait_until(lambda: not run.processes())
    (tmp_path / "go").touch()
    result = execute(command, NO_GPUS)
    assert (result.exit_code, result.stdout) == (0, b"<0>\n<1>\n<1>\n<3>\n<4>\n<5>\n")
    assert calls_in(tmp_path) == {"0": 1, "1": 2, "3": 2, "4": 1, "5": 1}
    assert os.listdir(tmp_path / "saved") == []


def test_a_resumed_run_does_not_take_its_own_output_for_input(tmp_path):
    (tmp_path / "in").mkdir()
    for name in "ab":
        (tmp_path / "in" / name).write_text(name)
    source = "[ $0 = in/a -o -e go ] && cp $0 $0.out"
    command = [*EACH, "--yoke-set=checkpoint.dir=saved", "in", "--", "sh", "-c", source, "{}"]
    assert execute(command, NO_GPUS, cwd=tmp_path).exit_code == 1
    (tmp_path / "go").touch()
    result = execute(command, NO_GPUS, cwd=tmp_path)
    assert (result.exit_code, "such as 'in/a.out'" in result.messages[0]) == (0, True)
    assert sorted(os.listdir(tmp_path / "in")) == ["a", "a.out", "b", "b.out"]


def test_finished_calls_of_the_first_format_are_passed_over(tmp_path):
    shutil.copytree(Path(__file__).parent / "fixtures", tmp_path / "saved")
    (tmp_path / "list").write_text("saved\nnew\n")
    options = ["--lines", tmp_path / "list", f"--yoke-set=checkpoint.dir={tmp_path}/saved"]
    result = execute([*EACH, *options, "--", "echo", "{}"], NO_GPUS, cwd="/")
    assert result.stdout == b"saved\nnew\n"
    assert result.messages == ["yoke: resuming: 1 of 2 calls have finished already"]


def test_only_a_lost_ranks_running_call_is_repeated_and_only_after_its_end(tmp_path):
    # A call holds its item's lock, and fails if an earlier one still does.
    source = """exec 9> "$0/$1.lock"; flock -n 9 || exit 1
        echo $1 >> "$0/log"; echo $1 >> "$0/by-$PPID"
        [ $1 -lt 9 ] || until [ -e "$0/go" ]; do touch "$0/waits-$PPID"; sleep 0.01; done
        echo $1"""
    options = ["--yoke-set=devices.cpu_threads=1", "--yoke-set=faults.rank_timeout_seconds=2"]
    command = over_lines(tmp_path, range(15), source, *options)
    with Started([*YOKE_RUN, "-np", "3", "--", *command], tmp_path) as run:
        wait_until(lambda: len(list(tmp_path.glob("waits-*"))) == 3)
        victim = run.rank(1)
        run.send(victim, signal.SIGKILL)
        run.await_notice("going on without")
        (tmp_path / "go").touch()
        result = run.finish()
        wait_until(lambda: not run.processes())
    assert (result.exit_code, result.stdout.split()) == (0, [b"%d" % i for i in range(15)])
    running = (tmp_path / f"by-{victim}").read_text().split()[-1]
    assert calls_in(tmp_path) == {str(i): 1 for i in range(15)} | {running: 2}


@pytest.mark.parametrize(
    ("words", "exit_code", "cause"),
    [
        (["a"], 2, "each needs a command"),
        (["--", "echo", "{}"], 2, "each needs files"),
        (["a", "--", "echo"], 2, "the command has no {}"),
        (["absent", "--", "echo", "{}"], 2, "cannot read 'absent'"),
        (["a", "--", "no-such-program", "{}"], 1, "cannot start 'no-such-program'"),
        (["a", "--cpus=9999", "--", "echo", "{}"], 1, "a call is to have 9999 cores"),
    ],
)
def test_mistakes_are_named(tmp_path, words, exit_code, cause):
    (tmp_path / "a").touch()
    result = execute([*EACH, *words], NO_GPUS, cwd=tmp_path)
    assert (result.exit_code, result.stdout) == (exit_code, b"")
    assert cause in result.messages[-1]
