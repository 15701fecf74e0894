"""Watches the memory that a run's ranks hold."""

import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import harness

POLL_SECONDS = 0.002


def held_mib(pid: int, name: str) -> float:
    """RssAnon plus RssShmem; 0 for a process that has ended or is not a `name`."""
    try:
        status = Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return 0
    if not status.startswith(f"Name:\t{name}\n"):
        return 0
    return sum(map(int, re.findall(r"Rss(?:Anon|Shmem):\s*(\d+)", status))) / 1024


def peaks_mib(command: harness.Command, name: str, output: Path) -> list[float]:
    """For each rank, in the order in which they started."""
    peaks: dict[int, float] = {}
    with ThreadPoolExecutor() as pool:
        running = pool.submit(harness.time_process, command, output)
        while not running.done():
            for pid in harness.descendants(os.getpid()):
                peaks[pid] = max(peaks.get(pid, 0), held_mib(pid, name))
            time.sleep(POLL_SECONDS)
        running.result()
    return [peak for _, peak in sorted(peaks.items()) if peak > 0]
