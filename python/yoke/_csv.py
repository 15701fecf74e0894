"""CSV. yoke's own reader parses it, once each column has been given a type."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from yoke import _core
from yoke._core import FieldFrom, FieldRule, TableField
from yoke._dataset import Dataset, require_column, rows_of
from yoke._sources import Paths, name_list, path_list, with_fields
from yoke._types import NUMBER_TYPES

Types = Mapping[str, Any]
Reader = Callable[[list[TableField]], _core.Source]

SAMPLE_ROWS = 10_000
PYTHON_TYPES = {
    str: pa.string(),
    bytes: pa.binary(),
    int: pa.int64(),
    float: pa.float64(),
    bool: pa.bool_(),
}

MISSING_MARKS = {"na", "n/a", "#n/a", "null", "none", r"\n"}
# A leading zero or plus sign, as in a postcode, and digits past a number's own, make a cell text.
INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,17})")
REAL = re.compile(
    r"-?((0|[1-9][0-9]{0,14})(\.[0-9]*)?|\.[0-9]+)(e[-+]?[0-9]{1,2})?|-?inf|nan", re.IGNORECASE
)


def csv(
    paths: Paths,
    columns: Sequence[str] | None = None,
    types: Types | None = None,
    *,
    delimiter: str | None = None,
    decimal: str | None = None,
    escape: str | None = None,
    header_line: int | None = None,
    trim: bool | None = None,
    quotes: bool = True,
    missing: Sequence[str] = (),
    encoding: str = "",
    keep_empty_rows: bool | None = None,
    most_row_bytes: int = 4 << 20,
) -> Dataset:
    """Those columns of CSV or TSV files, or all. The first rows show the types not in `types`."""
    characters = [delimiter or "", decimal or "", escape or ""]
    if any(len(character.encode()) > 1 for character in characters):
        raise _core.InputError("delimiter, decimal and escape are each one ASCII character")
    options = _core.CsvOptions()
    options.set_characters(*characters)
    options.header_line, options.trim, options.quotes = header_line, trim, quotes
    options.missing, options.encoding = name_list(missing), encoding
    options.keep_empty_rows, options.most_row_bytes = keep_empty_rows, most_row_bytes
    files = path_list(paths)

    def read(fields: list[TableField]) -> _core.Source:
        return _core.csv(files, fields, options)

    names = _core.csv_columns(files, options) if columns is None else name_list(columns)
    if len(set(names)) < len(names) or not names:
        raise _core.InputError(
            f"'{files[0]}': each column needs a name of its own, but the names are {names[:50]}; "
            "choose some with `columns`, where '#2' is the second"
        )
    known = arrow_types(types)
    for name in known:
        require_column(name, names, "in `types`, ")
    if unknown := [name for name in names if name not in known]:
        as_bytes = table_of(read, dict.fromkeys(unknown, pa.binary()))
        for name, cells in sample_of(as_bytes).items():
            texts = [text for cell in cells if (text := (cell or b"").decode("latin-1").strip())]
            known[name] = type_of_column(name, texts, decimal or ".")
    return table_of(read, {name: known[name] for name in names})


def arrow_types(types: Types | None) -> dict[str, pa.DataType]:
    known = {name: PYTHON_TYPES.get(given, given) for name, given in (types or {}).items()}
    for name, given in known.items():
        if not isinstance(given, pa.DataType):
            raise _core.InputError(f"the column '{name}' cannot be read as {given}")
    return known


def table_of(read: Reader, types: dict[str, pa.DataType]) -> Dataset:
    wanted, fields = [], []
    for name, column_type in types.items():
        number = number_for(name, column_type)
        wanted.append(TableField(name, None if number is None else NUMBER_TYPES.index(number)))
        if number is None:
            rule = FieldRule(
                FieldFrom.maybe_bytes if column_type == pa.binary() else FieldFrom.maybe_text, 0
            )
        else:
            rule = FieldRule(FieldFrom.maybe_number, number.byte_width)
        fields.append((name, column_type, rule))
    return with_fields(read(wanted), fields)


def number_for(name: str, column_type: pa.DataType) -> pa.DataType | None:
    """The type of number that a column is parsed as, or None for text."""
    if column_type in (pa.string(), pa.binary()):
        return None
    if column_type in NUMBER_TYPES[: NUMBER_TYPES.index(pa.float16())]:
        return column_type
    raise _core.InputError(
        f"the column '{name}' cannot be read as {column_type}; "
        "read it as str, and convert it in a map"
    )


def sample_of(data: Dataset) -> dict[str, list[Any]]:
    rows = rows_of(data)
    sample: dict[str, list[Any]] = {name: [] for name in rows.schema.names}
    room = SAMPLE_ROWS
    for batch in rows.batches(skips_bad_rows=True):
        for name, cells in batch[:room].to_pydict().items():
            sample[name] += cells
        if (room := room - batch.num_rows) <= 0:
            break
    return sample


def type_of_texts(texts: list[str], decimal: str) -> pa.DataType:
    if texts and all(map(INTEGER.fullmatch, texts)):
        return pa.int64()
    if texts and all(REAL.fullmatch(text.replace(decimal, ".")) for text in texts):
        return pa.float64()
    return pa.string()


def type_of_column(name: str, texts: list[str], decimal: str) -> pa.DataType:
    marks = sorted({text for text in texts if text.lower() in MISSING_MARKS})
    if marks and type_of_texts([it for it in texts if it not in marks], decimal) != pa.string():
        raise _core.InputError(
            f"the column '{name}' has numbers and '{marks[0]}'; give missing={marks} if that means "
            f"no value, or else types={{'{name}': str}}"
        )
    return type_of_texts(texts, decimal)
