"""How a checkpoint knows a job: by its name, its source text and its arguments."""

import hashlib
import inspect
import sys
import types
from collections.abc import Iterator
from typing import Any

import cloudpickle

from yoke._own_modules import code_of_imports, is_own
from yoke._pickling import is_cached_function


class _Sink:
    def __init__(self) -> None:
        self.digest = hashlib.sha256()

    def write(self, data: bytes) -> None:
        self.digest.update(data)


class _Identifier(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles to the same bytes in every run, as cloudpickle does not for sets and classes."""

    def __init__(self, sink: _Sink, seen: set[int]) -> None:
        super().__init__(sink)
        self._seen = seen

    def persistent_id(self, value: Any) -> str | None:
        if isinstance(value, set | frozenset):
            return identity_of(sorted(identity_of(it, set(self._seen)) for it in value))
        if is_cached_function(value):
            value = value.__wrapped__
        if not isinstance(value, type | types.FunctionType) or _is_of_library(value):
            return None
        if id(value) in self._seen:
            return value.__qualname__.encode().hex()
        self._seen.add(id(value))
        return identity_of([value.__qualname__, *_parts_of(value)], self._seen)


def identity_of_job(job: Any, *uses: Any) -> str:
    """Covers the script's code that the job calls, the globals that this uses, and own modules."""
    return identity_of((job, uses, code_of_imports([getattr(job, "__module__", "__main__")])))


def identity_of(value: Any, seen: set[int] | None = None) -> str:
    sink = _Sink()
    _Identifier(sink, set() if seen is None else seen).dump(value)
    return sink.digest.hexdigest()


def _is_of_library(code: type | types.FunctionType) -> bool:
    if code.__module__ == "__main__":
        return False
    return not is_own(code.__module__, getattr(sys.modules.get(code.__module__), "__file__", None))


def _parts_of(code: type | types.FunctionType) -> Iterator[Any]:
    if isinstance(code, type):
        yield code.__bases__
        yield [(name, it) for name, it in vars(code).items() if not _is_bookkeeping(name, it)]
        return
    try:
        yield inspect.getsource(code.__code__)
    except OSError:
        yield code.__code__.co_code, code.__code__.co_names, _constants_of(code.__code__)
    yield code.__defaults__, code.__kwdefaults__
    yield [cell.cell_contents for cell in code.__closure__ or ()]
    # Children import another module for themselves, and its globals need not pickle.
    is_sent = code.__module__ == "__main__"
    for name in sorted(_names_in(code.__code__) & code.__globals__.keys()):
        value = code.__globals__[name]
        if is_sent or isinstance(value, type | types.FunctionType | str | bytes | int | float):
            yield name, value


def _is_bookkeeping(name: str, value: Any) -> bool:
    is_special = name.startswith("__") and not isinstance(value, types.FunctionType)
    return is_special or name == "_abc_impl"


def _constants_of(code: types.CodeType) -> list[Any]:
    return [_constants_of(it) if isinstance(it, types.CodeType) else it for it in code.co_consts]


def _names_in(code: types.CodeType) -> set[str]:
    inner = [it for it in code.co_consts if isinstance(it, types.CodeType)]
    return set(code.co_names).union(*map(_names_in, inner))
