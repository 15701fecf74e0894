"""Sorts, aggregates and joins by column name, as jobs of yoke's compiled operators."""

from collections.abc import Mapping, Sequence

import pyarrow as pa
from pyarrow import types

from yoke import _core, _sources
from yoke._core import Change, ColumnPick, Function, InputError, ValueKind
from yoke._dataset import Rows, rows_of
from yoke._options import Options
from yoke._types import cell_type, layout_of, plain_schema

FUNCTIONS = ("count", "sum", "mean", "min", "max")


def kind_of(rows: Rows, name: str, use: str) -> ValueKind:
    column = cell_type(rows.type_of(name))
    if column in (pa.float32(), pa.float64()):
        return ValueKind.floating
    if types.is_unsigned_integer(column) or types.is_boolean(column):
        return ValueKind.unsigned_integer
    if types.is_string(column) or types.is_binary(column) or types.is_fixed_size_binary(column):
        return ValueKind.bytes
    is_time = types.is_temporal(column) and not types.is_interval(column)
    if types.is_signed_integer(column) or types.is_decimal(column) or is_time:
        return ValueKind.signed_integer
    raise InputError(f"cannot {use} the column '{name}', whose type is {rows.type_of(name)}")


def as_they_are(rows: Rows, names: Sequence[str]) -> list[ColumnPick]:
    return [ColumnPick(cell, Change.none) for name in names for cell in rows.cells_of(name)]


def first_columns(source: _core.Source, schema: pa.Schema, skipped: int = 0) -> Rows:
    picks = [ColumnPick(skipped + i, Change.none) for i in range(layout_of(schema.types).columns)]
    return Rows(_core.pick_columns(source, picks), schema)


def key_change(rows: Rows, name: str, use: str) -> Change:
    return Change.float_key if kind_of(rows, name, use) == ValueKind.floating else Change.none


def sort(rows: Rows, by: list[str], descending: bool | Sequence[bool], options: Options) -> Rows:
    directions = [descending] * len(by) if isinstance(descending, bool) else list(descending)
    if not by or len(directions) != len(by):
        raise InputError("a sort needs columns in `by`, and one direction or one for each of them")
    keys = [
        _core.SortKey(rows.cells_of(name)[0], kind_of(rows, name, "sort by"), bool(is_descending))
        for name, is_descending in zip(by, directions, strict=True)
    ]
    return Rows(_core.sort(rows.source, keys, options), rows.schema)


def result_type(rows: Rows, column: str, function: str) -> pa.DataType:
    given = rows.type_of(column)
    kind = kind_of(rows, column, f"take the {function} of")
    is_number = kind != ValueKind.bytes and not types.is_decimal256(given)
    if not is_number or (function in ("sum", "mean") and types.is_temporal(given)):
        raise InputError(f"cannot take the {function} of the column '{column}', which is {given}")
    if function in ("min", "max"):
        return given
    if function == "mean" or kind == ValueKind.floating:
        return pa.float64()
    if types.is_decimal(given):
        return pa.decimal128(38, given.scale)
    return pa.uint64() if kind == ValueKind.unsigned_integer else pa.int64()


def aggregation(
    rows: Rows, wanted: str | tuple[str, str], picks: list[ColumnPick]
) -> tuple[_core.Aggregation, pa.DataType]:
    """Adds the cells that it needs to `picks`."""
    first = len(picks)
    if wanted == "count":
        return _core.Aggregation(1, 0, Function.count_rows, ValueKind.bytes, 8), pa.int64()
    if isinstance(wanted, str) or len(wanted) != 2 or wanted[1] not in FUNCTIONS:
        raise InputError(
            f'a result of an aggregate is "count", or a column and one of {", ".join(FUNCTIONS)}, '
            f'as in total=("price", "sum"); not {wanted!r}'
        )
    column, function = wanted
    if function == "count":
        picks.append(ColumnPick(rows.cells_of(column)[0], Change.none))
        return _core.Aggregation(1, first, Function.count, ValueKind.bytes, 8), pa.int64()
    given, made = rows.type_of(column), result_type(rows, column, function)
    picks += as_they_are(rows, [column])
    divisor = 10.0**given.scale if types.is_decimal(given) else 1
    width = 1 if made == pa.bool_() else cell_type(made).byte_width
    kind = kind_of(rows, column, "aggregate")
    return _core.Aggregation(divisor, first, Function[function], kind, width), made


def aggregate(
    rows: Rows, by: list[str], wanted: Mapping[str, str | tuple[str, str]], options: Options
) -> Rows:
    if not wanted:
        raise InputError('an aggregate needs a result, such as rows="count"')
    picks = [] if by else [ColumnPick(0, Change.constant)]
    for name in by:
        change = key_change(rows, name, "group by")
        validity, values = rows.cells_of(name)
        picks += [ColumnPick(validity, Change.none), ColumnPick(values, change)]
    results = {name: aggregation(rows, it, picks) for name, it in wanted.items()}
    keys = [(name, rows.type_of(name)) for name in by]
    schema = plain_schema(pa.schema(keys + [(name, it[1]) for name, it in results.items()]))

    # The one cell of a column of nulls stands for a key that all rows share.
    key_layout = layout_of([key_type for _, key_type in keys] or [pa.null()])
    source = _core.pick_columns(rows.source, picks)
    source = _core.aggregate(source, key_layout, [it[0] for it in results.values()], options)
    if by:
        return Rows(source, schema)
    if source.positions > 0:
        return first_columns(source, schema, skipped=1)
    nothing = {
        name: [0 if it == "count" or it[1] == "count" else None] for name, it in wanted.items()
    }
    return rows_of(_sources.table(pa.table(nothing, schema)))


def join_key(left: Rows, right: Rows, name: str) -> tuple[pa.DataType, Change, Change]:
    """Its type in the result, and how each side's values get there."""
    sides = (left.type_of(name), right.type_of(name))
    if sides[0] == sides[1]:
        change = key_change(left, name, "join on")
        return sides[0], change, change
    if not all(types.is_integer(side) and side != pa.uint64() for side in sides):
        raise InputError(f"the key '{name}' is {sides[0]} on the left, but {sides[1]} on the right")
    first, second = (
        Change.widen_signed if types.is_signed_integer(side) else Change.widen_unsigned
        for side in sides
    )
    return pa.int64(), first, second


def join(left: Rows, right: Rows, on: list[str], how: str, options: Options) -> Rows:
    if not on or how not in ("inner", "left"):
        raise InputError('a join needs columns in `on`, and `how` is "inner" or "left"')
    keys, left_picks, right_picks = [], [], []
    for name in on:
        key_type, left_change, right_change = join_key(left, right, name)
        keys.append(pa.field(name, key_type))
        validity, values = left.cells_of(name)
        left_picks += [ColumnPick(validity, Change.none), ColumnPick(values, left_change)]
        validity, values = right.cells_of(name)
        right_picks += [ColumnPick(validity, Change.nulls_apart), ColumnPick(values, right_change)]

    def side(rows: Rows, picks: list[ColumnPick]) -> tuple[Rows, list[pa.Field]]:
        others = [field for field in rows.schema if field.name not in on]
        picks = picks + as_they_are(rows, [field.name for field in others])
        return Rows(_core.pick_columns(rows.source, picks), pa.schema(keys + others)), others

    (left, _), (right, added) = side(left, left_picks), side(right, right_picks)
    added = [
        it.with_name(f"{it.name}_right") if it.name in left.schema.names else it for it in added
    ]
    schema = plain_schema(pa.schema([*left.schema, *added]))
    source = _core.join(
        left.source,
        layout_of(left.schema.types),
        right.source,
        layout_of(right.schema.types),
        len(left_picks),
        how == "left",
        options,
    )
    # A left join has one more column, which says whether the row has a match.
    return first_columns(source, schema) if how == "left" else Rows(source, schema)
