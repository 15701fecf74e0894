"""CSV and JSON Lines. yoke's own readers parse them, once each column has been given a type."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from yoke import _core
from yoke._core import FieldFrom, FieldRule, TableField
from yoke._dataset import Dataset, require_column, rows_of
from yoke._sources import Paths, lines, name_list, path_list, with_fields
from yoke._types import NUMBER_TYPES

Types = Mapping[str, Any]
Reader = Callable[[list[TableField]], _core.Source]

SAMPLE_ROWS = 10_000
PYTHON_TYPES = {str: pa.string(), bytes: pa.binary(), int: pa.int64(), float: pa.float64()}
PYTHON_TYPES[bool] = pa.bool_()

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
    known = given_types(names, types)
    if unknown := [name for name in names if name not in known]:
        as_text = table_of(read, dict.fromkeys(unknown, pa.binary()))
        for name, cells in sample_of(as_text).items():
            texts = [cell.decode("latin-1").strip() for cell in cells]
            known[name] = type_of_texts([text for text in texts if text], decimal or ".")
    return table_of(read, {name: known[name] for name in names})


def jsonl(
    paths: Paths, columns: Sequence[str] | None = None, types: Types | None = None
) -> Dataset:
    """Those fields of JSON Lines files, or all. The first rows show the types not in `types`."""
    files = path_list(paths)
    names = _core.jsonl_columns(files) if columns is None else name_list(columns)
    known = given_types(names, types)
    if unknown := [name for name in names if name not in known]:
        as_text = lines(files)
        objects = [parsed(line) for line in sample_of(as_text)["text"]]
        for name in unknown:
            values = [value_at(it, name) for it in objects]
            known[name] = type_of_values([value for value in values if value is not None])
    return table_of(lambda fields: _core.jsonl(files, fields), {it: known[it] for it in names})


def given_types(names: list[str], types: Types | None) -> dict[str, pa.DataType]:
    if len(set(names)) < len(names) or not names:
        raise _core.InputError("a table needs columns, each with a name of its own; give `columns`")
    for name in types or {}:
        require_column(name, names, "in `types`, ")
    return {name: PYTHON_TYPES.get(given, given) for name, given in (types or {}).items()}


def table_of(read: Reader, types: dict[str, pa.DataType]) -> Dataset:
    wanted, fields = [], []
    for name, column_type in types.items():
        kind, number = reading_of(name, column_type)
        wanted.append(TableField(name, kind, NUMBER_TYPES.index(number)))
        fields.append((name, column_type, FieldRule(kind, number.byte_width)))
    return with_fields(read(wanted), fields)


def reading_of(name: str, column_type: Any) -> tuple[FieldFrom, pa.DataType]:
    """How a column is read, and as which type of number."""
    numbers = NUMBER_TYPES[: NUMBER_TYPES.index(pa.float16())]
    if isinstance(column_type, pa.DataType):
        if column_type in (pa.string(), pa.binary()):
            return FieldFrom.text if column_type == pa.string() else FieldFrom.bytes, pa.int8()
        if column_type in numbers or column_type == pa.bool_():
            return FieldFrom.maybe_number, column_type if column_type in numbers else pa.uint8()
        if pa.types.is_list(column_type) and column_type.value_type in numbers:
            return FieldFrom.number_list, column_type.value_type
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


def parsed(line: str) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def value_at(value: Any, name: str) -> Any:
    if not isinstance(value, dict):
        return None
    if name in value:
        return value[name]
    outer, _, inner = name.partition(".")
    return value_at(value.get(outer), inner) if inner else None


def type_of_values(values: list[Any]) -> pa.DataType:
    """Whatever is no number, and no list of numbers, is read as text."""
    kinds = set(map(type, values))
    if kinds == {bool}:
        return pa.bool_()
    if kinds == {int}:
        return pa.int64() if all(-(2**63) <= value < 2**63 for value in values) else pa.string()
    if kinds in ({float}, {int, float}):
        return pa.float64()
    if kinds == {list}:
        element = type_of_values([inner for value in values for inner in value])
        if element in (pa.int64(), pa.float64()):
            return pa.list_(element)
    return pa.string()
