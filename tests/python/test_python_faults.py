"""Python jobs that raise, crash, hang or run out of memory, and runs that are stopped."""

import collections
import os
import signal
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from launch import execute
from python_runs import PRETEND_GPUS, PRETEND_UUIDS, drive, emulated, script
from started import YOKE_RUN, Started, wait_until

import yoke

TWO = emulated("name='small',speed=1e5,memory='1MiB'", "name='large',speed=1e5,memory='1GiB'")


def ids_of(data):
    return data.collect().read_all()["id"].to_pylist()


def failing_on(bad_ids, fail):
    def job(batch):
        if set(batch["id"].to_pylist()) & set(bad_ids):
            fail()
        return batch

    return job


def set_aside(job, count, *settings):
    """The ids that came through, and the failed items."""

    def driver(cluster):
        ids = ids_of(cluster.with_options(max_failed_items=9).map(job, yoke.range(count)))
        return ids, cluster.failed_items()

    return drive(driver, *settings)[0]


def test_an_exception_names_the_first_row_with_its_traceback(tmp_path):
    pq.write_table(pa.table({"id": range(5000)}), tmp_path / "t.parquet")

    def driver(cluster):
        job = failing_on([3210, 4000], lambda: {}["absent"])
        with pytest.raises(yoke.Error) as raised:
            ids_of(cluster.map(job, yoke.parquet(tmp_path)))
        return str(raised.value)

    headline, _, details = drive(driver, TWO)[0].partition("\n\n")
    assert f"row 3211 of '{tmp_path}/t.parquet': KeyError: 'absent'" in headline
    assert details.startswith(f"On host {os.uname().nodename}, device ")
    assert 'test_python_faults.py", line' in details
    assert details.endswith("--yoke-set debug.job=1 --yoke-set debug.items=3210")


@pytest.mark.parametrize(
    ("fail", "cause"),
    [
        (lambda: int("x"), "ValueError: invalid literal"),
        (lambda: exit(0), "SystemExit: 0"),
        (lambda: os._exit(0), "the child process exited with code 0"),
        (lambda: os.kill(os.getpid(), signal.SIGSEGV), "the child process was killed by SIGSEGV"),
        (lambda: bytes(1 << 60), "MemoryError"),
    ],
)
def test_only_the_row_to_blame_is_set_aside(fail, cause):
    ids, [failed] = set_aside(failing_on([11], lambda: fail()), 20)
    assert ids == [i for i in range(20) if i != 11]
    assert (failed.job, failed.position) == ("job", 11)
    assert cause in failed.message


def test_a_child_that_hangs_is_started_again():
    job = failing_on([2], lambda: time.sleep(1e6))
    ids, [failed] = set_aside(job, 5, "faults.task_timeout_seconds=5")
    assert ids == [0, 1, 3, 4]
    assert "did not finish in 5 s (faults.task_timeout_seconds)" in failed.message


def test_a_child_that_is_killed_once_costs_no_row(tmp_path):
    def die_once():
        if not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)

    assert set_aside(failing_on([0], die_once), 50) == (list(range(50)), [])


def test_a_row_that_is_too_large_goes_to_a_larger_device():
    class Needs:
        def __init__(self, device):
            self.bytes = device.memory_bytes

        def __call__(self, batch):
            needs = {0: 1 << 25, 1: 1 << 25, 70: 1 << 40, 900: 1 << 25}
            if sum(needs.get(i, 0) for i in batch["id"].to_pylist()) > self.bytes:
                raise type("OutOfMemoryError", (RuntimeError,), {})("as PyTorch's")
            return batch

    ids, [failed] = set_aside(Needs, 1000, TWO)
    assert ids == [i for i in range(1000) if i != 70]
    assert "OutOfMemoryError: as PyTorch's" in failed.message


def test_a_device_whose_code_does_not_load_sits_the_job_out():
    class Picky:
        def __init__(self, device, wanted):
            if device.name != wanted:
                raise RuntimeError(f"not for {device.name}")

        def __call__(self, batch):
            return batch

    def driver(cluster):
        with pytest.raises(yoke.Error, match=r"(?s)no device is left.*not for .*in __init__"):
            ids_of(cluster.map(Picky, yoke.range(9), "neither"))
        return ids_of(cluster.map(Picky, yoke.range(9), "large"))

    assert drive(driver, TWO)[0] == list(range(9))


def test_each_child_has_its_gpu_and_a_poisoned_one_is_replaced(tmp_path):
    source = """
    import types

    class Model:
        def __init__(self, device):
            self.facts = f"{device.kind} {device.torch} {device.memory_bytes >> 30} "
            self.facts += os.environ["CUDA_VISIBLE_DEVICES"]
            self.is_poisoned = False
            cuda = types.SimpleNamespace(is_initialized=lambda: True, synchronize=self.check)
            sys.modules["torch"] = types.SimpleNamespace(cuda=cuda)

        def check(self):
            assert not self.is_poisoned, "device-side assert triggered"

        def __call__(self, batch):
            time.sleep(0.01 * batch.num_rows)
            self.is_poisoned |= 3 in batch["id"].to_pylist()
            self.check()
            return {"facts": [self.facts] * batch.num_rows}

    def driver(cluster):
        facts = cluster.map(Model, yoke.range(400)).collect().read_all()["facts"].to_pylist()
        print(len(facts), [it.position for it in cluster.failed_items()])
        print(*sorted(set(facts)), sep="\\n")
    """
    command = script(tmp_path, source, "devices.cpu_threads=0", "faults.max_failed_items=9")
    result = execute(command, PRETEND_GPUS)
    assert result.stdout.decode().splitlines() == [
        "399 [3]",
        f"cuda cuda:0 16 {PRETEND_UUIDS[1]}",
        f"cuda cuda:0 8 {PRETEND_UUIDS[0]}",
    ], result.stderr


@pytest.mark.parametrize(
    ("body", "exit_code", "printed"),
    [
        ("return 3", 3, ""),
        ("sys.exit('my words')", 1, "my words"),
        ("1 / 0", 1, "ZeroDivisionError"),
        ("yoke.lines('absent.txt')", 2, "yoke: cannot read 'absent.txt'"),
        ("cluster.map(lambda it: print('out') or {}['k'], yoke.range(1)).schema", 1, "Traceback"),
    ],
)
def test_a_script_exits_as_a_program_does(tmp_path, body, exit_code, printed):
    result = execute(script(tmp_path, f"def driver(cluster):\n    {body}"))
    assert (result.exit_code, result.stdout) == (exit_code, b"")
    assert printed in result.stderr


def test_debug_items_runs_in_the_driver(tmp_path):
    source = """
    def show(batch):
        print(os.getpid() == DRIVER, batch["id"].to_pylist())
        return batch

    def driver(cluster):
        cluster.map(show, cluster.map(lambda batch: batch, yoke.range(99))).schema
        print("not reached")

    DRIVER = os.getpid()
    """
    result = execute(script(tmp_path, source, "debug.job=2", "debug.items=[7,8]"))
    assert (result.exit_code, result.stdout) == (0, b"True [7]\nTrue [8]\n")


RESUMED = """
import numpy as np
FOLDER = os.path.dirname(__file__)
WORDS = {"a", "set", "has", "no", "fixed", "order"}

def width():
    import helper
    return 200 + len(WORDS) + helper.MORE

class Widen:
    def __init__(self, device):
        import subprocess
        self.helper = subprocess.Popen(["sleep", "1000"])

    def __call__(self, batch):
        ids = batch["id"].to_numpy()
        while ids[-1] >= 30_000 and not os.path.exists(FOLDER + "/go"):
            open(FOLDER + "/stuck", "w").close()
            time.sleep(0.01)
        with open(FOLDER + "/log", "ab") as log:
            log.write(ids.tobytes())
        return {"id": ids, "row": np.tile(ids[:, None], width())}

def driver(cluster):
    cluster.write(cluster.map(Widen, yoke.range(40_000)), FOLDER + "/out/")
"""


@pytest.mark.parametrize(
    ("launcher", "number"),
    [([], signal.SIGINT), ([], signal.SIGKILL), ([*YOKE_RUN, "-np", "2", "--"], signal.SIGINT)],
)
def test_a_stopped_run_that_cannot_resume_leaves_no_parts(tmp_path, launcher, number):
    (tmp_path / "helper.py").write_text("MORE = 0")
    settings = [emulated("speed=2e4"), "balance.max_task_seconds=0.1"]
    with Started([*launcher, *script(tmp_path, RESUMED, *settings)], tmp_path) as run:
        wait_until(lambda: (tmp_path / "stuck").exists() and list(tmp_path.glob(".*/*.part")))
        run.send(run.process.pid, number)
        assert run.finish().exit_code != 0
        wait_until(lambda: not list(tmp_path.glob(".*")))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_no_process_and_keeps_its_finished_parts(tmp_path, number):
    settings = [f"checkpoint.dir={tmp_path}/saved", "checkpoint.every_seconds=0.2"]
    settings += [emulated("speed=2e4"), "balance.max_task_seconds=0.1"]
    (tmp_path / "helper.py").write_text("MORE = 0")
    command = script(tmp_path, RESUMED, *settings)
    with Started(command, tmp_path) as run:
        wait_until((tmp_path / "stuck").exists)
        # The first of two new checkpoints may have begun before the last commit.
        seen = set()
        wait_until(lambda: seen.update((tmp_path / "saved").glob("*.manifest")) or len(seen) > 4)
        run.send(run.process.pid, number)
        stopped = run.finish()
        wait_until(lambda: not run.processes())
    assert stopped.exit_code == (130 if number == signal.SIGINT else -number)
    assert not (tmp_path / "out").exists()
    assert list((tmp_path / ".out.yoke-parts").glob("*.part"))

    (tmp_path / "go").touch()
    for source, helper in ((RESUMED.replace("200 +", "201 +"), "MORE = 0"), (RESUMED, "MORE = 1")):
        (tmp_path / "helper.py").write_text(helper)
        edited = execute(script(tmp_path, source, *settings))
        assert (edited.exit_code, "has other parameters" in edited.stderr) == (2, True)
    (tmp_path / "helper.py").write_text("MORE = 0  # A comment changes nothing.")
    resumed = execute(script(tmp_path, RESUMED, *settings))
    assert resumed.exit_code == 0, resumed.stderr
    assert np.array_equal(pq.read_table(tmp_path / "out", columns=["id"])["id"], np.arange(40_000))
    calls = collections.Counter(np.fromfile(tmp_path / "log", np.int64).tolist())
    assert {calls[i] for i in range(20_000)} == {1}
    assert not (tmp_path / ".out.yoke-parts").exists()
