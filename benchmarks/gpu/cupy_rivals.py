"""The join and the PageRank of benchmarks/pipelines.cpp in CuPy, with their data on the GPU.

usage: cupy_rivals.py RUNS, and then join ROWS or pagerank NODES PASSES

It prints a line for each run, as timed::print_runs does.
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import cupy  # type: ignore[import-not-found]
from cupyx.scipy.sparse import csr_matrix  # type: ignore[import-not-found]

ODD_BITS = cupy.uint64(0x9E3779B97F4A7C15)


def scatter(numbers: Any) -> Any:
    bits = (numbers + 1) * ODD_BITS
    return (bits ^ bits >> 32) * ODD_BITS >> 32


def print_runs(
    runs: int, amount: int, work: Callable[[], Any], answer_of: Callable[[Any], str]
) -> None:
    for _ in range(runs + 1):
        cupy.cuda.runtime.deviceSynchronize()
        start = time.perf_counter()
        result = work()
        cupy.cuda.runtime.deviceSynchronize()
        print(f"{time.perf_counter() - start:.9f}\t{amount}\t{answer_of(result)}", flush=True)


def time_join(runs: int, rows: int) -> None:
    """CuPy has no hash table. Unlike yoke, this assumes that no key repeats on the right."""
    values = cupy.arange(rows, dtype=cupy.uint64)
    left_keys, right_keys = scatter(values) % rows * ODD_BITS, values * ODD_BITS

    def join() -> Any:
        order = cupy.argsort(right_keys)
        ordered = right_keys[order]
        places = cupy.minimum(cupy.searchsorted(ordered, left_keys), rows - 1)
        [matched] = cupy.nonzero(ordered[places] == left_keys)
        return left_keys[matched], values[matched], values[order[places[matched]]]

    print_runs(runs, rows, join, lambda out: f"{out[0].size} {int((out[1] * out[2]).sum())}")


def time_pagerank(runs: int, nodes: int, passes: int) -> None:
    """A pass is one of cuSPARSE's products, and the sum of the changes."""
    draws = scatter(cupy.arange(16 * nodes, dtype=cupy.uint64)).reshape(nodes, 16)
    counts = (1 + draws[:, 15] % 15).astype(cupy.int32)
    sources = (draws[cupy.arange(16) < counts[:, None]] % nodes).astype(cupy.int32)
    starts = cupy.zeros(nodes + 1, cupy.int32)
    starts[1:] = cupy.cumsum(counts)
    links = csr_matrix((cupy.full(sources.size, 0.125), sources, starts), shape=(nodes, nodes))
    even_ranks = cupy.ones(nodes)

    def run_passes() -> float:
        ranks, change = even_ranks, 0.0
        for _ in range(passes):
            before, ranks = ranks, 0.85 * (links @ ranks) + 0.15
            change = float(cupy.abs(ranks - before).sum())
        return change

    print_runs(runs, nodes * passes, run_passes, repr)


if __name__ == "__main__":
    JOBS: dict[str, Callable[..., None]] = {"join": time_join, "pagerank": time_pagerank}
    JOBS[sys.argv[2]](int(sys.argv[1]), *map(int, sys.argv[3:]))
