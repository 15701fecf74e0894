"""The sources other than CSV and JSON Lines."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from yoke import _core
from yoke._core import FieldFrom, FieldRule
from yoke._dataset import Dataset, Rows
from yoke._types import NUMBER_TYPES, Codec, plain_schema, without_index

Path = str | os.PathLike[str]
Paths = Path | Iterable[Path]

MOST_BLOCK_BYTES = 16 << 20


def path_list(paths: Paths) -> list[str]:
    return [os.fsdecode(it) for it in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def name_list(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def with_fields(source: _core.Source, fields: list[tuple[str, pa.DataType, FieldRule]]) -> Dataset:
    """For a source whose columns are those of a C++ job's items."""
    rules = [rule for _, _, rule in fields]
    schema = plain_schema(pa.schema([field[:2] for field in fields]))
    return Dataset(Rows(_core.as_fields(source, rules), schema))


def range(count: int) -> Dataset:
    """One column, `id`, which counts from 0."""
    if not 0 <= count < 2**63:
        raise _core.InputError(f"a range has from 0 to 2^63 rows, not {count}")
    return with_fields(_core.numbers(count), [("id", pa.int64(), FieldRule(FieldFrom.number, 8))])


def lines(paths: Paths) -> Dataset:
    """One column, `text`, with a row for each line."""
    source = _core.lines(path_list(paths))
    return with_fields(source, [("text", pa.string(), FieldRule(FieldFrom.text, 0))])


def files(paths: Paths) -> Dataset:
    """The columns `path` and `bytes`, with a row for each file."""
    fields = [
        ("path", pa.string(), FieldRule(FieldFrom.path, 0)),
        ("bytes", pa.binary(), FieldRule(FieldFrom.bytes, 0)),
    ]
    return with_fields(_core.files(path_list(paths)), fields)


def npy(path: Path) -> Dataset:
    """One column, `row`, with the entries along the first dimension of a NumPy array."""
    number, (_, *shape) = _core.npy_facts(os.fsdecode(path))
    element = NUMBER_TYPES[number]
    if element == pa.float16():
        element = pa.float32()
    read_as = pa.uint8() if element == pa.bool_() else element
    source = _core.npy(os.fsdecode(path), NUMBER_TYPES.index(read_as))
    rule = FieldRule(FieldFrom.number_list if shape else FieldFrom.number, read_as.byte_width)
    if len(shape) > 1:
        return with_fields(source, [("row", pa.fixed_shape_tensor(element, shape), rule)])
    return with_fields(source, [("row", pa.list_(element, *shape) if shape else element, rule)])


def parquet(paths: Paths, columns: Sequence[str] | None = None) -> Dataset:
    """Those columns of Parquet files, or all, with the types that they have there."""
    # Loading pyarrow's Parquet code takes time that most children can do without.
    from yoke._parquet import read_parquet

    names = None if columns is None else name_list(columns)
    return Dataset(read_parquet(path_list(paths), names))


def table(data: Any) -> Dataset:
    """A copy of anything that offers an Arrow stream, or of a dict of columns."""
    is_stream = hasattr(data, "__arrow_c_stream__")
    reader = pa.RecordBatchReader.from_stream(data if is_stream else pa.table(data))
    codec = Codec(plain_schema(without_index(reader.schema)))
    if not codec.schema.names:
        raise _core.InputError("the table has no columns")

    def blocks() -> Iterator[pa.RecordBatch]:
        for batch in reader:
            rows = math.ceil(batch.num_rows / (batch.nbytes // MOST_BLOCK_BYTES + 1))
            while batch.num_rows:
                yield codec.for_cells(batch[:rows])
                batch = batch[rows:]

    return Dataset(Rows(_core.source_of_batches(blocks(), codec.layout), codec.schema))
