"""The examples, on folders and files as other programs leave them."""

import bz2
import gzip
import io
import json
import lzma
import tarfile
import zipfile
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from launch import BIN, execute, run

CODECS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
    "lz4": lambda data: pa.compress(data, "lz4", asbytes=True),
}
TEXT = " ".join(f"w{i * i % 1009}" for i in range(80_000)).encode() + b"\n"
SALES = b"shop,amount\nquay,4\nmill,7\nquay,1\n"
TOTALS = b"key,count,sum,min,max\nmill,1,7,7,7\nquay,2,5,1,4\n"


def save(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def output_of(*args, **options):
    result = run(*args, **options)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def refusal(*args, **options):
    result = run(*args, **options)
    assert (result.exit_code, result.stdout) == (2, b""), result.stderr
    return result.stderr


def counts_of(*paths, **options):
    lines = output_of("wordcount", *paths, **options).splitlines()
    return {word: int(count) for word, count in map(bytes.split, lines)}


def groupby(path, *flags):
    return ("groupby", path, "--key", "shop", "--value", "amount", *flags)


def test_hidden_names_and_markers_are_passed_over_with_one_notice(tmp_path):
    markers = [
        ".a.csv.crc",
        ".hidden/a.csv",
        "_SUCCESS",
        "_temporary/0/a.csv",
        "_committed_42",
        "__MACOSX/a",
    ]
    save(tmp_path, {"_2024.csv": SALES, **dict.fromkeys(markers, SALES)})
    for path in (tmp_path, tmp_path / "*"):
        result = run(*groupby(path))
        assert result.stdout == TOTALS
        assert len(result.messages) == 1 and "passing over" in result.messages[0]
    assert (
        output_of(*groupby(tmp_path / ".hidden")) == output_of(*groupby(tmp_path / ".a*")) == TOTALS
    )


@pytest.mark.parametrize("output", ["counts", "below/counts", "counts/"])
def test_a_rerun_does_not_take_its_output_for_input(tmp_path, output):
    save(tmp_path, {"below/text": b"a b a\n"})
    command = ("wordcount", tmp_path, "--output", f"{tmp_path}/{output}")
    output_of(*command)
    assert "found it among its input" in refusal(*command)
    assert counts_of(tmp_path / output) == {b"a": 1, b"2": 1, b"b": 1, b"1": 1}


def test_a_named_file_may_be_replaced_and_stdout_and_the_report_are_no_input(tmp_path):
    save(tmp_path, {"text": b"a b a\n", "report": b"earlier", "out": b"earlier\n"})
    with (tmp_path / "out").open("ab") as out:
        execute([BIN / "wordcount", tmp_path, "--yoke-report", tmp_path / "report"], stdout=out)
    assert (tmp_path / "out").read_bytes() == b"earlier\na\t2\nb\t1\n"
    output_of("wordcount", tmp_path / "text", "--output", tmp_path / "text")
    assert (tmp_path / "text").read_bytes() == b"a\t2\nb\t1\n"


@pytest.mark.parametrize("codec", CODECS)
def test_each_codec_is_read_by_its_magic_and_checked(tmp_path, codec):
    packed = CODECS[codec](TEXT)
    assert counts_of(save(tmp_path, {"two": packed + packed}) / "two") == Counter(2 * TEXT.split())
    for name, content, cause in [
        ("short", packed[:-5], "truncated"),
        ("long", packed + b"trailing text", "damaged"),
        (f"plain.{codec}", TEXT, "unpacked already"),
    ]:
        assert cause in refusal("wordcount", save(tmp_path, {name: content}) / name)


def test_records_are_unpacked_by_name_alone(tmp_path):
    packed = CODECS["zst"](bytes(range(100)))
    save(tmp_path, {"a.zst": packed, "a": packed.ljust(200, b"\0")})
    assert output_of("terasort", tmp_path / "a.zst", "-") == bytes(range(100))
    assert len(output_of("terasort", tmp_path / "a", "-")) == 200


def test_a_bomb_is_refused(tmp_path):
    bomb = CODECS["zst"](b"a" * 2**26) * 2000
    assert "2,000 times its size" in refusal("wordcount", save(tmp_path, {"a.zst": bomb}))


def test_archives_and_binary_tables_are_refused_by_name(tmp_path):
    with zipfile.ZipFile(tmp_path / "zip", "w") as archive:
        archive.writestr("a.txt", TEXT)
    with tarfile.open(tmp_path / "tar", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.txt"))
    pq.write_table(pa.table({"a": [1]}), tmp_path / "parquet")
    save(tmp_path, {"twice": gzip.compress(bz2.compress(TEXT)), "plain.gz": gzip.compress(TEXT)})
    for name, cause in {
        "zip": "zip archive",
        "tar": "tar archive",
        "parquet": "Parquet",
        "twice": "twice",
    }.items():
        assert cause in refusal("wordcount", tmp_path / name)
        assert cause in refusal("wordcount", tmp_path / "plain.gz", tmp_path / name)
    assert counts_of(save(tmp_path, {"text": b"PAR1 BZh9"}) / "text") == {b"PAR1": 1, b"BZh9": 1}


@pytest.mark.parametrize(("ranks", "devices"), [(3, "cpu"), (2, "cuda")])
def test_shards_need_no_spill_folder(tmp_path, ranks, devices):
    shards = {f"in/{i}.{codec}": pack(TEXT) for i in range(2) for codec, pack in CODECS.items()}
    save(
        tmp_path,
        {**shards, "in/plain": TEXT, "in/wide.gz": gzip.compress(TEXT.decode().encode("utf-16"))},
    )
    settings = [f"shuffle.spill_dir={tmp_path / 'absent'}"]
    counts = counts_of(tmp_path / "in", ranks=ranks, devices=devices, settings=settings)
    assert counts == Counter(12 * TEXT.split())


def in_every_form(folder, name, text):
    table = pyarrow.csv.read_csv(io.BytesIO(text))
    pq.write_table(table, folder / f"{name}.parquet")
    lines = "".join(json.dumps(row) + "\n" for row in table.to_pylist()).encode()
    save(folder, {f"{name}.csv": text, f"{name}.jsonl.gz": gzip.compress(lines)})
    return [folder / f"{name}.{form}" for form in ("csv", "parquet", "jsonl.gz")]


def test_the_examples_take_every_form_of_table(tmp_path):
    edges = b"from,to\n1,2\n2,1\n"
    for sales, graph, points in zip(
        in_every_form(tmp_path, "sales", SALES),
        in_every_form(tmp_path, "graph", edges),
        in_every_form(tmp_path, "points", b"x,y\n0,0\n8,8\n1,0.5\n"),
        strict=True,
    ):
        assert output_of(*groupby(sales)) == TOTALS
        assert output_of("pagerank", graph) == b"node,rank\n1,0.5\n2,0.5\n"
        assert output_of("kmeans", points, "--k", 2, "--iterations", 2) == b"0.5,0.25\n8,8\n"
        joined = output_of("join", sales, graph, "--on", "amount", "--right-on", "from")
        assert joined == b"shop,amount,from,to\nquay,1,1,2\n"


def test_kmeans_takes_lists_and_halves_and_sets_a_bad_row_aside(tmp_path):
    points = [[0, 0], [8, 8], [1, 0.5]]
    pq.write_table(pa.table({"v": points}), tmp_path / "lists.parquet")
    pq.write_table(pa.table({"v": [*points, [1]]}), tmp_path / "ragged.parquet")
    np.save(tmp_path / "halves.npy", np.array(points, np.float16))
    np.save(tmp_path / "bools.npy", np.array([[True, False], [True, True]]))
    save(tmp_path, {"bad.csv": b"x,y\n0,0\n3,?\n8,8\n1,0.5\n", "index.csv": b",x\n0,5\n1,6\n"})
    flags = ("--k", 2, "--iterations", 2)
    for name in ("lists.parquet", "halves.npy", "bad.csv"):
        centres = output_of(
            "kmeans", tmp_path / name, *flags, settings=["faults.max_failed_items=1"]
        )
        assert centres == b"0.5,0.25\n8,8\n"
    assert output_of("kmeans", tmp_path / "bools.npy", "--k", 1, "--iterations", 1) == b"1,0.5\n"
    assert "rows of 1 and of 2 numbers" in refusal("kmeans", tmp_path / "ragged.parquet", *flags)
    assert "pandas' index" in refusal("kmeans", tmp_path / "index.csv", *flags)


@pytest.mark.parametrize(
    "values", [[2**63 - 1, 2**63 - 2, -(2**53) - 1], [2**52 + 1] * 3, [2**64 - 1, 1]]
)
def test_groupby_keeps_integers_exact(tmp_path, values):
    table = pa.table(
        {
            "shop": ["a"] * len(values),
            "amount": pa.array(values, pa.uint64() if min(values) > 0 else None),
        }
    )
    pq.write_table(table, tmp_path / "t.parquet")
    pyarrow.csv.write_csv(table, tmp_path / "t.csv")
    save(tmp_path, {"t.jsonl": "\n".join(map(json.dumps, table.to_pylist())).encode()})
    expected = f"a,{len(values)},{sum(values)},{min(values)},{max(values)}".encode()
    for path in tmp_path.iterdir():
        assert output_of(*groupby(path)).splitlines()[1:] == [expected]


def test_groupby_gives_nan_where_all_values_are_nan(tmp_path):
    printed = output_of(*groupby(save(tmp_path, {"t": b"shop,amount\na,nan\nb,nan\nb,2\n"})))
    assert printed.splitlines()[1:] == [b"a,1,nan,nan,nan", b"b,2,nan,2,2"]


def test_join_loses_no_column_and_no_first_row(tmp_path):
    save(
        tmp_path, {"l/1.csv": b"id,x\n1,a\n", "l/2.csv": b"id,x,late\n2,b,c\n", "r": b"a,b\nb,a\n"}
    )
    assert "no column 'late'" in refusal("join", tmp_path / "l", tmp_path / "l/1.csv", "--on", "id")
    assert "could be a header or data" in refusal(
        "join", tmp_path / "r", tmp_path / "r", "--on", "#1"
    )


def test_kmers_names_fasta(tmp_path):
    assert "is FASTA" in refusal("kmers", save(tmp_path, {"g": b">one\nACGT\n"}), "--k", 2)
