"""Cluster.map and Cluster.write: what a function gets, what it may return, and where that goes."""

import csv
import json
import os
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from launch import execute
from python_runs import drive, emulated, script

import yoke

THREE = emulated("name='a',speed=3e6", "name='b',speed=1e6", "name='c',speed=3e5")


def read(data):
    return data.collect().read_all()


def test_the_output_is_in_input_order_with_any_number_of_rows():
    def repeat(batch, most):
        ids = batch["id"].to_numpy()
        return {"id": np.repeat(ids, ids % most)}

    table, report = drive(lambda c: read(c.map(repeat, yoke.range(600_000), 3)), THREE)
    ids = np.arange(600_000)
    assert np.array_equal(table["id"], np.repeat(ids, ids % 3))
    assert report["jobs"][0]["name"] == "repeat"
    assert sum(device["items"] for device in report["jobs"][0]["devices"]) == 600_000


def test_a_class_is_made_once_in_a_child_for_each_device():
    class Where:
        def __init__(self, device, greeting):
            self.facts = f"{greeting} {device.name} {device.kind} {device.torch}"
            self.token = os.urandom(8).hex()

        def __call__(self, batch):
            return {"facts": [self.facts], "token": [self.token], "pid": [os.getpid()]}

    slow = emulated("name='a',speed=500", "name='b',speed=500")
    table, _ = drive(lambda c: read(c.map(Where, yoke.range(3000), "hi")), slow)
    rows = {tuple(row.values()) for row in table.to_pylist()}
    assert sorted(row[0] for row in rows) == ["hi a emulated cpu", "hi b emulated cpu"]
    assert len({row[2] for row in rows} - {os.getpid()}) == 2


def test_a_map_is_lazy_and_runs_once(tmp_path):
    def note(batch, path):
        with open(path, "a") as log:
            log.write("x" * batch.num_rows)
        return batch

    def driver(cluster):
        cluster.map(note, yoke.range(5), tmp_path / "unused")
        used = cluster.map(note, yoke.range(5), tmp_path / "used")
        cluster.write(used, tmp_path / "out/")
        return read(used), read(cluster.cache(used))

    tables, _ = drive(driver)
    assert tables == (pa.table({"id": range(5)}),) * 2
    assert not (tmp_path / "unused").exists()
    assert (tmp_path / "used").read_text() == "xxxxx"


def test_a_map_keeps_its_rows_when_its_folder_is_replaced(tmp_path):
    def driver(cluster):
        first = cluster.map(lambda batch: batch, yoke.range(3))
        cluster.write(first, tmp_path / "out")
        cluster.write(cluster.map(lambda batch: {"id": [9]}, first), tmp_path / "out")
        return read(first)

    assert drive(driver)[0]["id"].to_pylist() == [0, 1, 2]


def test_the_cluster_that_uses_a_map_may_allow_its_failures(tmp_path):
    def driver(cluster):
        ones = cluster.map(lambda it: {"n": [i // i for i in it["id"].to_pylist()]}, yoke.range(3))
        cluster.with_options(max_failed_items=1).write(ones, tmp_path / "out.csv")

    drive(driver)
    assert (tmp_path / "out.csv").read_text() == '"n"\n1\n1\n'


def test_a_job_sees_what_the_driver_has_set_up(tmp_path):
    (tmp_path / "config.py").write_text("import os\nSCALE = 1\nPID = os.getpid()\n")
    (tmp_path / "data").mkdir()
    (tmp_path / "data/n").write_text("10")
    source = """
    import functools, multiprocessing, config

    @functools.cache
    def fibonacci(n):
        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

    def scaled(n):
        return config.SCALE * fibonacci(n)

    def job(batch):
        assert config.PID == os.getpid()
        with multiprocessing.Pool(1) as pool:
            return {"n": pool.map(scaled, [int(open("n").read())])}

    def driver(cluster):
        cluster.map(lambda batch: batch, yoke.range(1)).schema
        os.chdir(os.path.dirname(__file__) + "/data")
        for config.SCALE in (3, 1):
            print(cluster.map(job, yoke.range(1)).collect().read_all()["n"][0])
    """
    result = execute(script(tmp_path, source))
    assert result.stdout == b"165\n55\n", result.stderr


def test_columns_may_come_from_arrow_numpy_dlpack_or_lists():
    class Tensor:
        def __init__(self, array):
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    def make(batch):
        ids = batch["id"].to_numpy()
        return {
            "arrow": pa.chunked_array([batch["id"]]),
            "category": pa.array([f"c{i % 2}" for i in ids]).dictionary_encode(),
            "columns": np.stack([ids, -ids]).astype("f2").T,
            "images": np.broadcast_to(ids[:, None, None], (len(ids), 2, 3)).astype("u1"),
            "dlpack": Tensor(np.stack([ids, ids], 1).astype("f4")),
            "lists": [[{"n": int(i)}] * int(i % 3) for i in ids],
        }

    table, _ = drive(lambda c: read(c.map(lambda batch: batch, c.map(make, yoke.range(50)))))
    assert table.to_pylist() == [
        {
            "arrow": i,
            "category": f"c{i % 2}",
            "columns": [i, -i],
            "images": [i] * 6,
            "dlpack": [i, i],
            "lists": [{"n": i}] * (i % 3),
        }
        for i in range(50)
    ]
    assert table.schema.field("dlpack").type == pa.list_(pa.float32(), 2)
    assert table.schema.field("images").type == pa.fixed_shape_tensor(pa.uint8(), [2, 3])


@pytest.mark.parametrize("goes_to_a_folder", [False, True])
def test_types_that_the_first_batches_do_not_show(tmp_path, goes_to_a_folder):
    count = 300_000

    def label(batch):
        ids = [i for i in batch["id"].to_pylist() if i >= 3]
        return {
            "id": np.array(ids),
            "label": ["late" if i > count - 5 else None for i in ids],
            "score": [0.5 if i == count - 1 else i for i in ids],
        }

    def driver(cluster):
        labels = cluster.map(label, yoke.range(count))
        if not goes_to_a_folder:
            return [read(labels)]
        cluster.write(labels, tmp_path / "out")
        return [pq.read_table(part) for part in sorted((tmp_path / "out").glob("part-*"))]

    tables, _ = drive(driver)
    table = pa.concat_tables(tables)
    assert table.schema.types == [pa.int64(), pa.string(), pa.float64()]
    assert table["label"].to_pylist() == [None] * (count - 7) + ["late"] * 4
    assert table["score"].to_pylist() == [*range(3, count - 1), 0.5]


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        (None, "it returned None"),
        ({"a": [1], "b": [1, 2]}, "a has 1, b has 2"),
        ({"a": "word"}, "column 'a' needs a value for each row"),
    ],
)
def test_a_result_that_is_no_table_is_named(result, cause):
    def driver(cluster):
        with pytest.raises(yoke.Error, match=cause):
            read(cluster.map(lambda batch: result, yoke.range(3)))

    drive(driver)


def test_columns_that_change_are_an_error():
    def driver(cluster):
        changing = cluster.map(lambda it: {f"n{it['id'][0].as_py() > 0}": [1]}, yoke.range(9))
        with pytest.raises(yoke.Error, match=r"columns \['nFalse'\] for one batch"):
            read(changing)

    drive(driver)


def test_the_same_code_may_give_other_columns_in_another_map():
    def pivot(batch):
        return {batch["name"][0].as_py(): [1]}

    def driver(cluster):
        return [cluster.map(pivot, yoke.table({"name": [it]})).schema.names for it in "ab"]

    assert drive(driver)[0] == [["a"], ["b"]]


def test_no_rows_give_an_output_with_no_rows(tmp_path):
    def driver(cluster):
        cluster.write(cluster.map(lambda batch: batch[:0], yoke.range(9)), tmp_path / "none/")
        cluster.write(cluster.map(lambda batch: batch, yoke.range(0)), tmp_path / "empty/")
        return read(cluster.map(lambda batch: {}, yoke.range(9)))

    table, _ = drive(driver)
    assert table.num_rows == pq.read_table(tmp_path / "empty").num_rows == 0
    assert pq.read_table(tmp_path / "none") == pa.table({"id": pa.array([], pa.int64())})


def test_the_path_picks_the_format(tmp_path):
    rows = [{"text": 'a,"b"\né', "vector": [1.5, float("nan")]}, {"text": None, "vector": [2, 3]}]
    vectors = pa.array([row["vector"] for row in rows], pa.list_(pa.float32(), 2))

    def driver(cluster):
        for name in ("t.csv", "t.tsv", "t.jsonl", "t.parquet"):
            cluster.write(yoke.table(pa.Table.from_pylist(rows)), tmp_path / name)
        cluster.write(yoke.table({"vector": vectors}), tmp_path / "t.npy")

    drive(driver)
    for name, delimiter in (("t.csv", ","), ("t.tsv", "\t")):
        with (tmp_path / name).open(newline="") as file:
            assert list(csv.reader(file, delimiter=delimiter)) == [
                ["text", "vector"],
                ['a,"b"\né', "[1.5,null]"],
                ["", "[2.0,3.0]"],
            ]
    lines = (tmp_path / "t.jsonl").read_text().splitlines()
    assert list(map(json.loads, lines)) == [{**rows[0], "vector": [1.5, None]}, rows[1]]
    assert pq.read_table(tmp_path / "t.parquet")["text"].to_pylist() == ['a,"b"\né', None]
    np.testing.assert_array_equal(np.load(tmp_path / "t.npy"), [row["vector"] for row in rows])


def test_a_bad_path_costs_no_work_and_a_failure_keeps_the_old_output(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/notes.txt").write_text("keep")

    def driver(cluster):
        failing = cluster.map(lambda batch: 1 / 0, yoke.range(3))
        for path in ("out.xlsx", "mine", "absent/out.csv"):
            with pytest.raises(yoke.InputError, match="cannot write"):
                cluster.write(failing, tmp_path / path)
        cluster.write(yoke.range(2), tmp_path / "out")
        with pytest.raises(yoke.Error, match="ZeroDivisionError"):
            cluster.write(failing, tmp_path / "out")

    drive(driver)
    assert pq.read_table(tmp_path / "out")["id"].to_pylist() == [0, 1]
    assert sorted(os.listdir(tmp_path)) == ["mine", "out"]


def test_ranks_write_large_results_as_they_commit(tmp_path):
    def grow(batch):
        ids = batch["id"].to_numpy()
        parts = len(list(tmp_path.glob(".*/*.part")))
        return {"id": ids, "parts": np.full(len(ids), parts), "row": np.tile(ids[:, None], 500)}

    def driver(cluster):
        rows = cluster.map(grow, yoke.range(40_000))
        cluster.write(rows, tmp_path / "out")

    drive(driver, emulated("speed=4e4"), "shuffle.memory=64MiB")
    table = pq.read_table(tmp_path / "out", columns=["id", "parts"])
    assert np.array_equal(table["id"], np.arange(40_000))
    assert table["parts"][-1].as_py() > 0
    assert os.listdir(tmp_path) == ["out"]


def test_batches_grow_to_each_devices_ceiling():
    class Bounded:
        def __init__(self, device):
            self.name, self.most = device.name, device.memory_bytes >> 10

        def __call__(self, batch):
            import time

            if batch.num_rows > self.most:
                raise MemoryError
            time.sleep(0.01)
            rows = batch.num_rows
            return {"id": batch["id"], "device": [self.name] * rows, "rows": [rows] * rows}

    two = emulated("name='s',speed=1e9,memory='20KiB'", "name='l',speed=1e9,memory='1000KiB'")
    table, _ = drive(lambda c: read(c.map(Bounded, yoke.range(200_000))), two)
    assert np.array_equal(table["id"], np.arange(200_000))
    largest = table.group_by("device").aggregate([("rows", "max")]).to_pylist()
    assert all(500 <= it["rows_max"] <= 1000 for it in largest if it["device"] == "l")
    assert all(it["rows_max"] <= 20 for it in largest if it["device"] == "s")


def test_a_function_with_one_thread_gets_a_child_for_each_core():
    def nap(batch):
        import time

        time.sleep(0.05 * batch.num_rows)
        threads = os.environ["OMP_NUM_THREADS"]
        return {"id": batch["id"], "child": [f"{threads} {os.getpid()}"] * batch.num_rows}

    table, _ = drive(lambda c: read(c.map(nap, yoke.range(300))), "devices.cpu_threads=3")
    assert table["id"].to_pylist() == list(range(300))
    threads = [child.split()[0] for child in dict.fromkeys(table["child"].to_pylist())]
    assert threads[0] == "3"
    assert threads[1:] in (["1"], ["1"] * 2, ["1"] * 3)


def test_the_job_does_not_wait_for_a_model_that_never_loads():
    class Slow:
        def __init__(self, device):
            import time

            time.sleep(1e6 if device.name == "slow" else 0)

        def __call__(self, batch):
            return batch

    two = emulated("name='slow',speed=1e6", "name='quick',speed=1e6")
    table, _ = drive(lambda c: read(c.map(Slow, yoke.range(1000))), two)
    assert table["id"].to_pylist() == list(range(1000))


def test_a_dataset_is_of_no_use_outside_its_driver():
    data, _ = drive(lambda cluster: yoke.range(3))
    with pytest.raises(yoke.Error, match="after its driver has returned"):
        read(data)
    with pytest.raises(yoke.Error, match="only inside the driver"):
        yoke.range(3)


def test_a_tiny_model_gives_what_it_gives_by_itself(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path, os.environ.get("YOKE_NETWORKS_PACKAGES", "")])
    onnx = pytest.importorskip("onnx", reason="scripts/install-networks installs it")
    rng = np.random.default_rng(1)
    weights, inputs = rng.normal(size=(8, 3)).astype("f4"), rng.normal(size=(999, 8)).astype("f4")
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]>'
        "tiny (float[N, 8] x) => (float[N, 3] y) { z = MatMul(x, w) y = Tanh(z) }"
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    np.save(tmp_path / "inputs.npy", inputs)

    class Predict:
        def __init__(self, device, model_bytes):
            import onnxruntime

            self.session = onnxruntime.InferenceSession(model_bytes)

        def __call__(self, batch):
            rows = batch["row"].flatten().to_numpy().reshape(-1, 8)
            return {"y": self.session.run(None, {"x": rows})[0]}

    def driver(cluster):
        rows = yoke.npy(tmp_path / "inputs.npy")
        cluster.write(cluster.map(Predict, rows, model.SerializeToString()), tmp_path / "y.npy")

    drive(driver)
    np.testing.assert_allclose(np.load(tmp_path / "y.npy"), np.tanh(inputs @ weights), atol=1e-5)
