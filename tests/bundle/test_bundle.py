"""The GPU bundle, rehearsed on the stand-in for CUDA. No speed here is a GPU's, or is asserted."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tarfile
import time
from collections import Counter, defaultdict
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
from launch import BIN, ROOT, execute

SCRIPTS = ROOT / "benchmarks/gpu"
CARD = "Stand-in GPU (not real)"
TARGETS = [
    "streamed sum",
    "cached sum",
    "chain",
    "word count",
    "group-by",
    "k-means",
    "Monte Carlo, GPU and CPU",
    "sort",
    "join",
    "PageRank",
]
TIMED_JOBS = [
    "streamed_sum",
    "cached_sum",
    "wordcount_gpu",
    "wordcount_both",
    "groupby_gpu",
    "groupby_cpu",
    "kmeans_gpu",
    "montecarlo_gpu",
    "montecarlo_cpu",
    "montecarlo_both",
    "chain_fused",
    "chain_steps",
    "sort_gpu",
    "join_gpu",
    "pagerank_gpu",
]
# What benchmarks/gpu/cupy_rivals.py uses of CuPy, from NumPy.
CUPY = {
    "cupy.py": """
from types import SimpleNamespace
from numpy import *
from numpy import abs
cuda = SimpleNamespace(runtime=SimpleNamespace(deviceSynchronize=lambda: None))
""",
    "cupyx/scipy/sparse.py": """
import numpy
class csr_matrix:
    def __init__(self, arrays, shape):
        self.shares, self.columns, self.starts = arrays
    def __matmul__(self, vector):
        return numpy.add.reduceat(self.shares * vector[self.columns], self.starts[:-1])
""",
}


def pack(folder, needs, *options):
    for program in needs:
        if not (BIN / program).exists():
            pytest.skip(f"{program} was not built")
    result = execute([ROOT / "scripts/gpu-bundle", "--bin", BIN, *options, folder], timeout=300)
    assert result.exit_code == 0, result.stderr
    return folder


@pytest.fixture(scope="module")
def rehearsal(tmp_path_factory):
    return pack(tmp_path_factory.mktemp("a bundle"), ["knn", "convnet"], "--stand-in")


def environment(folder, **variables):
    (folder / "tmp").mkdir(exist_ok=True)
    places = {"OUT": folder / "out", "TMPDIR": folder / "tmp", "CUDA_HOME": folder / "cuda"}
    return {name: str(value) for name, value in {**places, **variables}.items()}


def archived_files(folder):
    """The one archive that a run leaves. Its temporary files must be gone."""
    assert list((folder / "tmp").iterdir()) == []
    [archive] = (folder / "out").iterdir()
    with tarfile.open(archive) as tar:
        return {Path(m.name).name: tar.extractfile(m).read().decode() for m in tar if m.isfile()}


def rows_in(text):
    rows = re.findall(r"^(ok   |FAIL |MISS |skip |     ) (.{34}) (.*)", text, re.M)
    return {what.strip(): (verdict.strip(), detail) for verdict, what, detail in rows}


class Outcome:
    def __init__(self, bundle, folder, *args, **variables):
        result = execute([bundle / "run", *args], environment(folder, **variables), timeout=500)
        assert result.stderr == ""
        self.exit_code = result.exit_code
        self.text = result.stdout.decode()
        steps, _, targets = self.text.partition("Targets:\n")
        self.rows, self.targets = rows_in(steps), rows_in(targets)
        self.files = archived_files(folder)

    def named(self, verdict):
        return [what for what, row in self.rows.items() if row[0] == verdict]


def test_a_whole_run_checks_every_answer_and_judges_every_target(rehearsal, tmp_path):
    libraries = {"cuBLAS": "cu13/lib/libcublas.so.13", "NCCL": "nccl/lib/libnccl.so.2"}
    libraries["cuDNN"] = "cudnn/lib/libcudnn.so.9"
    for path in libraries.values():
        (tmp_path / "site/nvidia" / path).parent.mkdir(parents=True)
        (tmp_path / "site/nvidia" / path).touch()
    for name, text in CUPY.items():
        (tmp_path / "site" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "site" / name).write_text(text)
    python = {"PYTHONPATH": tmp_path / "site"}
    python["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    run = Outcome(rehearsal, tmp_path, CUDA_ON_HOST_DEVICES=2, **python)

    assert run.named("FAIL") + run.named("MISS") + run.named("skip") == [], run.text
    # The machine, the timed jobs, five rivals, forms, operators, rules, three examples and NCCL.
    assert len(run.named("ok")) == 1 + len(TIMED_JOBS) + 5 + 3 + 9 + 1 + 3 + 1
    for name, path in libraries.items():
        assert run.rows[name][1] == str(tmp_path / "site/nvidia" / path)
    assert list(run.targets) == TARGETS
    for _, detail in run.targets.values():
        assert re.fullmatch(rf"[\d.]+ .*, target .* [\d.]+; {re.escape(CARD)}", detail)
    assert run.exit_code == any(verdict == "MISS" for verdict, _ in run.targets.values())
    assert run.text.startswith("REHEARSAL")
    assert run.text.startswith(run.files["table.txt"])

    for job in TIMED_JOBS:
        report = json.loads(run.files[f"{job}.json"])
        kinds = {device["kind"] for device in report["timeline"]}
        if job.endswith("both"):
            assert "cuda" in kinds
        else:
            assert kinds == ({"cpu"} if job.endswith("cpu") else {"cuda"})


def test_the_packed_programs_load_from_pips_folders(rehearsal, tmp_path):
    folder = tmp_path / "site/nvidia/cu13/lib"
    folder.mkdir(parents=True)
    (folder / "libcublas.so.13").touch()
    variables = environment(tmp_path, PYTHONPATH=tmp_path / "site")
    script = """bundle=$1; source "$1/steps.sh"; unpack; find_nvidia_libraries
        LD_DEBUG=libs "${loader[@]}" --preload libcublas.so.13 "$bin/make_input"
    """
    result = execute(["bash", "-c", script, "-", rehearsal], variables)
    assert f"trying file={folder}/libcublas.so.13" in result.stderr


def test_a_failing_step_stops_no_later_one(rehearsal, tmp_path):
    spoilt = Path(shutil.copytree(rehearsal, tmp_path / "bundle"))
    (spoilt / "answers/histogram").write_text("0\t1\n")
    # timed_jobs refuses this.
    with open(spoilt / "sizes.sh", "a") as sizes:
        sizes.write("kmeans_passes=0\n")
    run = Outcome(spoilt, tmp_path, "kernels", "kmeans", "nccl")
    assert run.exit_code == 1
    assert run.named("FAIL") == ["k-means, GPU", "histogram"]
    assert "knn" in run.named("ok")
    assert run.rows["NCCL"] == ("skip", "there is one GPU")
    assert run.targets == {"k-means": ("MISS", f"not measured, target at most 1.1; {CARD}")}
    assert "histogram.wrong" in run.files


def test_an_operator_that_falls_back_to_the_host_fails(rehearsal, tmp_path):
    run = Outcome(rehearsal, tmp_path, "join", CUDA_ON_HOST_EMPTY_KERNELS="JoinIndex")
    assert run.named("ok") == ["join, GPU"]
    assert "wrong answer when joining" in run.rows["join, GPU, on the GPU"][1]
    assert run.named("FAIL") == ["join, GPU, on the GPU"]


def test_a_step_that_hangs_is_ended(rehearsal, tmp_path):
    script = (
        'source "$1/steps.sh"; scratch=$2 logs=$2 deadline=100; step 1 sleep 600; echo $problem'
    )
    result = execute(["bash", "-c", script, "-", rehearsal, tmp_path])
    assert result.stdout == b"timed out after 1 s\n"


def with_sanitizer(folder, body):
    """A program of that name, which gets --tool TOOL --error-exitcode 1 and a command."""
    (folder / "path").mkdir()
    tool = folder / "path/compute-sanitizer"
    tool.write_text(f'#!/bin/bash\necho "========= COMPUTE-SANITIZER"\n{body}\n')
    tool.chmod(0o755)
    return {"PATH": f"{tool.parent}:{os.environ['PATH']}"}


def test_a_sanitizer_that_refuses_the_device_is_skipped(rehearsal, tmp_path):
    path = with_sanitizer(tmp_path, 'echo "========= Error: Device not supported."; exit 1')
    run = Outcome(rehearsal, tmp_path, "--sanitize", **path)
    assert run.exit_code == 77
    assert run.named("skip") == ["compute-sanitizer"]
    assert run.rows["compute-sanitizer"][1].endswith("Device not supported.")


def test_what_a_sanitizer_finds_is_a_failure(rehearsal, tmp_path):
    body = '"${@:5}" || exit\n[[ $2 != synccheck ]] || { echo "========= Barrier error"; exit 1; }'
    run = Outcome(rehearsal, tmp_path, "--sanitize", **with_sanitizer(tmp_path, body))
    assert run.exit_code == 1
    assert run.named("ok") == [
        "job forms under memcheck",
        "convnet under memcheck",
        "job forms under racecheck",
    ]
    assert run.rows["job forms under synccheck"][1].endswith("Barrier error")
    assert "Barrier error" in run.files["check_forms_synccheck.txt"]


def test_a_run_that_is_stopped_leaves_its_logs(rehearsal, tmp_path):
    started = tmp_path / "started"
    path = with_sanitizer(tmp_path, f"echo last words; touch '{started}'; exec sleep 600")
    variables = {**os.environ, **environment(tmp_path, **path)}
    command = [rehearsal / "run", "--sanitize"]
    with subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL) as process:
        while not started.exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
        assert process.wait(timeout=60) == 1
    files = archived_files(tmp_path)
    assert "stopped before the end" in files["table.txt"]
    assert "last words" in files["steps.log"]


def check_start_without_gpu(bundle, folder):
    run = Outcome(bundle, folder, CUDA_VISIBLE_DEVICES="", CUDA_ON_HOST_DEVICES=0)
    assert run.exit_code == 77, run.text
    assert run.named("ok") == ["word count on the CPU", "the other programs"]


def test_with_no_gpu_nothing_is_claimed(rehearsal, tmp_path):
    check_start_without_gpu(rehearsal, tmp_path)


def test_the_real_bundle_is_under_40_mb_and_starts(tmp_path):
    bundle = pack(tmp_path / "bundle", ["timed_jobs", "knn_for_gpus", "convnet_for_gpus"])
    assert sum(path.stat().st_size for path in bundle.rglob("*")) < 40_000_000
    check_start_without_gpu(bundle, tmp_path)


@pytest.mark.parametrize(
    "args", [["sums"], ["sum wordcount"], ["--bytes", "1e9"], ["--bytes", "9"], ["--seconds"]]
)
def test_bad_usage_is_refused(rehearsal, args):
    result = execute([rehearsal / "run", *args])
    assert (result.exit_code, result.stdout) == (2, b"")


def check_runs(folder, right, answers, tolerance=0):
    (folder / "right").write_text(right + "\n")
    seconds = [100, 4, 1, 2]
    (folder / "runs").write_text(
        "".join(f"{s}\t8000000000\t{a}\n" for s, a in zip(seconds, answers, strict=False))
    )
    options = ["-v", "figure=name", "-v", "unit=B", "-v", f"tolerance={tolerance}"]
    result = execute(["awk", *options, "-f", SCRIPTS / "runs.awk", "right", "runs"], cwd=folder)
    return result.exit_code, result.stdout.decode().splitlines()


def test_a_speed_is_that_of_the_median_run_after_the_warm_up(tmp_path):
    exit_code, lines = check_runs(tmp_path, "a 1.5", ["a 1.5", " a 1.5001", "a 1.5", "a 1.5"], 1e-3)
    assert (exit_code, lines[0]) == (0, "name\t4e+09")


@pytest.mark.parametrize(
    ("right", "wrong", "tolerance"),
    [
        ("18446744073709551615", "18446744073709551614", 0),
        ("a 1.5", "a 1.51", 1e-3),
        ("a 1.5", "b 1.5", 1e-3),
        ("a 0", "a nan", 1e-3),
        ("a 1.5", "a", 1e-3),
        ("a 1.5", "a 1.5 2", 1e-3),
        ("", "", 0),
    ],
)
@pytest.mark.parametrize("place", [0, 3])
def test_one_wrong_answer_gives_no_speed(tmp_path, right, wrong, tolerance, place):
    answers = [right] * 4
    answers[place] = wrong
    exit_code, [line] = check_runs(tmp_path, right, answers, tolerance)
    assert exit_code == 1
    assert line.startswith("wrong answer")


# Made-up speeds, each of which just meets its target.
JUST_ENOUGH = {
    **{"upload": 1000, "read": 2000, "device_copy": 10000},
    **{"streamed_sum": 801, "cached_sum": 7001, "wordcount_gpu": 601},
    **{"groupby_gpu": 101, "groupby_cpu": 100, "kmeans_gpu": 1000, "kmeans_baseline": 1099},
    **{"montecarlo_gpu": 900, "montecarlo_cpu": 100, "montecarlo_both": 971},
    **{"chain_fused": 801, "sort_gpu": 701, "sort_baseline": 1000},
    **{"join_gpu": 101, "join_cupy": 100, "pagerank_gpu": 101, "pagerank_cupy": 100},
}


@pytest.mark.parametrize(
    ("changes", "missed"),
    [
        ({}, []),
        ({"upload": 2000, "read": 1000}, []),
        ({"upload": 1010}, ["streamed sum", "chain", "word count"]),
        ({"read": None}, ["streamed sum", "chain", "word count"]),
        ({"streamed_sum": 799}, ["streamed sum"]),
        ({"cached_sum": 6999}, ["cached sum"]),
        ({"wordcount_gpu": 599}, ["word count"]),
        ({"groupby_gpu": 100}, ["group-by"]),
        ({"kmeans_baseline": 1101}, ["k-means"]),
        ({"kmeans_baseline": None}, ["k-means"]),
        ({"montecarlo_both": 969}, ["Monte Carlo, GPU and CPU"]),
        ({"chain_fused": 799}, ["chain"]),
        ({"sort_gpu": 699}, ["sort"]),
        ({"join_gpu": 100, "pagerank_cupy": None}, ["join", "PageRank"]),
        ({"montecarlo_cpu": None}, ["Monte Carlo, GPU and CPU"]),
    ],
)
def test_each_target_is_judged_at_its_line(tmp_path, changes, missed):
    speeds = {**JUST_ENOUGH, **changes}
    (tmp_path / "figures").write_text("".join(f"{n}\t{s}\n" for n, s in speeds.items() if s))
    parts = "parts=machine sum wordcount groupby kmeans montecarlo chain sort join pagerank"
    result = execute(["awk", "-v", parts, "-f", SCRIPTS / "targets.awk", tmp_path / "figures"])
    verdicts = [line.split("\t")[:2] for line in result.stdout.decode().splitlines()]
    assert verdicts == [["MISS" if what in missed else "ok", what] for what in TARGETS]


def timed_input(folder, kind, sizes, *job):
    """Three copies of a piece, and the right answers for them."""
    assert execute([BIN / "make_input", kind, folder / "piece", *sizes]).exit_code == 0
    result = execute([BIN / "timed_input", kind, folder / "piece", "3", folder / "input", *job])
    assert result.exit_code == 0, result.stderr
    lines = (line.split("\t") for line in result.stdout.decode().splitlines())
    return folder / "input", {name: answer.split() for name, answer in lines}


def test_the_right_answers_for_words_are_those_of_the_whole_file(tmp_path):
    path, answers = timed_input(tmp_path, "words", ["8000"])
    assert answers["sum"] == [str(sum(np.fromfile(path, "<u8").tolist()) % 2**64)]
    counts = Counter(path.read_bytes().split())
    checksum = 0
    for word, count in counts.items():
        fnv = 0xCBF29CE484222325
        for byte in word:
            fnv = (fnv ^ byte) * 0x100000001B3 % 2**64
        checksum += fnv * count
    assert answers["wordcount"] == [str(n) for n in (len(counts), counts.total(), checksum % 2**64)]


def test_the_right_answers_for_a_table_are_those_of_the_whole_file(tmp_path):
    path, answers = timed_input(tmp_path, "table", ["8000", "7"])
    prices = defaultdict(list)
    for row in path.read_text().splitlines()[1:]:
        prices[row.split(",")[1]].append(Decimal(row.split(",")[4]))
    groups = np.reshape(answers["groupby"], (-1, 5))
    assert [(key, *map(float, numbers)) for key, *numbers in groups] == [
        (key, len(of), float(sum(of)), float(min(of)), float(max(of)))
        for key, of in sorted(prices.items())
    ]


def test_the_right_centres_are_those_of_the_whole_file(tmp_path):
    path, answers = timed_input(tmp_path, "points", ["400", "5"], "6", "4")
    points = np.load(path).astype(float)
    assert points.shape == (1200, 5)
    centres = points[:6]
    for _ in range(4):
        nearest = ((points[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
        centres = np.array([points[nearest == centre].mean(axis=0) for centre in range(6)])
    np.testing.assert_allclose(np.array(answers["kmeans"], float), centres.ravel(), atol=1e-12)
