"""The formats of single files."""

import base64
import io
import json
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from yoke import _core
from yoke._dataset import Rows
from yoke._parts import row_groups, write_parquet


class Sink(io.RawIOBase):
    def __init__(self, append: Callable[[bytes], None]) -> None:
        self._append: Callable[[bytes], None] | None = append

    def write(self, data: Any) -> int:
        if self._append:
            self._append(bytes(data))
        return memoryview(data).nbytes

    def writable(self) -> bool:
        return True

    def detach_output(self) -> None:
        """A writer that has failed may still add a footer, when it is collected."""
        self._append = None


def for_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: for_json(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [for_json(inner) for inner in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return base64.b64encode(value).decode() if isinstance(value, bytes) else value


def json_text(value: Any) -> str:
    return json.dumps(for_json(value), ensure_ascii=False, separators=(",", ":"), default=str)


def write_jsonl(rows: Rows, file: io.BufferedWriter) -> None:
    for batch in rows.batches():
        file.write("".join(json_text(row) + "\n" for row in batch.to_pylist()).encode())


def write_csv(rows: Rows, file: io.BufferedWriter, delimiter: str = ",") -> None:
    def text_of(value: Any) -> str | None:
        return for_json(value) if value is None or isinstance(value, bytes) else json_text(value)

    def for_csv(column: pa.Array) -> pa.Array:
        if isinstance(column, pa.ExtensionArray):
            return for_csv(column.storage)
        is_binary = pa.types.is_binary(column.type) or pa.types.is_fixed_size_binary(column.type)
        if not is_binary and not pa.types.is_nested(column.type):
            return column
        return pa.array(map(text_of, column.to_pylist()), pa.string())

    schema = pa.schema([(it.name, for_csv(pa.nulls(0, it.type)).type) for it in rows.schema])
    options = pyarrow.csv.WriteOptions(delimiter=delimiter)
    with pyarrow.csv.CSVWriter(file, schema, write_options=options) as writer:
        for batch in rows.batches():
            writer.write_batch(pa.record_batch([for_csv(it) for it in batch.columns], schema))


def write_npy(rows: Rows, file: io.BufferedWriter) -> None:
    column = rows.schema.types[0] if len(rows.schema) == 1 else pa.null()
    is_tensor = isinstance(column, pa.FixedShapeTensorType)
    is_vector = pa.types.is_fixed_size_list(column)
    shape = column.shape if is_tensor else [column.list_size] if is_vector else []
    element = column.value_type if shape else column
    if not (pa.types.is_integer(element) or pa.types.is_floating(element) or element == pa.bool_()):
        raise _core.InputError(
            "a .npy file holds one column, of numbers or of arrays of one shape; "
            f"this dataset has {', '.join(f'{it.name} ({it.type})' for it in rows.schema)}"
        )
    count = sum(batch.num_rows for batch in rows.batches())
    dtype = np.dtype(element.to_pandas_dtype())
    header = {"descr": dtype.str, "fortran_order": False, "shape": (count, *shape)}
    np.lib.format.write_array_header_1_0(file, header)
    for batch in rows.batches():
        cells = batch.column(0).storage if is_tensor else batch.column(0)
        numbers = cells.flatten() if shape else cells
        if cells.null_count or numbers.null_count:
            raise _core.InputError("a .npy file cannot hold a null")
        file.write(numbers.to_numpy(zero_copy_only=False).tobytes())


WRITERS: dict[str, Callable[[Rows, io.BufferedWriter], None]] = {
    ".csv": write_csv,
    ".jsonl": write_jsonl,
    ".npy": write_npy,
    ".parquet": lambda rows, file: write_parquet(
        file, row_groups(rows.batches(), rows.schema), rows.schema
    ),
    ".tsv": lambda rows, file: write_csv(rows, file, "\t"),
}
