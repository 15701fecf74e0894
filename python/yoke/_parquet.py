"""Reads Parquet with pyarrow, from the bytes that yoke hands it on any rank."""

import contextlib
import io
from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq

from yoke import _core
from yoke._csv import type_of_texts
from yoke._dataset import Rows, require_column
from yoke._types import Codec, common_schema, plain_schema, schema_bytes, schema_from

BATCH_BYTES = 4 << 20
MOST_BATCH_ROWS = 1 << 16


class _Bytes(io.RawIOBase):
    def __init__(self, file: _core.FileBytes) -> None:
        self._file, self._at = file, 0

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._file.size)[whence]
        return self._at

    def read(self, size: int = -1) -> bytes:
        data = self._file.read(self._at, self._file.size if size < 0 else size)
        self._at += len(data)
        return data


@contextlib.contextmanager
def _reading(file: _core.FileBytes) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise _core.InputError(f"cannot read '{file.name}': {error}") from None


def _open(file: _core.FileBytes, metadata: pq.FileMetaData | None = None) -> pq.ParquetFile:
    return pq.ParquetFile(
        _Bytes(file),
        metadata=metadata,
        buffer_size=1 << 20,
        pre_buffer=False,
        page_checksum_verification=True,
        coerce_int96_timestamp_unit="us",
    )


@dataclass
class _Footer:
    name: str
    own: pa.Schema
    # From the names of its folders.
    partitions: dict[str, str | None]
    # The rows and the bytes of each.
    groups: list[tuple[int, int]]

    @staticmethod
    def of(file: _core.FileBytes) -> "_Footer":
        with _reading(file):
            opened = _open(file)
            own = opened.schema_arrow
            groups = map(opened.metadata.row_group, range(opened.num_row_groups))
            sizes = [(max(it.num_rows, 0), max(it.total_byte_size, 0)) for it in groups]
        partitions = {key: it for key, it in file.partitions().items() if key not in own.names}
        return _Footer(file.name, own, partitions, sizes)


def _schema_of(footers: list[_Footer], columns: list[str] | None) -> pa.Schema:
    values: dict[str, list[str]] = {}
    for footer in footers:
        for key, value in footer.partitions.items():
            values.setdefault(key, []).extend([value] if value is not None else [])
    partition_types = {key: type_of_texts(texts, ".") for key, texts in values.items()}

    common = pa.schema([])
    for footer in footers:
        fields = [*footer.own, *(pa.field(key, partition_types[key]) for key in footer.partitions)]
        if columns is not None:
            for name in columns:
                require_column(name, [field.name for field in fields], f"in '{footer.name}', ")
            fields = [field for name in columns for field in fields if field.name == name]
        try:
            common = common_schema([common, plain_schema(pa.schema(fields))])
        except (pa.ArrowException, _core.InputError) as error:
            raise _core.InputError(f"cannot read '{footer.name}': {error}") from None
    if not common.names:
        raise _core.InputError(f"there is no column to read in '{footers[0].name}'")
    return common


def read_parquet(paths: list[str], columns: list[str] | None) -> Rows:
    files = _core.list_parquet(paths)
    footers = [_Footer.of(files.open(index)) for index in range(len(files))]
    # A file with no rows may have any columns, as pandas writes it.
    filled = [footer for footer in footers if any(rows for rows, _ in footer.groups)]
    schema = _schema_of(filled or footers[-1:], columns)
    groups = [footer.groups for footer in footers]
    return Rows(files.rows(groups, schema_bytes(schema), Codec(schema).layout), schema)


class Decoder:
    """yoke's reading threads make one for each file, and may read several of its groups at once."""

    def __init__(self, file: _core.FileBytes, schema: bytes) -> None:
        self._file, self._codec = file, Codec(schema_from(schema))
        with _reading(file):
            self._opened = _open(file)

    def batches(self, group: int) -> Iterator[pa.RecordBatch]:
        schema, metadata = self._codec.schema, self._opened.metadata
        facts = metadata.row_group(group)
        rows = BATCH_BYTES * facts.num_rows // max(facts.total_byte_size, 1)
        own = set(self._opened.schema_arrow.names)
        partitions = self._file.partitions()
        batches = _open(self._file, metadata).iter_batches(
            batch_size=min(max(rows, 1), MOST_BATCH_ROWS),
            row_groups=[group],
            columns=[name for name in schema.names if name in own],
            use_threads=False,
        )
        for batch in batches:
            columns = [
                batch.column(name)
                if name in own
                else pa.repeat(partitions.get(name), batch.num_rows)
                for name in schema.names
            ]
            yield self._codec.for_cells(pa.RecordBatch.from_arrays(columns, schema.names))
