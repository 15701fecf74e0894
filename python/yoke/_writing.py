"""Cluster.write. An output appears whole or not at all, as C++'s does."""

import io
import os
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from yoke import _core
from yoke._dataset import Dataset, Rows, require_dataset, rows_of
from yoke._formats import WRITERS, Sink
from yoke._map import Mapped
from yoke._parts import PartsFolder, fill_from_chunks
from yoke._staging import KeptStaging, Staging, temporary_staging


class Outputs:
    """With checkpoints, a run keeps its staging folders until it has succeeded."""

    def __init__(self) -> None:
        self._stagings: dict[Path, KeptStaging] = {}

    def write(self, data: Dataset, path: str) -> None:
        require_dataset(data)
        suffix = ".csv" if path == "-" else Path(path).suffix.lower()
        is_folder = not suffix or path.endswith("/") or os.path.isdir(path)
        if not path or not (is_folder or suffix in WRITERS):
            raise _core.InputError(
                f"cannot write '{path}': end the name with '/' for a folder of Parquet parts, "
                f"or with one of {', '.join(WRITERS)}"
            )
        path = os.path.join(path, "") if is_folder else path
        _core.check_output(path)
        if not is_folder:
            write_file(rows_of(data), path, WRITERS[suffix])
        elif isinstance(data, Mapped) and not data.has_run:
            self._write_map(data, path)
        else:
            write_folder(rows_of(data), path)

    def close(self, has_succeeded: bool) -> None:
        for staging in self._stagings.values():
            staging.close(keeps_parts=not has_succeeded)

    def _write_map(self, data: Mapped, path: str) -> None:
        final = Path(path).resolve()
        with self._staging_for(final) as staging:
            chunks = data.run(str(staging.marker))
            _core.write(chunks, path, lambda folder: fill_from_chunks(folder, chunks, staging))
            data.note_written(final)

    def _staging_for(self, final: Path) -> AbstractContextManager[Staging]:
        if not _core.has_checkpoints():
            return temporary_staging(final)
        if final not in self._stagings:
            self._stagings[final] = KeptStaging(final)
        return nullcontext(self._stagings[final])


def write_file(rows: Rows, path: str, writer: Callable[[Rows, io.BufferedWriter], None]) -> None:
    def fill(append: Callable[[bytes], None]) -> None:
        sink = Sink(append)
        file = io.BufferedWriter(sink, 1 << 20)
        try:
            writer(rows, file)
            file.close()
        finally:
            sink.detach_output()

    sys.stdout.flush()
    _core.write(rows.source, path, fill)


def write_folder(rows: Rows, path: str) -> None:
    def fill(folder: str) -> None:
        parts = PartsFolder(folder, rows.schema)
        parts.add_rows(rows.batches())
        parts.finish()

    _core.write(rows.source, path, fill)
