import gzip
import random
from collections import Counter

import pytest
from launch import ALONE, run

COMPLEMENT = str.maketrans("ACGT", "TGCA")
RANDOM = random.Random(5)
READS = ["T" * 40, "A" * 40, ""] + [
    "".join(RANDOM.choices("ACGTacgtN", [30] * 4 + [5] * 4 + [1], k=RANDOM.randrange(90)))
    for _ in range(1000)
]


def fastq(reads):
    # Qualities may start with the marks of the other lines.
    return "".join(f"@ACGT\n{read}\n+\n{'@+'[len(read) % 2] * len(read)}\n" for read in reads)


def reference(reads, k, canonical):
    kmers = [read[i : i + k].upper() for read in reads for i in range(len(read) - k + 1)]
    if canonical:
        kmers = [min(kmer, kmer.translate(COMPLEMENT)[::-1]) for kmer in kmers]
    counts = Counter(kmer for kmer in kmers if "N" not in kmer)
    return "".join(f"{kmer}\t{count}\n" for kmer, count in sorted(counts.items())).encode()


@pytest.mark.parametrize(
    ("k", "canonical", "ranks", "devices"),
    [
        (1, False, ALONE, "cpu"),
        (32, False, 2, "cuda"),
        (32, True, 5, "cpu"),
        (4, True, ALONE, "cuda"),
        (21, False, 3, "emulated"),
    ],
)
def test_counts_are_those_of_a_counter(tmp_path, k, canonical, ranks, devices):
    (tmp_path / "a.fq").write_bytes(fastq(READS[:600]).replace("\n", "\r\n").encode() + b"\r\n")
    (tmp_path / "b.fq.gz").write_bytes(gzip.compress(fastq(READS[600:]).encode()))
    options = [f"--k={k}", *["--canonical"] * canonical]
    result = run("kmers", tmp_path / "*.fq*", *options, ranks=ranks, devices=devices)
    assert (result.exit_code, result.messages) == (0, [])
    is_equal = result.stdout == reference(READS, k, canonical)
    assert is_equal


@pytest.mark.parametrize(
    "record", [">r\nAC\n+\nII\n", "@r\nAC\nGT\nII\n", "@r\nAC\n+\nI\n", "@r\nAC\n"]
)
def test_a_malformed_record_is_named_by_its_line(tmp_path, record):
    (tmp_path / "a.fq").write_text(fastq(READS[:2]) + record)
    result = run("kmers", tmp_path / "a.fq", "--k=2")
    assert result.exit_code != 0
    assert result.stdout == b""
    assert "a.fq'" in result.messages[0]
    assert "line 9" in result.messages[0]


@pytest.mark.parametrize("k", ["0", "33", "-1", "2x"])
def test_k_is_from_1_to_32(tmp_path, k):
    result = run("kmers", tmp_path, f"--k={k}")
    assert result.exit_code == 2
    assert "from 1 to 32" in result.messages[0]
