"""A map, from its submission to its result."""

import dataclasses
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from yoke import _core
from yoke._child import FIRST_FOLDER, Device, instance_of
from yoke._chunks import rows_of_chunks
from yoke._dataset import Dataset, Rows, require_dataset, rows_of
from yoke._options import Options
from yoke._own_modules import changed_globals
from yoke._pickling import pickled
from yoke._results import as_batch
from yoke._sources import parquet
from yoke._types import Codec


@dataclasses.dataclass(frozen=True)
class Written:
    """A folder of parts, as it was at some moment."""

    folder: Path
    # The path, inode and time of each.
    parts: list[tuple[Path, int, int]]

    @staticmethod
    def at(folder: Path) -> "Written":
        parts = [(path, path.stat()) for path in sorted(folder.glob("part-*.parquet"))]
        return Written(folder, [(path, it.st_ino, it.st_mtime_ns) for path, it in parts])


class Mapped(Dataset):
    """It runs when its rows are first needed, with the code and arguments that it was made with."""

    def __init__(
        self, job: Callable[..., Any], data: Dataset, args: tuple[Any, ...], options: Options
    ) -> None:
        if not callable(job):
            raise TypeError(f"a job is a class or a function, not a {type(job).__name__}")
        require_dataset(data)
        name = options.name or getattr(job, "__name__", type(job).__name__).strip("<>")
        self._options = dataclasses.replace(options, name=name)
        self._job, self._args, self._data = job, args, data
        settings = changed_globals()
        folder = None if os.getcwd() == FIRST_FOLDER else os.getcwd()
        try:
            self._code = pickled((folder, settings)), pickled((job, args))
        except Exception as error:
            raise _core.InputError(
                f"job {name} cannot be sent to the devices, since it or what it uses does not "
                f"pickle: {error}; make such things in the class's __init__"
            ) from error
        self._identity = ""
        if _core.has_checkpoints():
            from yoke._identity import identity_of_job

            self._identity = identity_of_job(job, args, settings)
        super().__init__()
        self._written: Written | None = None
        super().__init__()

    @property
    def has_run(self) -> bool:
        return self._made is not None or self.is_in_files

    @property
    def is_in_files(self) -> bool:
        return self._written is not None and self._written == Written.at(self._written.folder)

    def note_written(self, folder: Path) -> None:
        """Its rows went straight there, and are read from there for as long as they stay."""
        self._written = Written.at(folder)

    def allow_failed_items(self, count: int | None) -> None:
        """For the cluster that first uses it, where the one that made it had no say."""
        if self._options.max_failed_items is None:
            self._options = dataclasses.replace(self._options, max_failed_items=count)

    def _make_rows(self) -> Rows:
        if self._written and self.is_in_files:
            return rows_of(parquet([path for path, *_ in self._written.parts]))
        self._written = None
        return rows_of_chunks(self.run())

    def _rows(self) -> Rows:
        if self._written and not self.is_in_files:
            self._made = None
        return super()._rows()

    def run(self, parts_marker: str = "") -> _core.Source:
        """Returns the chunks."""
        rows = rows_of(self._data)
        if items := _core.debugged_items():
            self._debug(rows, *items)
        # A signal ends the process with no further flush.
        sys.stdout.flush()
        code = pickled((*self._code, rows.schema))
        return _core.map(rows.source, self._options, self._identity, code, parts_marker)

    def _debug(self, rows: Rows, begin: int, end: int) -> NoReturn:
        end = min(end, rows.source.positions)
        function = instance_of(self._job, self._args, Device(*_core.first_device()))
        batch = Codec(rows.schema).from_cells(rows.source.read(min(begin, end), end))
        for row in range(batch.num_rows):
            as_batch(function(batch[row : row + 1]))
        print(f"yoke: job {self._options.name} ran debug.items without failing", file=sys.stderr)
        sys.stdout.flush()
        os._exit(0)
