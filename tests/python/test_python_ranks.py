"""Python jobs on several ranks and hosts."""

import json
import signal
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from hosts import namespace_hosts
from launch import MPIRUN, execute
from python_runs import PACKAGE, script
from started import YOKE_RUN, Started, wait_until

PIPELINE = """
FOLDER = os.path.dirname(__file__)

def lengths(batch):
    time.sleep(2e-4 * batch.num_rows)
    assert not [name for name in os.environ if name.startswith(("OMPI_", "PMI"))]
    open(f"{FOLDER}/seen-{os.getppid()}", "w").close()
    return {"id": batch["id"], "length": [len(text) for text in batch["text"].to_pylist()]}

def driver(cluster):
    docs = yoke.parquet(FOLDER + "/docs")
    measured = cluster.map(lengths, docs)
    counts = cluster.aggregate(measured, "length", n="count")
    cluster.write(cluster.sort(cluster.join(measured, counts, "length"), "id"), FOLDER + "/out")
    print("done")
"""
COUNT = 30_000


def pipeline(folder, *settings):
    (folder / "docs").mkdir()
    docs = pa.table({"id": range(COUNT), "text": ["é" * (i % 10) for i in range(COUNT)]})
    pq.write_table(docs, folder / "docs/0.parquet", row_group_size=7000)
    command = script(folder, PIPELINE, "devices.cpu_threads=1", *settings)
    return [*command, f"--yoke-report={folder}/report.json"]


def check_pipeline(folder, result):
    assert (result.exit_code, result.stdout) == (0, b"done\n"), result.stderr
    ids = np.arange(COUNT)
    expected = pa.table({"length": ids % 10, "id": ids, "n": np.full(COUNT, COUNT // 10)})
    assert pq.read_table(folder / "out") == expected
    return json.loads((folder / "report.json").read_text())


def test_two_hosts(tmp_path):
    command = pipeline(tmp_path, "balance.policy=equal", "shuffle.memory=1MiB")
    with namespace_hosts(tmp_path, 2) as hosts:
        report = check_pipeline(tmp_path, execute([*hosts.launcher([1, 1]), *command], timeout=120))
        assert [(it["host"], it["items"]) for it in report["jobs"][0]["devices"]] == [
            (name, COUNT // 2) for name in hosts.names
        ]


def test_a_lost_rank_takes_its_child_with_it_and_costs_no_row(tmp_path):
    command = pipeline(tmp_path, "faults.rank_timeout_seconds=3")
    with Started([*YOKE_RUN, "-np", "3", "--", *command], tmp_path) as run:
        victim = wait_until(lambda: run.rank(2))
        wait_until((tmp_path / f"seen-{victim}").exists)
        run.send(victim, signal.SIGKILL)
        check_pipeline(tmp_path, run.finish())
        wait_until(lambda: not run.processes())


def test_an_error_in_the_driver_is_printed_once(tmp_path):
    result = execute([*MPIRUN, "-np", "2", *script(tmp_path, "def driver(cluster): 1 / 0")])
    assert (result.exit_code, result.stderr.count("ZeroDivisionError")) == (1, 1)


def test_a_launcher_of_another_mpi_is_an_error(tmp_path):
    command = script(tmp_path, "def driver(cluster): print('ran')")
    # This is all that MPICH's mpiexec would show to Open MPI.
    result = execute(command, {"PMI_SIZE": "2", "PMI_RANK": "0"})
    assert (result.exit_code, result.stdout) == (2, b"")
    assert "the launcher started 2 ranks, but this one" in result.stderr


def test_the_module_links_neither_mpi_nor_arrow_nor_cuda():
    [module] = (PACKAGE / "yoke").glob(f"_core.{sys.implementation.cache_tag}*")
    linked = execute(["ldd", module]).stdout.decode()
    assert "libstdc++" in linked
    assert not [name for name in ("libmpi", "libarrow", "libcuda") if name in linked]
