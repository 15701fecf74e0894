"""Datasets, and the rows behind them."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from yoke import _core
from yoke._types import Codec, layout_of


def require_column(name: str, names: list[str], place: str = "") -> None:
    if name in names:
        return
    close = difflib.get_close_matches(str(name), names, 1)
    advice = (
        f"did you mean '{close[0]}'?"
        if close
        else f"the columns are {', '.join(names[:50])}"
        if names
        else "a map that has returned nothing has no columns"
    )
    raise _core.InputError(f"{place}there is no column '{name}'; {advice}")


@dataclass(frozen=True)
class Rows:
    """A source whose cells hold the fields of a plain schema."""

    source: _core.Source
    schema: pa.Schema

    def type_of(self, name: str) -> pa.DataType:
        require_column(name, self.schema.names)
        return self.schema.field(name).type

    def cells_of(self, name: str) -> range:
        """The source's columns for that field. The first is its validity."""
        count = layout_of([self.type_of(name)]).columns
        first = layout_of(self.schema.types[: self.schema.get_field_index(name)]).columns
        return range(first, first + count)

    def batches(self, skips_bad_rows: bool = False) -> Iterator[pa.RecordBatch]:
        codec, cursor = Codec(self.schema), self.source.cursor()
        while cells := cursor.next(skips_bad_rows):
            yield codec.from_cells(cells)


class Dataset:
    """Rows with named columns, which stay where they are. Use it only inside the driver."""

    def __init__(self, rows: Rows | None = None) -> None:
        self._made = rows

    @property
    def schema(self) -> pa.Schema:
        """The columns. For the result of a map, this runs the map."""
        return self._rows().schema

    def collect(self) -> pa.RecordBatchReader:
        """Streams the rows through the driver, in order."""
        rows = self._rows()
        return pa.RecordBatchReader.from_batches(rows.schema, rows.batches())

    def _rows(self) -> Rows:
        if self._made is None:
            self._made = self._make_rows()
        return self._made

    def _make_rows(self) -> Rows:
        raise TypeError("a dataset comes from a source, such as yoke.parquet, or from a cluster")


def rows_of(data: Dataset) -> Rows:
    require_dataset(data)
    return data._rows()


def require_dataset(data: object) -> None:
    if not isinstance(data, Dataset):
        raise TypeError(
            f"a yoke.Dataset is needed, not a {type(data).__name__}; "
            "yoke.table() makes one from a table in memory"
        )
