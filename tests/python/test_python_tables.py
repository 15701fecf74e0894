"""Aggregates, sorts and joins by column name, against pyarrow's and Python's own."""

import collections
import datetime
import math
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from python_runs import drive

import yoke

SETTINGS = [(), ("devices.cpu_threads=3", "shuffle.memory=256KiB")]


def read(data):
    return data.collect().read_all()


@pytest.fixture(scope="module")
def sales():
    rng = np.random.default_rng(21)
    count = 20_000

    def with_nulls(values, kind=None):
        return pa.array(values, kind, mask=rng.random(count) < 0.1)

    return pa.table(
        {
            "id": np.arange(count),
            "city": with_nulls(rng.choice(["", "a", "a\0", "ab", "é", "a long name " * 3], count)),
            "shop": with_nulls(rng.integers(-300, 300, count), pa.int16()),
            "price": with_nulls(rng.normal(size=count).round(2)),
            "paid": with_nulls(rng.random(count) < 0.5),
            "day": with_nulls(rng.integers(-99, 99, count).astype("datetime64[D]")),
            "tags": [None if i % 7 == 0 else [None, f"t{i}"][: i % 3] for i in range(count)],
            "point": with_nulls(
                [{"x": [float(i), 1.0]} for i in range(count)],
                pa.struct([("x", pa.list_(pa.float32(), 2))]),
            ),
        }
    )


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("by", [[], ["city"], ["shop", "city", "paid"]])
def test_aggregate(sales, by, settings):
    wanted = [("shop", "sum"), ("price", "mean"), ("day", "min"), ("price", "max")]
    wanted += [("tags", "count"), ("paid", "sum"), ("shop", "min")]
    results = {f"{column}_{function}": (column, function) for column, function in wanted}
    found, _ = drive(
        lambda c: read(c.aggregate(yoke.table(sales), by, count_all="count", **results)), *settings
    )
    expected = sales.group_by(by).aggregate([([], "count_all"), *wanted])
    if by:
        order = [(key, "ascending") for key in by]
        found, expected = found.sort_by(order), expected.sort_by(order)
    assert found.drop_columns("price_mean") == expected.drop_columns("price_mean")
    np.testing.assert_allclose(found["price_mean"], expected["price_mean"], atol=1e-12)


def test_aggregates_at_the_edges():
    def driver(cluster):
        def one(values, function):
            return read(cluster.aggregate(yoke.table({"v": values}), r=("v", function)))["r"][0]

        assert one([2**63 - 1, 5, -6], "sum").as_py() == 2**63 - 2
        with pytest.raises(yoke.Error, match="sum is too large"):
            one([2**63 - 1, 1], "sum")
        assert one([Decimal("0.10"), Decimal("-3.25")], "sum").as_py() == Decimal("-3.15")
        assert one([Decimal("0.10"), Decimal("0.40")], "mean").as_py() == 0.25
        assert one([math.nan, 2.0, 1.0], "min").as_py() == 1
        assert one(pa.array([], pa.int8()), "max").as_py() is None
        assert one(pa.array([], pa.int8()), "count").as_py() == 0
        floats = yoke.table({"k": [0.0, -0.0, math.nan, -math.nan]})
        assert read(cluster.aggregate(floats, "k", n="count"))["n"].to_pylist() == [2, 2]

    drive(driver)


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize(
    "order", [{"city": False}, {"city": True, "price": False}, {"paid": True, "day": True}]
)
def test_sort(sales, order, settings):
    found, _ = drive(
        lambda c: read(c.sort(yoke.table(sales), list(order), list(order.values()))), *settings
    )
    keys = [(name, "descending" if it else "ascending") for name, it in order.items()]
    assert found.to_pylist() == sales.sort_by(keys).to_pylist()


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("how", ["inner", "left"])
def test_join(sales, how, settings):
    left = sales[:4000].select(["id", "shop", "city"])
    right = sales[4000:7000].set_column(2, "shop", sales[4000:7000]["shop"].cast(pa.int64()))
    found, _ = drive(
        lambda c: read(c.join(yoke.table(left), yoke.table(right), ["city", "shop"], how)),
        *settings,
    )
    index = collections.defaultdict(list)
    for row in right.rename_columns({"id": "id_right"}).to_pylist():
        if row["city"] is not None and row["shop"] is not None:
            index[row["city"], row["shop"]].append(row)
    unmatched = [dict.fromkeys(found.schema.names)] if how == "left" else []
    assert found.schema.names[:4] == ["city", "shop", "id", "id_right"]
    assert found.sort_by([("id", "ascending"), ("id_right", "ascending")]).to_pylist() == [
        {**match, **row}
        for row in left.to_pylist()
        for match in index.get((row["city"], row["shop"]), unmatched)
    ]


def test_every_type_comes_back_from_a_cache_and_a_map():
    columns = {
        "null": pa.nulls(3),
        "half": pa.array(np.array([1.5, 0, -2], "f2")),
        "time": pa.array([datetime.datetime(2024, 2, 29), None, 0], pa.timestamp("ns", "UTC")),
        "decimal": [Decimal("1.5"), None, Decimal("-2.25")],
        "fixed": pa.array([b"abc", None, b"\0\0\0"], pa.binary(3)),
        "large": pa.array([["x", None], None, []], pa.large_list(pa.large_string())),
        "view": pa.array(["a" * 20, None, ""], pa.string_view()),
        "map": pa.array(
            [[("k", [True, None])], None, []], pa.map_(pa.string(), pa.list_(pa.bool_()))
        ),
        "deep": [[[1, None], None, []], None, [[], [2]]],
        "empty": [[], [None], None],
        "image": [{"bytes": b"\xff", "path": None}, None, {"bytes": None, "path": "p"}],
    }
    table = pa.concat_tables([pa.table(columns)] * 3)[1:]
    found, _ = drive(lambda c: read(c.map(lambda batch: batch, c.cache(yoke.table(table)))))
    found.validate(full=True)
    assert found.to_pylist() == table.to_pylist()


def test_mistakes_are_named(sales):
    def driver(cluster):
        data = yoke.table(sales)
        texts = yoke.table({"id": ["1"]})
        for call, cause in [
            (lambda: cluster.sort(data, "prise"), "no column 'prise'; did you mean 'price'"),
            (lambda: cluster.sort(data, "tags"), "cannot sort by the column 'tags'"),
            (lambda: cluster.aggregate(data, n=("city", "sum")), "sum of the column 'city'"),
            (lambda: cluster.aggregate(data, n=("price", "median")), "one of count, sum"),
            (lambda: cluster.aggregate(data, "id", id="count"), "more than one column named 'id'"),
            (lambda: cluster.join(data, texts, "id"), "int64 on the left, but string"),
        ]:
            with pytest.raises(yoke.InputError, match=cause):
                call()
        with pytest.raises(TypeError, match=r"yoke.table\(\) makes one"):
            cluster.map(print, sales)

    drive(driver)
