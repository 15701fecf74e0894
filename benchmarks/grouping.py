"""Races yoke's groupby against DuckDB on make_input's table of sales."""

import csv
import math
from pathlib import Path

import harness

KEY_COUNTS = [1000, 1_000_000]

# DuckDB is told the columns' types, which spares it the sniffing that yoke has to do.
COLUMNS = """{'id': 'BIGINT', 'customer': 'VARCHAR', 'product': 'VARCHAR', 'quantity': 'BIGINT',
    'price': 'DOUBLE'}"""
READERS = {
    ".csv": f"read_csv($path, header = true, auto_detect = false, columns = {COLUMNS})",
    ".jsonl": f"read_json($path, format = 'newline_delimited', columns = {COLUMNS})",
    ".parquet": "read_parquet($path)",
}

DUCKDB_PROGRAM = """
import os, sys, duckdb
statement, path = sys.argv[1:]
threads = len(os.sched_getaffinity(0))
connection = duckdb.connect(config={"threads": threads, "preserve_insertion_order": False})
connection.execute("SET enable_progress_bar = false")
connection.execute(statement, {"path": path})
"""


def duckdb_copy(query: str, table: Path, options: str) -> harness.Command:
    """Prints the result of `query`, in which {} stands for the table."""
    python = harness.python_with("duckdb", harness.DUCKDB_VERSION, "duckdb")
    source = query.format(READERS[table.suffix])
    statement = f"COPY ({source}) TO '/dev/stdout' ({options}, USE_TMP_FILE false)"
    return [python, "-I", "-c", DUCKDB_PROGRAM, statement, table]


def duckdb_groupby(table: Path) -> harness.Command:
    query = """SELECT customer AS key, count(price) AS count, sum(price) AS sum, min(price) AS min,
        max(price) AS max FROM {} GROUP BY customer ORDER BY customer"""
    return duckdb_copy(query, table, "FORMAT csv, HEADER true")


def yoke_groupby(programs: Path, table: Path) -> harness.Command:
    return [harness.program(programs, "groupby"), table, "--key", "customer", "--value", "price"]


def same_groups(left: Path, right: Path) -> bool:
    """A sum may differ in its last bits, with the order of its terms."""
    ours, theirs = (list(csv.reader(path.read_text().splitlines())) for path in (left, right))
    if len(ours) != len(theirs) or ours[0] != theirs[0]:
        return False
    return all(
        our[:2] == their[:2]
        and math.isclose(float(our[2]), float(their[2]), rel_tol=1e-11)
        and list(map(float, our[3:])) == list(map(float, their[3:]))
        for our, their in zip(ours[1:], theirs[1:], strict=True)
    )


def race(programs: Path, table: Path, runs: int) -> dict[str, list[float]]:
    """The outputs go beside the table."""
    commands = {
        "yoke": yoke_groupby(programs, table),
        f"DuckDB {harness.DUCKDB_VERSION}": duckdb_groupby(table),
    }
    return harness.race(commands, runs, table.parent, same_groups)
