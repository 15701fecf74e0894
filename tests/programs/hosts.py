"""Several hosts on one machine: network namespaces on a bridge, each with its own host name."""

import itertools
import os
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass

import pytest

LINK = "eth0"
SERIAL_NUMBERS = itertools.count()


def ip(*args):
    return subprocess.run(["ip", *args], capture_output=True, text=True, check=True, timeout=30)


@dataclass
class Hosts:
    names: list
    agent: str
    switch: str

    def launcher(self, slots, command=None):
        """mpirun, or that command, on the first host, with `slots[i]` ranks on host i."""
        hosts = ",".join(f"{name}:{n}" for name, n in zip(self.names, slots, strict=True))
        return [
            *(self.agent, "--direct", self.names[0]),
            *(command or [os.environ.get("YOKE_MPIRUN", "mpirun")]),
            *("--allow-run-as-root", "--oversubscribe", "--host", hosts, "-np", str(sum(slots))),
            *("--mca", "plm_rsh_agent", self.agent, "--mca", "plm_rsh_no_tree_spawn", "1"),
            *("--mca", "btl_tcp_if_include", LINK, "--mca", "oob_tcp_if_include", LINK),
        ]

    def set_link(self, index, state):
        ip("-n", self.switch, "link", "set", f"port{index}", state)

    def received_bytes(self, name):
        """As the kernel counts them."""
        path = f"/sys/class/net/{LINK}/statistics/rx_bytes"
        return int(ip("netns", "exec", name, "cat", path).stdout)


AGENT = """#!/bin/sh
# Stands for ssh. With --direct the rest is a command; without, it is a line for a shell.
if [ "$1" = --direct ]; then host=$2; shift 2; else host=$1; shift; set -- sh -c "$*"; fi
exec ip netns exec "$host" unshare --uts sh -c 'hostname "$0" && exec "$@"' "$host" "$@"
"""


@contextmanager
def namespace_hosts(folder, count):
    if not shutil.which("ip"):
        pytest.skip("the ip command, of iproute2, is missing")
    prefix = f"yoke{os.getpid()}s{next(SERIAL_NUMBERS)}"
    switch, *names = [f"{prefix}n{i}" for i in range(count + 1)]
    made = []
    try:
        try:
            for name in [switch, *names]:
                ip("netns", "add", name)
                made.append(name)
            ip("-n", switch, "link", "add", "bridge0", "type", "bridge")
            ip("-n", switch, "link", "set", "bridge0", "up")
            for i, name in enumerate(names):
                peer = ("peer", "name", LINK, "netns", name)
                ip("-n", switch, "link", "add", f"port{i}", "type", "veth", *peer)
                ip("-n", switch, "link", "set", f"port{i}", "master", "bridge0", "up")
                ip("-n", name, "address", "add", f"10.77.0.{i + 1}/24", "dev", LINK)
                ip("-n", name, "link", "set", LINK, "up")
                ip("-n", name, "link", "set", "lo", "up")
            ip("netns", "exec", switch, "unshare", "--uts", "true")
        except subprocess.CalledProcessError as error:
            pytest.skip(f"this user cannot make network namespaces: {error.stderr.strip()}")
        agent = folder / "enter-host"
        agent.write_text(AGENT)
        agent.chmod(0o755)
        yield Hosts(names, str(agent), switch)
    finally:
        for name in made:
            ip("netns", "delete", name)
