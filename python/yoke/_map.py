"""A map, from its submission to its result."""

import dataclasses
import os
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from yoke import _core
from yoke._child import Device, instance_of
from yoke._chunks import rows_of_chunks
from yoke._dataset import Dataset, Rows, require_dataset, rows_of
from yoke._options import Options
from yoke._pickling import pickled
from yoke._results import as_batch
from yoke._types import Codec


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
        try:
            self._code = pickled((job, args))
        except Exception as error:
            raise _core.InputError(
                f"job {name} cannot be sent to the devices, since it or what it uses does not "
                f"pickle: {error}; make such things in the class's __init__"
            ) from error
        self._identity = ""
        if _core.has_checkpoints():
            from yoke._identity import identity_of

            self._identity = identity_of((job, args))
        super().__init__()
        self._reread: Callable[[], Dataset] | None = None

    @property
    def has_run(self) -> bool:
        return self._made is not None or self.is_in_files

    @property
    def is_in_files(self) -> bool:
        return self._reread is not None

    def _make_rows(self) -> Rows:
        return rows_of(self._reread()) if self._reread else rows_of_chunks(self.run())

    def note_written(self, reread: Callable[[], Dataset]) -> None:
        """Its rows went straight to a folder, and are read from there if they are needed again."""
        self._reread = reread

    def run(self, parts_marker: str = "") -> _core.Source:
        """Returns the chunks."""
        rows = rows_of(self._data)
        if items := _core.debugged_items():
            self._debug(rows, *items)
        # A signal ends the process with no further flush.
        sys.stdout.flush()
        code = pickled((self._code, rows.schema))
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
