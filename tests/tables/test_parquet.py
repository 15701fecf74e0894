"""Parquet and JSON Lines, against what pyarrow, DuckDB and Polars write and read."""

import datetime
import decimal
import json
import uuid

import numpy as np
import pyarrow as pa
import pyarrow.dataset
import pyarrow.json
import pyarrow.parquet as pq
import pytest
from launch import run


def table_of(rows, seed=1):
    rng = np.random.default_rng(seed)
    names = ["", "Málaga", 'say "hi"\\', "two\nlines\x01", *(f"name{i}" for i in range(50))]
    sizes = rng.integers(0, 4, rows)
    elements = rng.integers(-999, 999, sizes.sum()).astype(np.float32) / 8
    return pa.table(
        {
            "id": np.arange(rows) - 2**62,
            "name": pa.array(names).take(rng.integers(0, len(names), rows)),
            "price": pa.array(rng.normal(size=rows), mask=rng.random(rows) < 0.1),
            "vector": pa.ListArray.from_arrays(np.r_[0, sizes.cumsum()].astype(np.int32), elements),
            "small": rng.integers(0, 2**16, rows).astype(np.uint16),
        }
    )


ROWS = table_of(3000)


def convert(path, output="-", form="jsonl", kind="row", column="-", **options):
    return run("convert_table", path, output, form, kind, column, **options)


def rows_of(path, kind="row", column="-", **options):
    result = convert(path, kind=kind, column=column, **options)
    assert result.exit_code == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def column_of(path, kind, column):
    return [row[column] for row in rows_of(path, kind, column)]


def refusal(path, kind="row", column="-"):
    result = convert(path, kind=kind, column=column)
    assert result.exit_code == 2, result.stderr
    return result.stderr


def saved(tmp_path, values, kind=None, **options):
    pq.write_table(pa.table({"x": pa.array(values, kind)}), tmp_path / "x.parquet", **options)
    return tmp_path / "x.parquet"


def duck():
    connection = pytest.importorskip("duckdb").connect()
    connection.register("source", ROWS)
    return connection


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "brotli", "zstd", "lz4"])
@pytest.mark.parametrize("pages", [{}, {"data_page_version": "2.0", "use_dictionary": False}])
def test_reads_what_pyarrow_writes(tmp_path, codec, pages):
    pq.write_table(ROWS, tmp_path / "t", compression=codec, row_group_size=700, **pages)
    assert rows_of(tmp_path / "t") == ROWS.to_pylist()


@pytest.mark.parametrize(
    "options",
    [f"parquet, COMPRESSION {it}" for it in ("snappy", "uncompressed", "gzip", "zstd", "lz4")]
    + ["parquet, PARQUET_VERSION v2", "json", "json, COMPRESSION gzip", "json, COMPRESSION zstd"],
)
def test_reads_what_duckdb_writes(tmp_path, options):
    duck().execute(f"COPY source TO '{tmp_path / 't'}' (FORMAT {options})")
    assert rows_of(tmp_path / "t") == ROWS.to_pylist()


@pytest.mark.parametrize(
    "codec", ["zstd", "uncompressed", "snappy", "gzip", "lz4", "brotli", "json"]
)
def test_reads_what_polars_writes(tmp_path, codec):
    polars = pytest.importorskip("polars")
    frame = polars.from_arrow(ROWS).with_columns(polars.col("name").cast(polars.Categorical))
    if codec == "json":
        frame.write_ndjson(tmp_path / "t")
    else:
        frame.write_parquet(tmp_path / "t", compression=codec)
    assert rows_of(tmp_path / "t") == ROWS.to_pylist()


MOMENT = datetime.datetime(2024, 2, 29, 1, 2, 3, 456000)
PRICES = [decimal.Decimal(it) for it in ("0.07", "-12.34", "1234567890123456789012.57")]
UUID = uuid.UUID("f81d4fae-7dec-11d0-a765-00a0c91e6bf6")


@pytest.mark.parametrize(
    ("values", "stored", "kind", "expected"),
    [
        ([1, None, -3], pa.int16(), "int64?", [1, None, -3]),
        ([2**64 - 1], pa.uint64(), "uint64", [2**64 - 1]),
        ([2**53 + 1, None], pa.int64(), "text", [str(2**53 + 1), ""]),
        ([3.0], pa.float32(), "int8", [3]),
        (np.array([1.5, -0.25], np.float16), pa.float16(), "double?", [1.5, -0.25]),
        ([True, False, None], pa.bool_(), "int64?", [1, 0, None]),
        ([None, None], pa.null(), "double?", [None, None]),
        ([None], pa.null(), "text", [""]),
        ([MOMENT.date()], pa.date32(), "int64?", [19782]),
        ([MOMENT.date(), None], pa.date32(), "text", ["2024-02-29", ""]),
        ([MOMENT], pa.timestamp("ms"), "int64?", [1709168523456]),
        ([MOMENT], pa.timestamp("us", "Asia/Tokyo"), "text", ["2024-02-29 01:02:03.456000"]),
        ([*PRICES, None], pa.decimal128(30, 2), "double?", [*map(float, PRICES), None]),
        (PRICES, pa.decimal256(50, 2), "double?", list(map(float, PRICES))),
        (PRICES, pa.decimal128(30, 2), "text", list(map(str, PRICES))),
        ([decimal.Decimal(2**53 + 1)], pa.decimal128(38, 0), "int64?", [2**53 + 1]),
        (["a", None, "b"], pa.large_string(), "text", ["a", "", "b"]),
        (["a", None, "a"], pa.dictionary(pa.int8(), pa.string()), "text", ["a", "", "a"]),
        (["a" * 40, None], pa.string_view(), "text", ["a" * 40, ""]),
        ([UUID.bytes], pa.uuid(), "text", [str(UUID)]),
        ([[1, 2], []], pa.large_list(pa.int32()), "doubles", [[1, 2], []]),
        ([[1, 2], [3, 4]], pa.list_(pa.float32(), 2), "doubles", [[1, 2], [3, 4]]),
    ],
    ids=str,
)
def test_each_type_reads_as_its_value(tmp_path, values, stored, kind, expected):
    assert column_of(saved(tmp_path, values, stored), kind, "x") == expected


def test_sparks_old_timestamps_are_microseconds(tmp_path):
    last = datetime.datetime(9999, 12, 31)
    path = saved(
        tmp_path,
        [last],
        pa.timestamp("us"),
        use_deprecated_int96_timestamps=True,
        store_schema=False,
    )
    assert column_of(path, "int64?", "x") == [253402214400 * 10**6]


def test_a_structs_field_is_a_column(tmp_path):
    path = saved(tmp_path, [{"a": "u", "b": {"c": 1}}, None, {"a": "v", "b": None}])
    assert column_of(path, "int64?", "x.b.c") == [1, None, None]
    assert column_of(path, "text", "#1") == ["u", "", "v"]


def test_folders_give_columns_and_files_may_differ_in_order(tmp_path):
    table = pa.table(
        {"city": ["a/b %", None, "z"], "year": [2024, 2025, 2025], "n": [1, 2, 3], "m": [0] * 3}
    )
    pq.write_to_dataset(table, tmp_path / "t", partition_cols=["year", "city"])
    pq.write_table(table.select(["m", "n"]).slice(2), next((tmp_path / "t").glob("*/city=z/*")))
    assert column_of(tmp_path / "t", "text", "city") == ["a/b %", "", "z"]
    assert column_of(tmp_path / "t", "int64?", "year") == [2024, 2025, 2025]
    assert column_of(tmp_path / "t", "int64?", "#1") == [1, 2, 3]


def test_the_innermost_folder_counts_and_null_is_a_word(tmp_path):
    (tmp_path / "k=outer/k=NULL").mkdir(parents=True)
    assert column_of(saved(tmp_path / "k=outer/k=NULL", [1]), "text", "k") == ["NULL"]


def test_a_file_with_no_rows_may_have_any_columns(tmp_path):
    for name in ("a", "z"):
        pq.write_table(pa.table({"y": pa.array([], pa.string())}), tmp_path / name)
    saved(tmp_path, [7])
    assert column_of(tmp_path, "int8", "x") == [7]
    assert "there is no column 'x'" in refusal(tmp_path / "a", "int8", "x")


def test_a_delta_table_is_read_only_by_its_files_names(tmp_path):
    for folder in ("_delta_log", "p=1"):
        (tmp_path / folder).mkdir()
    live = saved(tmp_path / "p=1", [7])
    for path in (tmp_path, tmp_path / "p=1", tmp_path / "*/*.parquet"):
        assert "Delta Lake" in refusal(path, "int8", "x")
    assert column_of(live, "int8", "x") == [7]


def test_duckdbs_infinities_are_spelt_and_its_intervals_refused(tmp_path):
    query = "SELECT 'infinity'::timestamp AS t, '-infinity'::date AS d, INTERVAL 1 DAY AS i"
    pytest.importorskip("duckdb").sql(query).write_parquet(str(tmp_path / "t"))
    assert column_of(tmp_path / "t", "text", "t") == ["infinity"]
    assert column_of(tmp_path / "t", "text", "d") == ["-infinity"]
    assert "'i' (interval)" in refusal(tmp_path / "t", "text", "i")


def test_no_number_is_rounded_to_an_integer_or_to_infinity(tmp_path):
    assert "no 64-bit integer" in refusal(saved(tmp_path, [decimal.Decimal("1.5")]), "int64?", "x")
    (tmp_path / "j").write_text('{"x":9007199254740993.0}')
    assert "exact integer" in refusal(tmp_path / "j", "int64?", "x")
    (tmp_path / "j").write_text('{"id":1,"name":"","price":1,"vector":[1e300],"small":1}')
    assert "that a float can hold" in refusal(tmp_path / "j")


@pytest.mark.parametrize(("name", "cause"), [("a.gz", "does not compress"), (".", "with '/'")])
def test_a_misleading_output_name_is_refused(tmp_path, name, cause):
    result = convert(saved(tmp_path, [1]), tmp_path / name, "jsonl", "int8", "x")
    assert result.exit_code == 2 and cause in result.stderr


def test_a_missing_column_or_a_wrong_type_lists_the_columns(tmp_path):
    pq.write_table(ROWS, tmp_path / "t")
    listed = "'id' (int64), 'name' (string), 'price' (double), 'vector' (list<element: float>)"
    assert f"there is no column 'cost'; the columns are {listed}" in refusal(
        tmp_path / "t", "text", "cost"
    )
    assert f"'name' cannot be read as a number; the columns are {listed}" in refusal(
        tmp_path / "t", "int8", "name"
    )


def test_a_cell_that_does_not_fit_is_one_failed_item(tmp_path):
    path = saved(tmp_path, [1, 300, None, 4])
    assert "row 2: column 'x' has 300, and a whole number from -128 to 127" in refusal(
        path, "int8", "x"
    )
    for output in ("out.parquet", "out/"):
        allowed = ["faults.max_failed_items=2"]
        result = convert(path, f"{tmp_path}/{output}", "parquet", "int8", "x", settings=allowed)
        assert result.exit_code == 0, result.stderr
        assert pq.read_table(tmp_path / output)["x"].to_pylist() == [1, 4]


def test_files_whose_times_differ_in_unit_are_refused(tmp_path):
    for unit in ("ms", "us"):
        pq.write_table(pa.table({"x": pa.array([MOMENT], pa.timestamp(unit))}), tmp_path / unit)
    assert "is timestamp[ms] in" in refusal(tmp_path, "int64?", "x")


def test_damage_is_refused_by_name(tmp_path):
    whole = saved(
        tmp_path, range(10_000), write_page_checksum=True, compression="none"
    ).read_bytes()
    for damaged, cause in [
        (whole[:-100], "truncated"),
        (whole[:500] + b"?" + whole[501:], "checksum"),
        (whole[:-8] + b"\xff\xff\xff\x7fPAR1", "footer"),
    ]:
        (tmp_path / "x.parquet").write_bytes(damaged)
        assert cause in refusal(tmp_path / "x.parquet", "int64?", "x").partition("x.parquet'")[2]


def test_a_delta_table_is_refused(tmp_path):
    saved(tmp_path, [1])
    (tmp_path / "_delta_log").mkdir()
    assert "Delta Lake" in refusal(tmp_path, "int8", "x")


def read_back(reader, path, form):
    pattern = f"{path}/*.{form}" if path.is_dir() else str(path)
    if reader == "duckdb":
        return pa.table(duck().sql(f"FROM '{pattern}'"))
    if reader == "polars":
        polars = pytest.importorskip("polars")
        return (polars.read_parquet if form == "parquet" else polars.read_ndjson)(path).to_arrow()
    return pyarrow.dataset.dataset(path, format=form.removesuffix("l")).to_table()


@pytest.mark.parametrize("form", ["parquet", "jsonl"])
@pytest.mark.parametrize("reader", ["pyarrow", "duckdb", "polars"])
def test_others_read_what_yoke_writes(tmp_path, form, reader):
    pq.write_table(ROWS, tmp_path / "t")
    for output in (f"out.{form}", "out/"):
        assert convert(tmp_path / "t", f"{tmp_path}/{output}", form).exit_code == 0
        assert read_back(reader, tmp_path / output, form).to_pylist() == ROWS.to_pylist()


@pytest.mark.parametrize("group_rows", [10**7, 70_000])
def test_ranks_share_row_groups_and_write_parts_in_order(tmp_path, group_rows):
    table = table_of(1_500_000)
    pq.write_table(table, tmp_path / "t", row_group_size=group_rows)
    result = convert(
        tmp_path / "t", f"{tmp_path}/out/", "parquet", ranks=3, settings=["balance.policy=equal"]
    )
    assert result.exit_code == 0, result.stderr
    assert len(list((tmp_path / "out").glob("part-*.parquet"))) > 3
    assert sum(device["items"] > 0 for device in result.report["jobs"][0]["devices"]) == 3
    assert pq.read_table(tmp_path / "out").cast(table.schema).equals(table)


def test_text_that_is_not_utf8_is_not_written(tmp_path):
    result = convert(
        saved(tmp_path, [b"ok", b"M\xe1laga"]), tmp_path / "out", "parquet", "text", "x"
    )
    assert "row 2 of" in result.stderr and "is not UTF-8" in result.stderr
    assert result.exit_code == 2 and not (tmp_path / "out").exists()


def test_without_its_library_parquet_says_so(tmp_path):
    result = convert(saved(tmp_path, [1]), env={"YOKE_PARQUET_LIBRARY": str(tmp_path / "none.so")})
    assert result.exit_code == 1 and "libyoke_parquet.so" in result.stderr
