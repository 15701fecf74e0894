"""The rivals' side of benchmarks/python. The first argument names one, which prints JSON."""

import itertools
import json
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import many_scripts
import numpy as np


class Paced:
    """Each process that makes one gets the next of the speeds, and sleeps to keep to that."""

    def __init__(self, speeds: list[float], folder: str) -> None:
        for number in itertools.count():
            try:
                os.mkdir(Path(folder, str(number)))
            except FileExistsError:
                continue
            self.speed = speeds[number]
            return

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        time.sleep(len(batch["id"]) / self.speed)
        return {"id": batch["id"] * 2}


def ray_data(items: str, *speeds: str) -> Any:
    """The seconds that a job takes, with its actors' start, by the number of blocks."""
    import ray

    ray.init(num_cpus=len(speeds) + 2, include_dashboard=False, _node_ip_address="127.0.0.1")
    seconds = {}
    for blocks in (None, 100, 400):
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            doubled = ray.data.range(int(items), override_num_blocks=blocks).map_batches(
                Paced,
                fn_constructor_args=(list(map(float, speeds)), folder),
                compute=ray.data.ActorPoolStrategy(size=len(speeds)),
            )
            total = sum(int(it["id"].sum()) for it in doubled.iter_batches(batch_size=None))
            seconds[blocks or "default"] = time.perf_counter() - start
        assert total == int(items) * (int(items) - 1)
    return seconds


def dask(items: str, *speeds: str) -> Any:
    """Likewise by the number of partitions. The start of its workers is counted in each."""
    import distributed

    def double(ids: range) -> int:
        speed = float(speeds[distributed.get_worker().name])
        time.sleep(len(ids) / speed)
        return 2 * sum(ids)

    seconds = {}
    count = int(items)
    for parts in (100, 400):
        start = time.perf_counter()
        options = {"threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
        with distributed.Client(n_workers=len(speeds), **options) as client:
            ranges = [range(count * i // parts, count * (i + 1) // parts) for i in range(parts)]
            assert sum(client.gather(client.map(double, ranges))) == count * (count - 1)
            seconds[parts] = time.perf_counter() - start
    return seconds


def embed_in_a_loop(docs: str, batch_rows: str, vectors: str) -> Any:
    """The function of examples/python/embed.py. With 0 rows, it finds the best on a sample."""
    import embed
    import pyarrow as pa
    import pyarrow.parquet as pq

    import yoke

    function, table = embed.Embed(yoke.Device("cpu", "cpu", 0)), pq.read_table(docs)

    def loop(rows: pa.Table, size: int) -> tuple[float, Any]:
        start = time.perf_counter()
        parts = [function(batch)["vector"] for batch in rows.to_batches(size)]
        return time.perf_counter() - start, np.concatenate(parts)

    if int(batch_rows) == 0:
        loop(table[:32], 8)
        return min((1, 2, 4, 8, 16, 32), key=lambda size: loop(table[:512], size)[0])
    seconds, made = loop(table, int(batch_rows))
    np.save(vectors, made)
    return seconds


def make_docs(path: str) -> Any:
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.table({"id": range(5000), "text": many_scripts.texts(5000)}), path)


def least_cosine(folder: str, vectors: str) -> Any:
    import pyarrow.parquet as pq

    expected = np.load(vectors)
    column = pq.read_table(folder)["vector"].combine_chunks()
    # The model gives vectors of length 1.
    return float((column.flatten().to_numpy().reshape(expected.shape) * expected).sum(1).min())


if __name__ == "__main__":
    print(json.dumps(vars(sys.modules[__name__])[sys.argv[1]](*sys.argv[2:])))
