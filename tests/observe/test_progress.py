"""Progress on a terminal and in a log."""

import re

import pytest
from launch import BIN, MPIRUN, execute
from screen import SCENARIOS, on_terminal
from started import YOKE_RUN

ITEMS = 1_000_000
CHECKSUM = f"checksum {(ITEMS - 1) * ITEMS * (2 * ITEMS - 1) // 6}"
BENCH = [BIN / "yoke", "bench", SCENARIOS / "mixed.toml", f"--yoke-set=workload.items={ITEMS}"]
TITLE = re.compile(r"Bench \(emulated\) +[━·#.]+ +(\d+)%  .* items/s  .* left")
COLOUR = re.compile(rb"\x1b\[[\d;]*m")
LAUNCHERS = {
    "alone": [],
    "mpirun": [*MPIRUN, "-np", "3"],
    "yoke run": [*YOKE_RUN, "-np", "3", "--"],
}


def blocks(seen):
    return [frame for frame in seen.frames if frame and TITLE.fullmatch(frame[0])]


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_terminal_shows_a_rising_bar_and_every_device_and_then_only_the_result(launcher):
    seen = on_terminal([*LAUNCHERS[launcher], *BENCH], columns=300)  # so that no line wraps
    percents = [int(TITLE.fullmatch(block[0])[1]) for block in blocks(seen)]
    assert seen.exit_code == 0
    assert len(percents) > 1 and percents[0] < percents[-1]
    names = [[line.split()[0] for line in block[1:]] for block in blocks(seen)]
    assert ["v100", "p100", "k80-a", "k80-b"] in names
    assert [line for line in seen.frames[-1] if not line.startswith("yoke: ")] == [CHECKSUM]
    assert COLOUR.search(seen.raw)


def test_no_color_and_a_plain_locale_are_respected():
    seen = on_terminal(BENCH, {"NO_COLOR": "1", "LC_ALL": "C"})
    assert blocks(seen)
    assert not COLOUR.search(seen.raw)
    assert seen.raw.isascii()


def test_many_devices_get_a_line_for_each_node():
    many = "--yoke-set=emulate=[{name='gpu',speed=2e4,count=40}]"
    seen = on_terminal([*BENCH, many])
    assert {len(block) for block in blocks(seen)} == {2}


def test_a_name_cannot_drive_the_terminal():
    hostile = r'--yoke-set=emulate=[{name="a\u001b[2Jb",speed=5e5}, {name="c\nd",speed=5e5}]'
    seen = on_terminal([*BENCH, hostile])
    assert b"\x1b[2J" not in seen.raw
    assert [line.split()[0] for line in blocks(seen)[-1][1:]] == [r"a\x1b[2Jb", r"c\x0ad"]


def test_quiet_prints_only_the_result():
    assert on_terminal([*BENCH, "--yoke-set=log.level=quiet"]).raw == f"{CHECKSUM}\r\n".encode()


def test_a_dumb_terminal_gets_no_escapes():
    assert b"\x1b" not in on_terminal(BENCH, {"TERM": "dumb"}).raw


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_log_gets_plain_lines(launcher):
    command = [*LAUNCHERS[launcher], *BENCH, "--yoke-set=log.progress_seconds=0.2"]
    result = execute(command, {"TERM": "xterm"})
    assert result.stdout.decode() == CHECKSUM + "\n"
    assert "\x1b" not in result.stderr and "\r" not in result.stderr
    assert re.search(r"^yoke: Bench: \d+% of 1.00M items, .*/s, .* left$", result.stderr, re.M)


def test_a_loop_shows_its_pass():
    settings = ["log.progress_seconds=0.1", "workload.iterations=2"]
    result = execute([*BENCH, *(f"--yoke-set={setting}" for setting in settings)])
    names = re.findall(r"^yoke: (.*): \d+% of ", result.stderr, re.M)
    assert list(dict.fromkeys(names)) == ["Bench", "Bench, pass 2"]


def test_progress_can_be_off_while_the_summary_stays():
    seen = on_terminal([*BENCH, "--yoke-set=log.progress=off"])
    assert b"\x1b" not in seen.raw
    assert b"efficiency" in seen.raw
