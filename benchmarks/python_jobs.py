"""yoke's side of benchmarks/python. The first argument names the job, which prints JSON."""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

import yoke


def double(batch: pa.RecordBatch) -> dict[str, Any]:
    return {"id": batch["id"].to_numpy() * 2}


def balance(cluster: yoke.Cluster, items: str) -> Any:
    doubled = cluster.map(double, yoke.range(int(items))).collect().read_all()
    return np.array_equal(doubled["id"], 2 * np.arange(int(items)))


class Gaps:
    """Takes one row at a time, and gives the time since its last call returned."""

    def __init__(self, device: yoke.Device) -> None:
        self.returned = time.perf_counter()

    def __call__(self, batch: pa.RecordBatch) -> dict[str, Any]:
        gap = time.perf_counter() - self.returned
        if batch.num_rows > 1:
            raise MemoryError
        result = {"id": batch["id"], "gap": np.array([gap])}
        self.returned = time.perf_counter()
        return result


def overhead(cluster: yoke.Cluster) -> Any:
    gaps = cluster.map(Gaps, yoke.range(20_000)).collect().read_all()["gap"].to_numpy()
    # Refusing a second row is this job's own doing, and costs a collection of garbage.
    return float(np.mean(np.sort(gaps)[: -len(gaps) // 100]))


def start(cluster: yoke.Cluster) -> Any:
    times = cluster.map(lambda batch: {"time": [time.time()]}, yoke.range(1))
    return times.collect().read_all()["time"][0].as_py()


class Bounded:
    """A call takes 20 ms and 10 µs for each row, and a row takes 1 KiB."""

    def __init__(self, device: yoke.Device) -> None:
        self.ceiling = device.memory_bytes >> 10

    def __call__(self, batch: pa.RecordBatch) -> dict[str, Any]:
        rows = batch.num_rows
        if rows > self.ceiling:
            raise MemoryError
        time.sleep(0.02 + 1e-5 * rows)
        return {"id": batch["id"], "ceiling": [self.ceiling] * rows, "rows": [rows] * rows}


def ceilings(cluster: yoke.Cluster) -> Any:
    """The size of the batch that the median row was in, by ceiling."""
    table = cluster.map(Bounded, yoke.range(400_000)).collect().read_all()
    assert np.array_equal(table["id"], np.arange(400_000))
    ceiling, rows = table["ceiling"].to_numpy(), table["rows"].to_numpy()
    return [(int(it), float(np.median(rows[ceiling == it]))) for it in np.unique(ceiling)]


def widen(batch: pa.RecordBatch) -> dict[str, Any]:
    """A row of 1 KiB that does not compress."""
    noise = np.random.default_rng(batch["id"][0].as_py()).random((batch.num_rows, 127))
    return {"id": batch["id"], "noise": noise}


def write(cluster: yoke.Cluster, mebibytes: str, folder: str) -> Any:
    import pyarrow.parquet as pq

    count = int(mebibytes) << 10
    cluster.write(cluster.map(widen, yoke.range(count)), folder)
    return np.array_equal(pq.read_table(folder, columns=["id"])["id"], np.arange(count))


def driver(cluster: yoke.Cluster) -> None:
    job: Callable[..., Any] = vars(sys.modules[__name__])[cluster.args[0]]
    print(json.dumps(job(cluster, *cluster.args[1:])))


if __name__ == "__main__":
    yoke.main(driver)
