import os
from collections import Counter
from functools import cache
from pathlib import Path

import pytest
from launch import BIN, DEVICE_KINDS, RANK_COUNTS, ROOT, execute, run

LARGE = bool(os.environ.get("YOKE_LARGE_TESTS"))


@cache
def reference(folder):
    counts = Counter()
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            if path.is_file():
                counts.update(path.read_bytes().removeprefix(b"\xef\xbb\xbf").split())
    ordered = sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))
    return b"".join(b"%s\t%d\n" % entry for entry in ordered)


def check(folder, ranks, devices):
    result = run("wordcount", folder, ranks=ranks, devices=devices, timeout=600)
    assert (result.exit_code, result.messages) == (0, [])
    is_equal = result.stdout == reference(folder)  # pytest would take minutes to show a difference
    assert is_equal
    assert result.items_on(devices) == sum(job["items"] for job in result.report["jobs"])


@pytest.mark.parametrize("devices", DEVICE_KINDS)
@pytest.mark.parametrize("ranks", RANK_COUNTS)
def test_books(ranks, devices):
    books = ROOT.parent / "shared/data/text"
    if not books.is_dir():
        pytest.skip(f"{books} is absent")
    check(books, ranks, devices)


@pytest.mark.parametrize("devices", DEVICE_KINDS)
@pytest.mark.parametrize("ranks", RANK_COUNTS)
def test_system_headers(ranks, devices):
    check("/usr/include" if LARGE else "/usr/include/linux", ranks, devices)


def test_words_are_bytes_and_ties_sort_by_them(tmp_path):
    (tmp_path / "a").write_bytes(b"\xef\xbb\xbfb \xff a\x00 a\vb\fabcdefghz abcdefgha\xc2\xa0")
    (tmp_path / "b").write_bytes(b"\xef\xbb\xbfb")
    assert run("wordcount", tmp_path).stdout == (
        b"b\t3\na\t1\na\x00\t1\nabcdefgha\xc2\xa0\t1\nabcdefghz\t1\n\xff\t1\n"
    )


@pytest.mark.parametrize("devices", DEVICE_KINDS)
def test_a_word_longer_than_any_batch(tmp_path, devices):
    (tmp_path / "text").write_bytes(b"a " + b"w" * 9_000_000 + b" a")
    result = run("wordcount", tmp_path, ranks=2, devices=devices)
    is_equal = result.stdout == b"a\t2\n" + b"w" * 9_000_000 + b"\t1\n"
    assert is_equal


def test_an_empty_folder_has_no_words(tmp_path):
    result = run("wordcount", tmp_path, ranks=2)
    assert (result.exit_code, result.stdout) == (0, b"")


def test_the_cuda_baseline_counts_right(tmp_path):
    assert execute([BIN / "make_input", "words", tmp_path / "text", "1000000"]).exit_code == 0
    result = execute([BIN / "wordcount_baseline_on_host", tmp_path / "text"])
    is_equal = result.stdout == reference(tmp_path)
    assert is_equal
