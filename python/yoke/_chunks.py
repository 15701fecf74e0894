"""A map's result. It has a chunk for each call of the function, in the types that the call gave."""

import functools
import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import pyarrow as pa

from yoke import _core
from yoke._dataset import Rows
from yoke._types import Codec, common_schema, schema_bytes, schema_from


class Chunk(NamedTuple):
    # If so, `content` is the name of a Parquet file. Otherwise it is a serialised batch.
    is_part: bool
    rows: int
    schema: bytes
    content: bytes


def chunks_of(source: _core.Source, with_content: bool = True) -> Iterator[Chunk]:
    cursor = source.cursor()
    while cells := cursor.next(False):
        yield from itertools.starmap(Chunk, cells.chunks(with_content))


def result_schema(schemas: Iterable[pa.Schema]) -> pa.Schema:
    """A column that was all None in one batch, or whole numbers, takes the type of the others."""
    first, *others = schemas
    for other in others:
        if set(other.names) != set(first.names):
            raise _core.Error(
                f"the job returned the columns {first.names} for one batch, "
                f"and {other.names} for another"
            )
    try:
        return common_schema([first, *others])
    except pa.ArrowException as error:
        raise _core.Error(f"the job's results differ in type: {error}") from None


def schema_of_chunks(chunks: Iterable[tuple[int, bytes]]) -> pa.Schema:
    """Takes the rows and the schema of each. With no rows, a type may only be a default."""
    filled: dict[bytes, None] = {}
    first = None
    for rows, schema in chunks:
        first = first or schema
        if rows:
            filled[schema] = None
    if not first:
        return pa.schema([])
    return result_schema(map(schema_from, filled or [first]))


def rows_of_chunks(source: _core.Source) -> Rows:
    distinct: dict[bytes, bytes] = {}
    sizes = [
        (chunk.rows, distinct.setdefault(chunk.schema, chunk.schema))
        for chunk in chunks_of(source, with_content=False)
    ]
    schema = schema_of_chunks(sizes)
    positions = [position for position, (rows, _) in enumerate(sizes) if rows]
    ends = list(itertools.accumulate(rows for rows, _ in sizes if rows))
    layout = Codec(schema).layout
    return Rows(_core.chunk_rows(source, positions, ends, schema_bytes(schema), layout), schema)


@functools.lru_cache(maxsize=16)
def _codec_for(schema: bytes) -> Codec:
    return Codec(schema_from(schema))


def decode(schema: bytes, content: bytes | memoryview) -> pa.RecordBatch:
    return pa.ipc.read_record_batch(pa.py_buffer(content), _codec_for(schema).schema)


def decode_for_cells(schema: bytes, content: bytes, common: bytes) -> pa.RecordBatch:
    """For yoke's reading threads."""
    return _codec_for(common).for_cells(decode(schema, content))
