"""Runs a Python function over a dataset on unequal GPUs and CPUs, each at its own pace."""

from yoke._child import Device
from yoke._cluster import Cluster, FailedItem
from yoke._core import Error, InputError
from yoke._csv import csv
from yoke._dataset import Dataset
from yoke._jsonl import jsonl
from yoke._main import main
from yoke._sources import files, lines, npy, parquet, range, table

__all__ = [
    "Cluster",
    "Dataset",
    "Device",
    "Error",
    "FailedItem",
    "InputError",
    "csv",
    "files",
    "jsonl",
    "lines",
    "main",
    "npy",
    "parquet",
    "range",
    "table",
]
