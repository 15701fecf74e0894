"""A child process: it loads a job's code for one device, and calls that on its rank's batches."""

import faulthandler
import os
import pickle
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

# Under conda, NumPy loads the environment's libstdc++. pip's pyarrow would load the system's, which
# may be too old for the PyTorch that a job imports later.
import numpy  # noqa: F401
import pyarrow as pa

from yoke import _core
from yoke._chunks import result_schema
from yoke._failures import free_memory, is_gpu_poisoned, report_of
from yoke._own_modules import set_globals
from yoke._results import as_batch
from yoke._types import Codec, conform, plain_schema, schema_bytes

is_serving = False
FIRST_FOLDER = os.getcwd()


@dataclass(frozen=True)
class Device:
    """The device that an instance of a job's class is made for."""

    name: str
    # "cuda", "cpu" or "emulated".
    kind: str
    memory_bytes: int

    @property
    def torch(self) -> str:
        """Its name for PyTorch. A child sees no GPU but its own."""
        return "cuda:0" if self.kind == "cuda" else "cpu"


def instance_of(
    job: Callable[..., Any], args: tuple[Any, ...], device: Device
) -> Callable[[pa.RecordBatch], Any]:
    if isinstance(job, type):
        instance: Callable[[pa.RecordBatch], Any] = job(device, *args)
        return instance
    return lambda batch: job(batch, *args)


def command() -> list[str]:
    """A child finds the modules that this process does, and none that only its folder has."""
    start = "import sys; sys.path[:] = sys.argv[1:]; from yoke._child import serve; serve()"
    return [sys.executable, "-u", "-c", start, *map(os.path.abspath, sys.path)]


def publish_script(job: Any) -> None:
    """multiprocessing pickles a script's functions by name, and looks for those in __main__."""
    for function in [job, *(vars(job).values() if isinstance(job, type) else [])]:
        variables = getattr(function, "__globals__", {})
        if variables.get("__name__") == "__main__":
            named = {name: it for name, it in variables.items() if not name.startswith("__")}
            vars(sys.modules["__main__"]).update(named)


class LoadedJob:
    def __init__(self, code: bytes, device: Device) -> None:
        surroundings, pickled, schema = pickle.loads(code)
        folder, settings = pickle.loads(surroundings)
        os.chdir(folder or FIRST_FOLDER)
        set_globals(settings)
        job, args = pickle.loads(pickled)
        publish_script(job)
        self._codec = Codec(schema)
        self._function = instance_of(job, args, device)
        # The last result's schema as it came, and then as it is sent.
        self._returned = self._plain = pa.schema([])
        self._serialised = b""
        self._common: pa.Schema | None = None
        self._is_checked = False
        self._stage = 0

    def call(self, cells: _core.CellBatch, channel: _core.RankChannel) -> None:
        # A later map with the same code keeps the instance, and may have other columns.
        if channel.stage != self._stage:
            self._stage, self._common, self._is_checked = channel.stage, None, False
        result = as_batch(self._function(self._codec.from_cells(cells)))
        if not result.num_columns:
            return channel.send_result(0, b"", 0, 0)
        if not result.schema.equals(self._returned):
            self._plain = plain_schema(result.schema)
            self._returned, self._serialised = result.schema, schema_bytes(self._plain)
            self._is_checked = False
        # The driver would find a mismatch too, but only once the whole job had run.
        if result.num_rows and not self._is_checked:
            self._common = result_schema([self._common or self._plain, self._plain])
            self._is_checked = True
        content = conform(result, self._plain).serialize()
        channel.send_result(result.num_rows, self._serialised, content.address, content.size)


def serve() -> None:
    global is_serving
    is_serving = True
    del sys.argv[1:]
    faulthandler.enable()
    channel = _core.RankChannel()
    job, device = None, None
    while request := channel.receive():
        try:
            if isinstance(request, tuple):
                if job:
                    job = None
                    free_memory()
                device = Device(*request[1:])
                job = LoadedJob(request[0], device)
                channel.send_result(0, b"", 0, 0)
            elif job:
                job.call(request, channel)
            continue
        except BaseException as error:
            report = report_of(error)
        if report.failure == _core.Failure.out_of_memory:
            free_memory()
        if device and device.kind == "cuda" and is_gpu_poisoned():
            report.failure = _core.Failure.poisoned
        channel.send_failure(report.failure, report.headline, report.traceback)
        if report.failure == _core.Failure.poisoned:
            return
