"""JSON Lines, with nested values and nulls. yoke finds the lines, and pyarrow parses them."""

import functools
import json
import pickle
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from yoke import _core
from yoke._csv import SAMPLE_ROWS, Types, arrow_types, sample_of
from yoke._dataset import Dataset, Rows, require_column, rows_of
from yoke._sources import Paths, lines, name_list
from yoke._types import Codec, plain_schema

# The rows, the lines that gave them, and the bad lines with their causes.
Parsed = tuple[pa.RecordBatch, list[int], list[tuple[int, str]]]

# An object with more is a lookup table, and is read as its text.
MOST_NESTED_FIELDS = 1000


def jsonl(
    paths: Paths, columns: Sequence[str] | None = None, types: Types | None = None
) -> Dataset:
    """Those fields of JSON Lines files, or all. The first rows show the types not in `types`."""
    texts = lines(paths)
    sample = [it for it in map(_object_in, sample_of(texts)["text"]) if isinstance(it, dict)]
    known = arrow_types(types)
    seen = list(dict.fromkeys([*(name for row in sample for name in row), *known]))
    names = seen if columns is None else name_list(columns)
    if not names:
        raise _core.InputError(f"no line of {paths} is a JSON object with a field")
    for name in names:
        require_column(name, seen)
    schema = plain_schema(
        pa.schema(
            [(it, known.get(it) or _type_of([row.get(it) for row in sample])) for it in names]
        )
    )
    recipe = pickle.dumps((bytes(schema.serialize()), columns is None))
    return Dataset(
        Rows(_core.parsed_lines(rows_of(texts).source, recipe, Codec(schema).layout), schema)
    )


def _object_in(line: str) -> Any:
    """Or else why it is none."""
    try:
        value = json.loads(line)
    except (ValueError, RecursionError) as error:
        return f"it is no JSON: {getattr(error, 'msg', error)}"
    return value if isinstance(value, dict) else "it is no JSON object"


def _type_of(values: list[Any], depth: int = 0) -> pa.DataType:
    """Values of several kinds are read as their text."""
    values = [value for value in values if value is not None]
    kinds = set(map(type, values))
    if kinds == {bool}:
        return pa.bool_()
    if kinds == {int} and all(-(2**63) <= value < 2**63 for value in values):
        return pa.int64()
    if float in kinds and kinds <= {int, float}:
        return (
            pa.float64()
            if all(isinstance(it, float) or abs(it) <= 2**53 for it in values)
            else pa.string()
        )
    if kinds == {list} and depth < 30:
        return pa.list_(_type_of([inner for value in values for inner in value], depth + 1))
    if kinds == {dict} and depth < 30:
        names = dict.fromkeys(name for value in values for name in value)
        if 0 < len(names) <= MOST_NESTED_FIELDS:
            return pa.struct(
                [(it, _type_of([value.get(it) for value in values], depth + 1)) for it in names]
            )
    return pa.string()


class _Parser:
    def __init__(self, schema: bytes, wants_all: bool) -> None:
        import pyarrow.json

        self._codec, self._wants_all = Codec(pa.ipc.read_schema(pa.py_buffer(schema))), wants_all
        self._lines = Codec(pa.schema([("text", pa.string())]))
        self._options = pyarrow.json.ParseOptions(
            self._codec.schema, unexpected_field_behavior="error" if wants_all else "ignore"
        )

    def parse(self, cells: _core.CellBatch) -> Parsed:
        texts = self._lines.from_cells(cells).column(0).to_pylist()
        filled = [row for row, text in enumerate(texts) if text and not text.isspace()]
        content = "\n".join(texts).encode()
        whole = pa.json.ReadOptions(use_threads=False, block_size=len(content) + 1)
        try:
            table = pa.json.read_json(pa.BufferReader(content), whole, self._options)
            [batch] = table.combine_chunks().to_batches()
        except (pa.ArrowException, ValueError):
            return self._parse_singly(texts, filled)
        if batch.num_rows != len(filled) or not all(
            texts[row].lstrip()[0] == "{" for row in filled
        ):
            return self._parse_singly(texts, filled)
        return self._codec.for_cells(batch), filled, []

    def _parse_singly(self, texts: list[str], filled: list[int]) -> Parsed:
        row_type = pa.struct(self._codec.schema)
        rows, kept, bad = [], [], []
        for row in filled:
            value = _object_in(texts[row])
            try:
                if isinstance(value, str):
                    raise ValueError(value)
                rows.append(pa.array([self._fitted(value, row_type, "")], row_type))
                kept.append(row)
            except (ValueError, OverflowError, RecursionError, pa.ArrowException) as error:
                bad.append((row, str(error).encode(errors="backslashreplace").decode()))
        batch = pa.RecordBatch.from_struct_array(pa.concat_arrays([pa.array([], row_type), *rows]))
        return self._codec.for_cells(batch), kept, bad

    def _fitted(self, value: Any, wanted: pa.DataType, name: str) -> Any:
        if value is None:
            return None
        if wanted == pa.string():
            return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        if pa.types.is_struct(wanted) and isinstance(value, dict):
            for key in value.keys() - {field.name for field in wanted} if self._wants_all else []:
                raise ValueError(
                    f"it has the field '{name}{key}', which the first {SAMPLE_ROWS} lines lack; "
                    "give that in `types`, or choose `columns`"
                )
            return {
                it.name: self._fitted(value.get(it.name), it.type, f"{name}{it.name}.")
                for it in wanted
            }
        if hasattr(wanted, "value_type") and isinstance(value, list):
            return [self._fitted(inner, wanted.value_type, name) for inner in value]
        if pa.types.is_temporal(wanted) and isinstance(value, str):
            return pa.scalar(value).cast(wanted).as_py()
        # pyarrow would cut 1.5 to 1, and take a string for a list of its characters.
        kinds: list[type] = (
            [bool]
            if wanted == pa.bool_()
            else [int, float]
            if pa.types.is_floating(wanted)
            else [int]
        )
        if type(value) not in kinds or pa.types.is_nested(wanted):
            raise ValueError(f"the field '{name[:-1]}' is no {wanted}; give its type in `types`")
        return value


@functools.lru_cache(maxsize=16)
def _parser_for(recipe: bytes) -> _Parser:
    return _Parser(*pickle.loads(recipe))


def parse(cells: _core.CellBatch, recipe: bytes) -> Parsed:
    """For yoke's reading threads."""
    return _parser_for(recipe).parse(cells)
