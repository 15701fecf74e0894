"""Two hosts on one machine: network namespaces that share a link of any speed. Needs root."""

import os
import shlex
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import harness

AGENT = """#!/bin/sh
# Stands for ssh. The second host gets an empty folder in place of the hidden one.
host=$1
shift
exec ip netns exec "$host" unshare --uts --mount sh -c \\
  'hostname "$0" && mount -t tmpfs none "$1" && exec sh -c "$2"' "$host" {hidden} "$*"
"""


@dataclass(frozen=True)
class TwoHosts:
    first: str
    second: str
    agent: Path

    def set_rate(self, megabits: int) -> None:
        """From the first to the second."""
        limit = [
            "rate",
            f"{megabits}mbit",
            "burst",
            f"{max(megabits // 4, 64)}kb",
            "latency",
            "200ms",
        ]
        harness.run(
            ["tc", "-n", self.first, "qdisc", "replace", "dev", "eth0", "root", "tbf", *limit]
        )

    def mpirun(self, command: harness.Command, cores: list[int]) -> harness.Command:
        """One rank on each host, and each on one of `cores`."""
        options = {
            "plm_rsh_agent": str(self.agent),
            "btl_tcp_if_include": "eth0",
            "oob_tcp_if_include": "eth0",
        }
        return [
            *(
                "ip",
                "netns",
                "exec",
                self.first,
                "mpirun",
                "--allow-run-as-root",
                "--bind-to",
                "none",
            ),
            *(word for option in options.items() for word in ("--mca", *option)),
            *("--host", "localhost", "-np", "1", "taskset", "-c", str(cores[0]), *command, ":"),
            *("--host", self.second, "-np", "1", "taskset", "-c", str(cores[1]), *command),
        ]


@contextmanager
def two_hosts(folder: Path, hidden: Path) -> Iterator[TwoHosts]:
    """Only the first sees the files in `hidden`."""
    names = [f"yoke{os.getpid()}{side}" for side in ("first", "second")]
    agent = folder / "enter-host"
    agent.write_text(AGENT.format(hidden=shlex.quote(str(hidden))))
    agent.chmod(0o755)
    with ExitStack() as made:
        for name in names:
            harness.run(["ip", "netns", "add", name])
            made.callback(harness.run, ["ip", "netns", "delete", name])
        peer = ["peer", "name", "eth0", "netns", names[1]]
        harness.run(["ip", "-n", names[0], "link", "add", "eth0", "type", "veth", *peer])
        for number, name in enumerate(names, 1):
            harness.run(["ip", "-n", name, "address", "add", f"10.78.0.{number}/24", "dev", "eth0"])
            for link in ("eth0", "lo"):
                harness.run(["ip", "-n", name, "link", "set", link, "up"])
        yield TwoHosts(names[0], names[1], agent)
