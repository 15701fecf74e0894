"""Arrow's types as datasets have them, and as yoke's cells hold them."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyarrow import types

from yoke import _core
from yoke._core import NodeKind, TypeNode

# In the order of C++'s NumberType.
NUMBER_TYPES = [
    *(pa.int8(), pa.int16(), pa.int32(), pa.int64()),
    *(pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64()),
    *(pa.float32(), pa.float64(), pa.float16(), pa.bool_()),
]


def plain_type(given: pa.DataType) -> pa.DataType:
    """One spelling for the same values, whichever library made them."""
    if types.is_dictionary(given):
        return plain_type(given.value_type)
    if types.is_large_string(given) or types.is_string_view(given):
        return pa.string()
    if types.is_large_binary(given) or types.is_binary_view(given):
        return pa.binary()
    if types.is_map(given):
        return pa.map_(plain_type(given.key_type), plain_type(given.item_type))
    if types.is_fixed_size_list(given):
        return pa.list_(plain_type(given.value_type), given.list_size)
    if types.is_list(given) or types.is_large_list(given):
        return pa.list_(plain_type(given.value_type))
    if types.is_struct(given):
        return pa.struct([(field.name, plain_type(field.type)) for field in given])
    if types.is_nested(given) or types.is_run_end_encoded(given):
        raise _core.InputError(f"yoke has no columns of type {given}")
    return given


def plain_schema(schema: pa.Schema) -> pa.Schema:
    for name in schema.names:
        if len(schema.get_all_field_indices(name)) > 1:
            raise _core.InputError(f"there is more than one column named '{name}'")
    return pa.schema([(field.name, plain_type(field.type)) for field in schema])


def common_schema(schemas: Iterable[pa.Schema]) -> pa.Schema:
    """Has every column of each. Raises pa.ArrowException where their types cannot agree."""
    return plain_schema(pa.unify_schemas(list(schemas), promote_options="permissive"))


def conform(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """With the columns in the order and the types of `schema`. No value is rounded or cut."""
    if batch.schema.equals(schema):
        return batch
    columns = [_cast(batch.column(field.name), field) for field in schema]
    return pa.RecordBatch.from_arrays(columns, schema=schema)


def _cast(column: pa.Array, field: pa.Field) -> pa.Array:
    # pyarrow cannot decode a dictionary of string views, which is what Polars has.
    if types.is_dictionary(column.type):
        return _cast(column.dictionary, field).take(column.indices)
    try:
        return column.cast(field.type)
    except pa.ArrowException as error:
        raise _core.InputError(
            f"the column '{field.name}' is {column.type} in some rows, "
            f"and cannot become {field.type} as in others: {error}"
        ) from None


def without_index(schema: pa.Schema) -> pa.Schema:
    """pandas adds a column for an index with no name, but only where that is no plain range."""
    return pa.schema([field for field in schema if not field.name.startswith("__index_level_")])


def cell_type(plain: pa.DataType) -> pa.DataType:
    if isinstance(plain, pa.BaseExtensionType):
        return cell_type(plain_type(plain.storage_type))
    if types.is_map(plain):
        return pa.map_(cell_type(plain.key_type), cell_type(plain.item_type))
    if types.is_list(plain) or types.is_fixed_size_list(plain):
        return pa.list_(cell_type(plain.value_type))
    if types.is_struct(plain):
        return pa.struct([(field.name, cell_type(field.type)) for field in plain])
    return plain


def nodes_of(cells: pa.DataType) -> Iterator[TypeNode]:
    if types.is_null(cells):
        yield TypeNode(NodeKind.nulls, 0, 0)
    elif types.is_boolean(cells):
        yield TypeNode(NodeKind.boolean, 0, 0)
    elif types.is_string(cells) or types.is_binary(cells):
        yield TypeNode(NodeKind.binary, 0, 0)
    elif types.is_nested(cells):
        kind = NodeKind.structure if types.is_struct(cells) else NodeKind.list
        yield TypeNode(kind, 0, cells.num_fields)
        for child in range(cells.num_fields):
            yield from nodes_of(cells.field(child).type)
    else:
        yield TypeNode(NodeKind.fixed, cells.byte_width, 0)


def layout_of(plain_types: Iterable[pa.DataType]) -> _core.CellLayout:
    return _core.CellLayout([node for it in plain_types for node in nodes_of(cell_type(it))])


class _Exported:
    def __init__(self, schema: pa.Schema, capsule: object) -> None:
        self._capsules = (schema.__arrow_c_schema__(), capsule)

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self._capsules


class Codec:
    """Turns the batches of one plain schema into cells, and back."""

    def __init__(self, schema: pa.Schema) -> None:
        self.schema = schema
        self.cell_schema = pa.schema([(field.name, cell_type(field.type)) for field in schema])
        self.layout = layout_of(schema.types)

    def for_cells(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        return conform(conform(batch, self.schema), self.cell_schema)

    def from_cells(self, cells: _core.CellBatch) -> pa.RecordBatch:
        exported = _Exported(self.cell_schema, cells.export(self.layout))
        return conform(pa.record_batch(exported), self.schema)


def schema_bytes(schema: pa.Schema) -> bytes:
    return bytes(schema.serialize())


def schema_from(serialised: bytes) -> pa.Schema:
    return pa.ipc.read_schema(pa.py_buffer(serialised))
