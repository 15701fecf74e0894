"""The hidden folder beside an output, where a map's parts wait until all are finished."""

import contextlib
import errno
import fcntl
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path

from yoke import _core


class Staging:
    def __init__(self, path: Path) -> None:
        self.path = path
        path.mkdir(mode=0o700, exist_ok=True)
        # A rank that sees this file shares the folder.
        self.marker = path / f"{secrets.token_hex(12)}.run"
        self.marker.touch()


@contextlib.contextmanager
def temporary_staging(output: Path) -> Iterator[Staging]:
    """The folder is removed however the run ends."""
    path = output.with_name(f".yoke-{secrets.token_hex(8)}.partial")
    guard = _core.PathGuard(os.fsencode(path))
    try:
        yield Staging(path)
    finally:
        shutil.rmtree(path, ignore_errors=True)
        del guard


class KeptStaging(Staging):
    """Its name is one that a resumed run finds again."""

    def __init__(self, output: Path) -> None:
        super().__init__(output.with_name(f".{output.name}.yoke-parts"))
        self._lock = os.open(self.path / "lock", os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            # Some network file systems have no locks.
            if error.errno == errno.EWOULDBLOCK:
                os.close(self._lock)
                raise _core.InputError(
                    f"cannot write '{output}': another run is writing it"
                ) from None

    def close(self, keeps_parts: bool) -> None:
        if not keeps_parts:
            shutil.rmtree(self.path, ignore_errors=True)
        os.close(self._lock)
