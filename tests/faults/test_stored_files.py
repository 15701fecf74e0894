"""Files that commit 27efe07 wrote must open for ever. fixtures/README.md says how they were made.

The expected results are computed here, from the definitions in resumable.cpp.
"""

import gzip
import json
import shutil
import tomllib
from collections import Counter
from pathlib import Path

import pytest
from launch import ALONE, BIN, execute, run

STORED = Path(__file__).with_name("fixtures") / "27efe07"
FINISHED_ITEMS, ITEMS = 500, 2000
# To tell that an input is the same, a run reads so many items of it.
SAMPLED_ITEMS = 16


def scrambled(item):
    return item * 7919 % 1000


def total(scale, where=lambda item: True):
    return lambda count: [[scale * sum(map(scrambled, filter(where, range(count))))]]


def dense(scale):
    return lambda count: [total(scale, lambda i, k=k: i % 7 == k)(count)[0] for k in range(7)]


def dense_rows(count):
    rows = [[0, 0, 0] for _ in range(7)]
    for item in range(count):
        rows[item % 7][item % 3] += scrambled(item) / 4
    return rows


def keyed(scale):
    return lambda count: [[k, scale * sum(map(scrambled, range(k, count, 37)))] for k in range(37)]


def keyed_fields(count):
    rows = []
    for first in range(22):
        name = "a name that is too long to lie" if first % 2 else "a"
        items = range(first, count, 22)
        terms = sum(map(scrambled, items))
        rows.append([first % 11, name, -terms, sum(items) << 33, terms / 4])
    return rows


def run_twice(*jobs):
    results = [job(count) for count in (FINISHED_ITEMS, ITEMS) for job in jobs]
    return [[label, *row] for label, rows in enumerate(results) for row in rows]


def integer_sums():
    scales = (-1000, 4200, -9_000_000_001, 18_000_000_000_001)
    return run_twice(*map(total, scales), dense(-1000), dense(9_000_000_001))


def float_sums():
    return run_twice(total(0.25), total(-0.25), total(0.25), dense_rows)


def keyed_sums():
    return run_twice(keyed(-1000), keyed(9_000_000_001), keyed(0.25), keyed_fields)


def sorted_pairs():
    return [
        [label, scrambled(item), item]
        for label, count in (("first", FINISHED_ITEMS), ("rows", ITEMS))
        for item in sorted(range(count), key=scrambled)
    ]


def joined_pairs():
    keys = map(scrambled, range(ITEMS))
    return [["rows", k, item, *((0, 0) if k % 2 else (3 * k, 1))] for item, k in enumerate(keys)]


def blurred_rows():
    rows = [
        [sum(scrambled(2 * near + i) for near in range(ITEMS)[max(row - 1, 0) : row + 2])]
        for row in range(ITEMS)
        for i in range(2)
    ]
    pairs = [["rows", *left, *right] for left, right in zip(rows[::2], rows[1::2], strict=True)]
    return [*pairs, ["total", sum(value for (value,) in rows)]]


def word_counts():
    words = gzip.decompress((STORED / "words.gz").read_bytes()).decode().split()
    return [["rows", word, count] for word, count in Counter(words).items()]


# For each checkpoint: the rows, whether their order is defined, and each job's saved positions.
CHECKPOINTS = {
    "integer-sums": (integer_sums, True, [500] * 6 + [1517, 1464, 1427, 1429, 1473, 1466]),
    "float-sums": (float_sums, True, [500] * 4 + [1203, 1191, 1215, 1241]),
    "keyed": (keyed_sums, False, [500] * 4 + [733, 472, 482, 456]),
    "sort": (sorted_pairs, True, [500, 1200]),
    "join": (joined_pairs, False, [0, 1200]),
    "tiles": (blurred_rows, True, [700]),
    "gzip": (word_counts, False, [20000]),
}


def line_of(row):
    return " ".join(f"{field:.17g}" if isinstance(field, float) else str(field) for field in row)


@pytest.mark.parametrize("case", CHECKPOINTS)
@pytest.mark.parametrize("ranks", [ALONE, 2])
def test_a_checkpoint_resumes_and_does_only_the_rest(tmp_path, case, ranks):
    reference, is_ordered, saved = CHECKPOINTS[case]
    shutil.copytree(STORED / case, tmp_path / "saved")
    settings = [f"checkpoint.dir={tmp_path}/saved", "shuffle.memory=256KiB"]
    settings += ["balance.backups=false", "devices.cpu_threads=1"]
    result = run("resumable", case, STORED / "words.gz", ranks=ranks, settings=settings)
    assert result.exit_code == 0, result.stderr

    *lines, done = result.stdout.decode().splitlines()
    arrange = list if is_ordered else sorted
    assert arrange(lines) == arrange(map(line_of, reference()))
    jobs = result.report["jobs"]
    assert sorted(job.get("resumed_items", 0) for job in jobs) == sorted(saved)
    # The right side of a join is shuffled again, and runs none of the program's code.
    left = sum(job["items"] - job["resumed_items"] for job in jobs if job["name"] != "Shuffle")
    assert int(done.removeprefix("done ")) <= left + SAMPLED_ITEMS * len(jobs)


@pytest.mark.parametrize("paths", [["."], ["_SUCCESS", "a.gz", "b.gz"]])
def test_a_checkpoint_from_before_shards_streamed_resumes_on_a_folder(tmp_path, paths):
    stored = STORED.with_name("checkpoint-3-folder")
    shutil.copytree(stored / "saved", tmp_path / "saved")
    settings = [f"checkpoint.dir={tmp_path}/saved", "checkpoint.accept_other_build=true"]
    inputs = [stored / "input" / path for path in paths]
    result = run("wordcount", *inputs, ranks=2, settings=settings)
    assert result.exit_code == 0, result.stderr
    text = b"".join(gzip.decompress(file.read_bytes()) for file in stored.glob("input/*.gz"))
    counts = [b"%s\t%d" % pair for pair in Counter(text.split()).items()]
    assert sorted(result.stdout.splitlines()) == sorted(counts)
    assert result.report["jobs"][0]["resumed_items"] == 6000


def yoke(*args):
    result = execute([BIN / "yoke", *args])
    assert result.exit_code == 0, result.stderr
    return result.stdout.decode()


def contains(whole, part):
    """Whether all keys of `part` have the same values in `whole`, which may have more."""
    if isinstance(part, dict):
        return all(key in whole and contains(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(contains, whole, part))
    return whole == part


def test_a_printed_config_keeps_every_value():
    stored = STORED / "config.toml"
    assert contains(tomllib.loads(yoke("config", stored)), tomllib.loads(stored.read_text()))


def test_a_report_replays_and_gives_a_page():
    stored = json.loads((STORED / "report.json").read_text())["jobs"][0]
    replayed = run("yoke", "simulate", STORED / "report.json").report["jobs"][0]
    assert replayed["items"] == stored["items"]
    assert replayed["seconds"] == pytest.approx(stored["seconds"], rel=0.03)
    assert '"WordCount"' in yoke("report", STORED / "report.json")


def test_a_profile_keeps_its_devices_when_a_run_adds_one(tmp_path):
    folder = shutil.copytree(STORED / "profiles", tmp_path / "profiles")
    (profile,) = folder.iterdir()
    stored = json.loads(profile.read_text())["devices"]
    (tmp_path / "text").write_text("a word " * 20_000)
    settings = [f"profiles.dir={folder}", "emulate=[{name='third', speed=1e6}]"]
    assert run("wordcount", tmp_path / "text", settings=settings).exit_code == 0
    devices = json.loads(profile.read_text())["devices"]
    assert [device["model"] for device in devices] == ["fast", "slow", "third"]
    assert contains(devices[:2], stored)


def test_saved_speeds_give_advice(tmp_path):
    prices = tmp_path / "prices.csv"
    # The slow device has a third of the speed, for a tenth of the price.
    prices.write_text(
        "InstanceType,AcceleratorName,AcceleratorCount,Price\nf,fast,1,10\ns,slow,1,1\n"
    )
    args = ["--prices", prices, "--speeds", STORED / "speeds.csv", "--workload", "WordCount"]
    best = json.loads(yoke("advise", *args, "--items", "1e10", "--json"))["best"]
    assert best["devices"] == {"slow (emulated)": 1}
    assert best["seconds"] == pytest.approx(1e10 / 997_659, rel=0.01)
