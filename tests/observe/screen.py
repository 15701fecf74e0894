"""Runs a command on a pseudo-terminal, and shows what a terminal would."""

import contextlib
import os
import pty
import subprocess
import termios
from dataclasses import dataclass

import pyte
from launch import ROOT

SCENARIOS = ROOT / "benchmarks/scenarios"


@dataclass
class Seen:
    exit_code: int
    raw: bytes
    #: The screen's lines, whenever the output paused.
    frames: list


def on_terminal(command, env=None, rows=24, columns=100):
    screen = pyte.Screen(columns, rows)
    stream = pyte.ByteStream(screen)
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (rows, columns))
    usual = {"TERM": "xterm", "LC_ALL": "C.UTF-8", "NO_COLOR": "", "XDG_CACHE_HOME": os.devnull}
    process = subprocess.Popen(
        ["timeout", "--foreground", "60", *command],
        env={**os.environ, "YOKE_CONFIG": "", **usual, **(env or {})},
        stdin=subprocess.DEVNULL,
        stdout=theirs,
        stderr=theirs,
        start_new_session=True,
    )
    os.close(theirs)
    raw, frames = b"", []
    with contextlib.suppress(OSError):  # Linux ends a terminal's output with EIO.
        while chunk := os.read(ours, 1 << 16):
            raw += chunk
            stream.feed(chunk)
            frames.append([line.rstrip() for line in screen.display if line.strip()])
    os.close(ours)
    return Seen(process.wait(), raw, frames)
