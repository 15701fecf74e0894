"""A job's code and arguments, on their way to the children."""

import functools
import io
import marshal
import types
from typing import Any

import cloudpickle


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        # cloudpickle would drop the file's name, and a traceback then shows no source.
        if isinstance(value, types.CodeType):
            return marshal.loads, (marshal.dumps(value),)
        # This would otherwise be looked for by name, in a script that the child has not run.
        if is_cached_function(value) and value.__module__ == "__main__":
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def is_cached_function(value: Any) -> bool:
    return isinstance(value, functools._lru_cache_wrapper)


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def pickled(value: Any) -> bytes:
    file = io.BytesIO()
    _Pickler(file).dump(value)
    return file.getvalue()
