"""What a job's function returns, as a record batch."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from yoke._types import without_index

DLPACK_CPU = 1


def as_batch(result: Any) -> pa.RecordBatch:
    if isinstance(result, Mapping):
        columns = [as_column(name, values) for name, values in result.items()]
        if len(set(map(len, columns))) > 1:
            lengths = ", ".join(f"{n} has {len(it)}" for n, it in zip(result, columns, strict=True))
            raise ValueError(f"the result's columns must have equally many rows, but {lengths}")
        return pa.RecordBatch.from_arrays(columns, list(result))
    if isinstance(result, pa.RecordBatch):
        return result
    if hasattr(result, "__arrow_c_stream__"):
        table = pa.RecordBatchReader.from_stream(result).read_all()
        names = without_index(table.schema).names
        return pa.RecordBatch.from_arrays([table[name].combine_chunks() for name in names], names)
    raise TypeError(
        "the job must return a dict of columns or a record batch, or {} for no rows, "
        f"but it returned {'None' if result is None else 'a ' + type(result).__name__}"
    )


def as_column(name: str, values: Any) -> pa.Array:
    if isinstance(values, pa.Array):
        return values
    if isinstance(values, pa.ChunkedArray):
        return values.combine_chunks()
    if hasattr(values, "__dlpack__") and not isinstance(values, np.ndarray):
        values = on_host(values)
    if isinstance(values, str | bytes | Mapping | int | float) or getattr(values, "ndim", 1) == 0:
        raise TypeError(f"the result's column '{name}' needs a value for each row, not just one")
    if not isinstance(values, np.ndarray) or values.ndim == 1:
        return as_column(name, pa.array(values))
    shape = values.shape[1:]
    flat = pa.FixedSizeListArray.from_arrays(pa.array(values.reshape(-1)), math.prod(shape))
    if len(shape) == 1:
        return flat
    return pa.ExtensionArray.from_storage(pa.fixed_shape_tensor(flat.type.value_type, shape), flat)


def on_host(tensor: Any) -> Any:
    """Waits for the GPU's work on it."""
    if hasattr(tensor, "detach"):
        tensor = tensor.detach().cpu()
        # Neither NumPy nor Arrow has this type.
        if str(tensor.dtype) == "torch.bfloat16":
            tensor = tensor.float()
    if tensor.__dlpack_device__()[0] == DLPACK_CPU:
        return np.from_dlpack(tensor)
    return np.from_dlpack(tensor, device="cpu")
