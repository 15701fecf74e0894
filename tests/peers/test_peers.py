"""The examples beside DuckDB, NetworkX and scikit-learn on public tables: scripts/check-peers."""

import csv
import io
import os
import random
from collections import Counter
from pathlib import Path

import duckdb
import networkx
import numpy as np
import pytest
from launch import run
from sklearn.cluster import KMeans

TABLES = Path(os.environ["YOKE_TABLES"])


@pytest.fixture(params=[(r, d) for d in ("cpu", "cuda") for r in (1, 2, 5)], ids=str)
def output_of(request):
    ranks, devices = request.param

    def output(program, *args):
        result = run(program, *args, ranks=ranks, devices=devices, timeout=300)
        assert (result.exit_code, result.messages) == (0, [])
        assert result.items_on(devices) > 0
        return result.stdout.decode()

    return output


def rows_of(text):
    return list(csv.reader(io.StringIO(text, newline="")))[1:]


def as_text(name):
    return f"read_csv('{TABLES / name}', all_varchar = true)"


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("zipcodes.csv", "state", "latitude"),
        ("zipcodes.csv", "zip_code", "longitude"),
        ("birdstrikes.csv", "Wildlife Species", "Speed IAS in knots"),
        ("birdstrikes.csv", "Origin State", "Cost Total $"),
        ("airports.csv", "name", "latitude"),
    ],
)
def test_groupby_agrees_with_duckdb(output_of, name, key, value):
    found = rows_of(output_of("groupby", TABLES / name, "--key", key, "--value", value))
    expected = duckdb.sql(
        f"""SELECT k, count(v), sum(v), min(v), max(v)
        FROM (SELECT ifnull("{key}", '') AS k, "{value}"::DOUBLE AS v FROM {as_text(name)})
        WHERE v IS NOT NULL GROUP BY k ORDER BY k"""
    ).fetchall()
    assert [(k, int(n), float(low), float(high)) for k, n, _, low, high in found] == [
        (k, n, low, high) for k, n, _, low, high in expected
    ]
    np.testing.assert_allclose(
        [float(row[2]) for row in found], [row[2] for row in expected], rtol=1e-12
    )


@pytest.mark.parametrize(
    ("left", "left_key", "kind", "right", "right_key"),
    [
        ("flights-airport.csv", "origin", "INNER", "airports.csv", "iata"),
        ("airports.csv", "iata", "LEFT", "flights-airport.csv", "origin"),
        ("airports.csv", "city", "LEFT", "zipcodes.csv", "city"),
    ],
)
def test_join_agrees_with_duckdb(output_of, left, left_key, kind, right, right_key):
    options = ["--on", left_key, "--right-on", right_key, *["--left"] * (kind == "LEFT")]
    found = rows_of(output_of("join", TABLES / left, TABLES / right, *options))
    expected = duckdb.sql(
        f"SELECT * FROM {as_text(left)} l {kind} JOIN {as_text(right)} r "
        f"ON l.{left_key} = r.{right_key}"
    ).fetchall()
    assert Counter(map(tuple, found)) == Counter(
        tuple(cell or "" for cell in row) for row in expected
    )


@pytest.mark.parametrize("weight", [None, "count"])
def test_pagerank_agrees_with_networkx(output_of, weight):
    path = TABLES / "flights-airport.csv"
    found = rows_of(output_of("pagerank", path, *(["--weight", weight] if weight else [])))
    graph = networkx.MultiDiGraph()
    graph.add_weighted_edges_from(
        ((a, b, int(n)) for a, b, n in rows_of(path.read_text())), "count"
    )
    expected = networkx.pagerank(graph, weight=weight, tol=1e-14, max_iter=1000)
    assert {node: float(rank) for node, rank in found} == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("name", ["airports.csv", "zipcodes.csv"])
def test_kmeans_agrees_with_scikit_learn(output_of, tmp_path, name):
    # The first rows are the first centres. Two equal ones would leave a cluster empty, and
    # scikit-learn moves the centre of such a cluster.
    header, *rows = (TABLES / name).read_text().splitlines(keepends=True)
    random.Random(5).shuffle(rows)
    path = tmp_path / name
    path.write_text("".join([header, *rows]))
    options = ["--columns=latitude,longitude", "--k=8", "--iterations=10"]
    found = np.loadtxt(io.StringIO(output_of("kmeans", path, *options)), delimiter=",")
    points = np.array(duckdb.sql(f"SELECT latitude, longitude FROM '{path}'").fetchall())
    peer = KMeans(8, init=points[:8], n_init=1, max_iter=10, tol=0, algorithm="lloyd").fit(points)
    np.testing.assert_allclose(found, peer.cluster_centers_, rtol=1e-8)
