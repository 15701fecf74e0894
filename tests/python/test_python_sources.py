"""The sources of the Python package."""

import datetime
import gzip
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from python_runs import drive

import yoke


def rows_of(make):
    """They must be the same in the driver and in a map."""

    def driver(cluster):
        data = make()
        return [it.collect().read_all() for it in (data, cluster.map(lambda batch: batch, data))]

    (direct, mapped), _ = drive(driver)
    assert direct.schema == mapped.schema
    assert direct.to_pylist() == mapped.to_pylist()
    return direct


def error_of(make):
    def driver(cluster):
        with pytest.raises(yoke.InputError) as raised:
            cluster.map(lambda batch: batch, make()).collect().read_all()
        return str(raised.value)

    return drive(driver)[0]


def test_lines(tmp_path):
    lines = [f"línea {i}" * (i % 4) for i in range(30_000)]
    (tmp_path / "a.txt").write_text("\ufeff" + "\r\n".join(lines[:10]) + "\r\n", newline="")
    for name, part in (("b.gz", lines[10:9000]), ("c.gz", lines[9000:])):
        (tmp_path / name).write_bytes(gzip.compress("\n".join(part).encode()))
    assert rows_of(lambda: yoke.lines(tmp_path))["text"].to_pylist() == lines


def test_a_line_that_is_no_text_is_a_bad_row(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"one\ncaf\xe9\nthree\n")
    assert "a.txt' line 2: the text is not UTF-8" in error_of(lambda: yoke.lines(tmp_path))


def test_files(tmp_path):
    files = {str(tmp_path / f"{i}.bin"): bytes(range(i * 50)) for i in range(5)}
    for path, content in files.items():
        (tmp_path / path).write_bytes(content)
    assert rows_of(lambda: yoke.files(tmp_path)).to_pydict() == {
        "path": list(files),
        "bytes": list(files.values()),
    }


@pytest.mark.parametrize(
    ("shape", "dtype"), [((70,), "i2"), ((70, 3), "f2"), ((70, 2, 3), "u1"), ((70, 2), "?")]
)
def test_npy(tmp_path, shape, dtype):
    array = np.random.default_rng(1).integers(0, 3, shape).astype(dtype)
    np.save(tmp_path / "a.npy", array)
    found = rows_of(lambda: yoke.npy(tmp_path / "a.npy"))["row"].to_pylist()
    assert np.array_equal(np.reshape(found, shape), array)


def test_csv_shows_its_types(tmp_path):
    (tmp_path / "t.csv").write_text(
        "n;price;zip;serial;name\n"
        '1;2,5;01234;12345678901234567890;"a;b"\n'
        ";-3;99999;7;\n"
        "-7;NA;10000;8;c\n"
    )
    table = rows_of(lambda: yoke.csv(tmp_path / "t.csv", decimal=",", missing=["NA"]))
    assert table.to_pydict() == {
        "n": [1, None, -7],
        "price": [2.5, -3, None],
        "zip": ["01234", "99999", "10000"],
        "serial": ["12345678901234567890", "7", "8"],
        "name": ["a;b", None, "c"],
    }
    chosen = rows_of(lambda: yoke.csv(tmp_path / "t.csv", ["zip", "n"], {"zip": int, "n": str}))
    assert chosen.to_pydict() == {"zip": [1234, 99999, 10000], "n": ["1", None, "-7"]}
    assert "'price' has numbers and 'NA'; give missing=['NA']" in error_of(
        lambda: yoke.csv(tmp_path / "t.csv", decimal=",")
    )


def test_a_late_cell_of_another_type_is_named(tmp_path):
    (tmp_path / "t.csv").write_text("n,m\n" + "1,2\n" * 20_000 + "1,x\n")
    assert "t.csv' line 20002" in error_of(lambda: yoke.csv(tmp_path / "t.csv"))


@pytest.mark.parametrize("odd", [{}, {"any": 1}])
def test_jsonl_keeps_its_shape(tmp_path, odd):
    rows = [
        {"id": 2**62, "ok": True, "v": [1, 2.5], "user": {"tags": ["é", None]}, "any": ""},
        {"id": None, "ok": False, "v": [], "user": None, "any": "2024-02-29"},
        {"id": 1, "ok": None, "v": None, "user": {"tags": []}, "any": None, **odd},
    ]
    (tmp_path / "t.jsonl").write_text("".join(json.dumps(row) + "\r\n\n" for row in rows))
    rows[2]["any"] = "1" if odd else None
    assert rows_of(lambda: yoke.jsonl(tmp_path / "t.jsonl")).to_pylist() == rows
    chosen = rows_of(lambda: yoke.jsonl(tmp_path / "t.jsonl", ["ok", "late"], {"late": int}))
    assert chosen.to_pydict() == {"ok": [True, False, None], "late": [None] * 3}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"n": 1.5}', "the field 'n' is no int64"),
        ('{"n": 1, "m": 2}', "it has the field 'm', which the first 10000 lines lack"),
        ('{"n": 1}{"n": 2}', "it is no JSON: Extra data"),
        ('{"n": ', "it is no JSON"),
        ("null", "it is no JSON object"),
    ],
)
def test_a_late_line_that_does_not_fit_is_named(tmp_path, line, cause):
    (tmp_path / "t.jsonl").write_text('{"n": 1}\n' * 11_000 + line + '\n{"n": 1}\n')
    assert f"t.jsonl' line 11001: {cause}" in error_of(lambda: yoke.jsonl(tmp_path))


def test_polars_categories_and_pandas_indexes():
    polars = pytest.importorskip("polars")

    frame = polars.DataFrame({"s": ["a", None, "a"]}, {"s": polars.Categorical})
    frame = frame.with_columns(polars.lit(7).alias("__index_level_0__"))
    assert rows_of(lambda: yoke.table(frame)) == pa.table({"s": ["a", None, "a"]})


def test_parquet_keeps_types_and_nulls(tmp_path):
    count = 100_000
    table = pa.table(
        {
            "text": [None if i % 5 == 0 else f"row {i}" * 9 for i in range(count)],
            "when": pa.array(np.arange(count), pa.timestamp("ms", "UTC")),
            "image": [{"bytes": bytes([i % 256]), "tags": ["a"] * (i % 3)} for i in range(count)],
        }
    )
    pq.write_table(table, tmp_path / "t.parquet")
    assert rows_of(lambda: yoke.parquet(tmp_path / "t.parquet")).equals(table)


def test_parquet_files_may_differ(tmp_path):
    day = datetime.date(2024, 2, 29)
    parts = {
        "year=2023": pa.table({"a": pa.array([1], pa.int8()), "b": [None]}),
        "year=2024": pa.table({"c": [day], "b": pa.array(["x"]).dictionary_encode(), "a": [300]}),
        "year=2025": pa.table({"other": pa.nulls(0)}),
    }
    for folder, part in parts.items():
        (tmp_path / folder).mkdir()
        pq.write_table(part, tmp_path / folder / "0.parquet")
    assert rows_of(lambda: yoke.parquet(tmp_path)).to_pylist() == [
        {"a": 1, "b": None, "year": 2023, "c": None},
        {"a": 300, "b": "x", "year": 2024, "c": day},
    ]
    assert rows_of(lambda: yoke.parquet(tmp_path, ["year"]))["year"].to_pylist() == [2023, 2024]
    assert "year=2023/0.parquet', there is no column 'c'" in error_of(
        lambda: yoke.parquet(tmp_path, ["c"])
    )


def test_damaged_parquet_is_named(tmp_path):
    path = tmp_path / "t.parquet"
    pq.write_table(pa.table({"a": np.arange(9999)}), path, write_page_checksum=True)
    whole = path.read_bytes()
    for damaged in (whole[:-9], whole[:500] + bytes(99) + whole[599:], whole[:-99] + whole[-8:]):
        path.write_bytes(damaged)
        error = error_of(lambda: yoke.parquet(path))
        assert f"cannot read '{path}'" in error
        assert "Traceback" not in error
