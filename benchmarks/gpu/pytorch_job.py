"""A PyTorch model under yoke and in a plain loop, and a job that really runs out of memory.

Usage: pytorch_job.py yoke|loop|overflow FOLDER ROWS WIDTH
The first two print a name, a tab and their rows a second, from the first batch to the last.
"""

import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

import yoke

COLUMNS = 64


class Predict:
    def __init__(self, device: yoke.Device, width: int) -> None:
        import torch

        torch.manual_seed(0)
        sizes = [COLUMNS, width, width, width, 8]
        layers = [torch.nn.Linear(*pair) for pair in zip(sizes, sizes[1:], strict=False)]
        self.model = torch.nn.Sequential(
            *(it for layer in layers for it in (layer, torch.nn.Tanh()))
        )
        self.model.to(device.torch)
        self.device = device.torch
        self.predict(np.zeros((1, COLUMNS), np.float32)).cpu()

    def predict(self, rows: Any) -> Any:
        import torch

        with torch.inference_mode():
            return self.model(torch.tensor(rows, device=self.device))

    def __call__(self, batch: pa.RecordBatch) -> dict[str, Any]:
        began = np.full(batch.num_rows, time.time())
        rows = batch["row"].flatten().to_numpy().reshape(-1, COLUMNS)
        return {"y": self.predict(rows).cpu(), "began": began}


class Hungry:
    """Larger batches are faster, and about a hundred rows fill the device."""

    def __init__(self, device: yoke.Device) -> None:
        self.device, self.row_bytes, self.overflows = device.torch, device.memory_bytes // 80, 0

    def __call__(self, batch: pa.RecordBatch) -> dict[str, Any]:
        import torch

        self.overflows += 1
        torch.empty(batch.num_rows * self.row_bytes, dtype=torch.uint8, device=self.device)
        self.overflows -= 1
        time.sleep(0.02)
        return {"id": batch["id"], "overflows": [self.overflows] * batch.num_rows}


def loop(folder: Path, count: int, width: int) -> None:
    import torch

    rows = np.random.default_rng(1).random((count, COLUMNS), np.float32)
    np.save(folder / "rows.npy", rows)
    model = Predict(yoke.Device("loop", "cuda" if torch.cuda.is_available() else "cpu", 0), width)

    def timed(some: Any, size: int) -> tuple[float, Any]:
        start = time.perf_counter()
        parts = [model.predict(some[at : at + size]).cpu() for at in range(0, len(some), size)]
        return time.perf_counter() - start, np.concatenate(parts)

    best = min((256, 1024, 4096, 16384, 65536), key=lambda size: timed(rows[: count // 8], size)[0])
    seconds, made = timed(rows, best)
    np.save(folder / "expected.npy", made)
    print(f"pytorch_loop\t{count / seconds}")


def driver(cluster: yoke.Cluster) -> None:
    job, folder, count, width = cluster.args
    if job == "overflow":
        table = cluster.map(Hungry, yoke.range(10_000)).collect().read_all()
        assert table["id"].to_pylist() == list(range(10_000)), "a row was lost"
        assert np.max(table["overflows"]) > 0, "memory never ran out"
        return
    made = cluster.cache(cluster.map(Predict, yoke.npy(Path(folder, "rows.npy")), int(width)))
    ended = time.time()
    table, expected = made.collect().read_all(), np.load(Path(folder, "expected.npy"))
    found = table["y"].combine_chunks().flatten().to_numpy().reshape(expected.shape)
    np.testing.assert_allclose(found, expected, atol=1e-3)
    print(f"pytorch_yoke\t{int(count) / (ended - np.min(table['began']))}")


if __name__ == "__main__":
    if sys.argv[1] == "loop":
        loop(Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]))
    else:
        yoke.main(driver)
