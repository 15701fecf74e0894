"""Folders of Parquet parts. Ranks write a map's larger pieces to a staging folder as these commit.
The driver then puts all in order, and writes what is left."""

import itertools
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from yoke import _core
from yoke._chunks import Chunk, chunks_of, decode, schema_of_chunks
from yoke._staging import Staging
from yoke._types import conform, schema_bytes

GROUP_BYTES = 16 << 20
PART_BYTES = 256 << 20
# Their names have five digits.
MOST_PARTS = 100_000


def row_groups(batches: Iterable[pa.RecordBatch], schema: pa.Schema) -> Iterator[pa.Table]:
    held, held_bytes = [], 0
    for batch in batches:
        held.append(conform(batch, schema))
        held_bytes += batch.nbytes
        if held_bytes >= GROUP_BYTES:
            yield pa.Table.from_batches(held, schema)
            held, held_bytes = [], 0
    if held:
        yield pa.Table.from_batches(held, schema)


def write_parquet(sink: object, groups: Iterable[pa.Table], schema: pa.Schema) -> None:
    writer = pq.ParquetWriter(sink, schema, compression="zstd", write_page_checksum=True)
    for group in groups:
        writer.write_table(group)
    writer.close()


def write_file(path: Path, groups: Iterable[pa.Table], schema: pa.Schema) -> None:
    """On return it is on the disk."""
    try:
        with pa.OSFile(os.fsencode(path), "wb") as file:
            write_parquet(file, groups, schema)
            os.fsync(file.fileno())
    except OSError as error:
        raise _core.Error(f"cannot write '{path}': {error}") from None


def write_part(marker: str, chunks: list[tuple[int, bytes, memoryview]]) -> tuple[bytes, str]:
    """For a rank. Returns the part's schema and its name."""
    schema = schema_of_chunks(chunk[:2] for chunk in chunks)
    batches = (decode(own, content) for rows, own, content in chunks if rows)
    name = f"{secrets.token_hex(12)}.part"
    write_file(Path(marker).with_name(name), row_groups(batches, schema), schema)
    return schema_bytes(schema), name


class PartsFolder:
    def __init__(self, folder: str, schema: pa.Schema) -> None:
        self._folder, self._schema, self._count = Path(folder), schema, 0

    def add_rows(self, batches: Iterable[pa.RecordBatch]) -> None:
        groups = row_groups(batches, self._schema)

        def one_part(first: pa.Table) -> Iterator[pa.Table]:
            part_bytes = first.nbytes
            yield first
            while part_bytes < PART_BYTES and (group := next(groups, None)) is not None:
                part_bytes += group.nbytes
                yield group

        for first in groups:
            write_file(self._next_path(), one_part(first), self._schema)

    def add_file(self, part: Path) -> None:
        """It stays where it is too, for a run that is resumed."""
        path = self._next_path()
        try:
            os.link(part, path)
        except OSError:
            shutil.copyfile(part, path)
            with path.open("rb") as file:
                os.fsync(file.fileno())

    def finish(self) -> None:
        """A folder with no rows still has the columns."""
        if self._count == 0:
            write_file(self._next_path(), [], self._schema)

    def _next_path(self) -> Path:
        if self._count == MOST_PARTS:
            raise _core.Error(f"a folder has at most {MOST_PARTS} parts")
        self._count += 1
        return self._folder / f"part-{self._count - 1:05}.parquet"


def fill_from_chunks(folder: str, source: _core.Source, staging: Staging) -> None:
    schema = schema_of_chunks((it.rows, it.schema) for it in chunks_of(source, with_content=False))
    # Each part that stays as it is may be followed by one of the rows between it and the next.
    keeps_parts = 2 * len(os.listdir(staging.path)) < MOST_PARTS
    kept_schema = schema_bytes(schema) if keeps_parts else None

    def file_of(chunk: Chunk) -> Path:
        path = staging.path / chunk.content.decode()
        if not path.exists():
            raise _core.InputError(
                f"a finished part is missing from '{staging.path}'; "
                "remove the checkpoint's folder to start afresh"
            )
        return path

    def batches_of(chunks: Iterable[Chunk]) -> Iterator[pa.RecordBatch]:
        for chunk in chunks:
            if chunk.is_part:
                yield from pq.ParquetFile(file_of(chunk)).iter_batches()
            else:
                yield decode(chunk.schema, chunk.content)

    parts = PartsFolder(folder, schema)
    filled = (chunk for chunk in chunks_of(source) if chunk.rows)
    for is_kept, run in itertools.groupby(
        filled, lambda it: it.is_part and it.schema == kept_schema
    ):
        if is_kept:
            for chunk in run:
                parts.add_file(file_of(chunk))
        else:
            parts.add_rows(batches_of(run))
    parts.finish()
