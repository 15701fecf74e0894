"""A run in the background, whose processes a test can find and strike."""

import contextlib
import os
import signal
import subprocess
import time
import uuid
from pathlib import Path

from launch import BIN, MPIRUN, Run

YOKE_RUN = [BIN / "yoke", "run", *MPIRUN[1:]]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.002)
    return found


class Started:
    """Its processes are those that inherit a random variable."""

    def __init__(self, command, folder, stdin=subprocess.DEVNULL):
        tag = uuid.uuid4().hex
        self.tag = f"YOKE_TEST_RUN={tag}".encode()
        self.stdout, self.stderr = folder / f"{tag}.out", folder / f"{tag}.err"
        env = {"YOKE_CONFIG": "", "XDG_CACHE_HOME": os.devnull, "CUDA_VISIBLE_DEVICES": ""}
        with self.stdout.open("wb") as stdout, self.stderr.open("wb") as stderr:
            self.process = subprocess.Popen(
                [str(word) for word in command],
                env={**os.environ, **env, "YOKE_TEST_RUN": tag},
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for pid in self.processes():
            self.send(pid, 9)
        self.process.wait()

    def processes(self):
        """The environment of each, by id."""
        found = {}
        for path in Path("/proc").glob("[0-9]*/environ"):
            with contextlib.suppress(OSError):
                if self.tag in (variables := path.read_bytes().split(b"\0")):
                    found[int(path.parent.name)] = variables
        return found

    def rank(self, rank):
        """The id of its process, and not of the shell around it or of its twin; or None."""
        for pid, variables in self.processes().items():
            with contextlib.suppress(OSError):
                is_rank = Path(f"/proc/{pid}/comm").read_text() not in ("sh\n", "yoke-twin\n")
                if b"OMPI_COMM_WORLD_RANK=%d" % rank in variables and is_rank:
                    return pid
        return None

    @staticmethod
    def send(pid, number):
        """Returns whether the process was still there."""
        try:
            os.kill(pid, number)
        except ProcessLookupError:
            return False
        return True

    def suspend_for(self, seconds, ranks, launcher=None):
        """As Ctrl-Z and fg do. Fails unless the launcher and all its ranks stop."""

        def is_stopped(pid):
            return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("T")

        processes = [launcher or self.process.pid, *map(self.rank, range(ranks))]
        os.kill(processes[0], signal.SIGTSTP)
        wait_until(lambda: all(map(is_stopped, processes)))
        time.sleep(seconds)
        assert all(map(is_stopped, processes))
        os.kill(processes[0], signal.SIGCONT)
        # nsenter stops when its child does.
        self.process.send_signal(signal.SIGCONT)

    def await_notice(self, text):
        wait_until(lambda: text in self.stderr.read_text() or self.process.poll() is not None)
        assert text in self.stderr.read_text()

    def finish(self, timeout=120):
        exit_code = self.process.wait(timeout)
        return Run(exit_code, self.stdout.read_bytes(), self.stderr.read_text(errors="replace"), {})
