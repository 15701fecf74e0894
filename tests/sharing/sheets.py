"""Writes the CSV files that `yoke replay` and `yoke advise` read, and runs those."""

import csv
import json
import os
from pathlib import Path

import pytest
from launch import BIN, ROOT, execute

GPUS = Path(os.environ.get("YOKE_GPU_DATA", ROOT.parent / "shared/data/gpus"))
needs_gpu_data = pytest.mark.skipif(not GPUS.is_dir(), reason="YOKE_GPU_DATA names no folder")


def write_sheet(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header.split(","), *rows])
    return path


def write_speeds(folder, rows):
    return write_sheet(folder / "speeds.csv", "workload,device,items_per_second", rows)


def yoke(*args):
    return execute([BIN / "yoke", *map(str, args)], timeout=200)


def json_of(*args):
    result = yoke(*args, "--json")
    assert (result.exit_code, result.stderr) == (0, "")
    return json.loads(result.stdout)


def refusal(*args):
    result = yoke(*args)
    assert (result.exit_code, result.stdout) == (2, b"")
    return result.stderr
