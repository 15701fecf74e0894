"""groupby, join and pagerank on made-up tables, against SQLite and NumPy."""

import csv
import io
import random
import sqlite3

import numpy as np
import pytest
from launch import ALONE, run

LAYOUTS = [(ALONE, "cpu"), (2, "cuda"), (3, "emulated"), (5, "cpu")]
RANDOM = random.Random(5)
KEYS = ["", "00501", "501", "a,b", 'say "hi"', "two\nlines", "é", *(f"k{i}" for i in range(300))]
SALES = [
    (RANDOM.choice(KEYS), RANDOM.choice(["", str(RANDOM.randrange(-4000, 4000) / 8)]), f"n,{i}")
    for i in range(3000)
]
SHOPS = [(RANDOM.choice([*KEYS[:200], "lonely"]), f"shop {i}") for i in range(400)]


def save(path, header, rows, encoding="utf-8", **dialect):
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, **dialect).writerows([header, *rows])
    return path


def table_of(result):
    assert result.exit_code == 0, result.stderr
    return list(csv.reader(io.StringIO(result.stdout.decode(), newline="")))


def query(sql):
    base = sqlite3.connect(":memory:")
    base.executescript("CREATE TABLE sales(key, price, note); CREATE TABLE shops(code, name)")
    base.executemany("INSERT INTO sales VALUES (?, ?, ?)", SALES)
    base.executemany("INSERT INTO shops VALUES (?, ?)", SHOPS)
    return base.execute(sql).fetchall()


def check_groups(result):
    header, *rows = table_of(result)
    assert header == ["key", "count", "sum", "min", "max"]
    # Eighths add up exactly in any order.
    assert [(key, *map(float, numbers)) for key, *numbers in rows] == query(
        "SELECT key, count(*), sum(price + 0), min(price + 0), max(price + 0) FROM sales "
        "WHERE price <> '' GROUP BY key ORDER BY key"
    )


@pytest.mark.parametrize(("ranks", "devices"), LAYOUTS)
def test_groupby_agrees_with_sqlite(tmp_path, ranks, devices):
    sales = save(tmp_path / "sales.csv", ["key", "price", "note"], SALES)
    check_groups(run("groupby", sales, "--key=key", "--value=price", ranks=ranks, devices=devices))


def test_groupby_reads_a_european_spreadsheet_as_the_clean_file(tmp_path):
    rows = [[" Key", "PRICE ", "Note"], *((k, p.replace(".", ","), n) for k, p, n in SALES), []]
    sales = save(tmp_path / "sales.csv", ["Sales in May"], [[], *rows], "utf-16", delimiter=";")
    check_groups(run("groupby", sales, "--key=key", "--value=price", ranks=2))


@pytest.mark.parametrize("devices", ["cpu", "cuda"])
def test_a_bad_row_is_named_by_its_line_or_set_aside(tmp_path, devices):
    (tmp_path / "t.csv").write_text('k,v\n"a\na",1\nb,oops\nb,2\nb,3,4\n')
    command = ("groupby", tmp_path / "t.csv", "--key=k", "--value=v")
    refused = run(*command, settings=["faults.max_failed_items=1"], devices=devices)
    assert (refused.exit_code, refused.stdout) == (2, b"")
    assert "t.csv' line" in refused.messages[0]
    result = run(*command, settings=["faults.max_failed_items=2"], devices=devices)
    assert table_of(result)[1:] == [["a\na", "1", "1", "1", "1"], ["b", "1", "2", "2", "2"]]
    listed = [line for line in result.stderr.splitlines() if line.startswith("set aside")]
    assert ["t.csv' line 4" in listed[0], "t.csv' line 6" in listed[1]] == [True, True]


@pytest.mark.parametrize(("ranks", "devices"), LAYOUTS)
@pytest.mark.parametrize("kind", ["INNER", "LEFT"])
def test_join_agrees_with_sqlite(tmp_path, ranks, devices, kind):
    sales = save(tmp_path / "sales.csv", ["key", "price", "note"], SALES)
    shops = save(tmp_path / "shops.tsv", ["code", "name, in full"], SHOPS, delimiter="\t")
    options = ["--on=key", "--right-on=code", *["--left"] * (kind == "LEFT")]
    header, *rows = table_of(run("join", sales, shops, *options, ranks=ranks, devices=devices))
    assert header == ["key", "price", "note", "code", "name, in full"]
    assert sorted(map(tuple, rows)) == sorted(
        query(
            "SELECT sales.*, ifnull(code, ''), ifnull(name, '') "
            f"FROM sales {kind} JOIN shops ON key = code AND key <> ''"
        )
    )


@pytest.mark.parametrize(("ranks", "devices"), LAYOUTS)
def test_pagerank_solves_the_linear_system(tmp_path, ranks, devices):
    # Nothing leads to the first ten nodes, and nothing leaves the last ten.
    names = KEYS[1:61]
    pick = random.Random(ranks).randrange
    edges = [(i % 50, 10 + pick(50), pick(4)) for i in range(300)] + [
        (0, i, 1) for i in range(50, 60)
    ]
    rows = [(names[source], names[target], weight) for source, target, weight in edges]
    path = save(tmp_path / "edges.csv", ["from", "to", "w"], rows)
    weighted = ranks != ALONE

    links = np.zeros((60, 60))
    for source, target, weight in edges:
        links[target, source] += weight if weighted else 1
    links[:, links.sum(axis=0) == 0] = 1
    expected = np.linalg.solve(np.eye(60) - 0.8 * links / links.sum(axis=0), np.full(60, 0.2 / 60))

    options = ["--damping=0.8", *["--weight=w"] * weighted]
    header, *found = table_of(run("pagerank", path, *options, ranks=ranks, devices=devices))
    assert header == ["node", "rank"]
    ranked = {name: float(rank) for name, rank in found}
    assert ranked == pytest.approx(dict(zip(names, expected, strict=True)), abs=1e-9)
    assert list(ranked.values()) == sorted(ranked.values(), reverse=True)


def test_a_table_with_no_rows_gives_a_header(tmp_path):
    path = save(tmp_path / "t.csv", ["a", "b"], [])
    assert run("groupby", path, "--key=a", "--value=b").stdout == b"key,count,sum,min,max\n"
    assert run("join", path, path, "--on=a").stdout == b"a,b,a,b\n"
    assert run("pagerank", path).stdout == b"node,rank\n"
