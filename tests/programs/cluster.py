"""scripts/test-cluster, for tests: a real Slurm, and a real sshd on each of n1 to n7."""

import os
import subprocess
from dataclasses import dataclass

import pytest
from launch import ROOT, execute

CANNOT_START = 77
at_length = pytest.mark.skipif(
    not os.environ.get("YOKE_AT_LENGTH"), reason="it is slow, so scripts/check-clusters runs it"
)


@dataclass
class Cluster:
    first_process: int

    def on_head(self, command, folder):
        """A command line that runs `command` on the host `head`, in that folder."""
        spaces = ["--mount", "--net", "--uts", "--pid", f"--wdns={folder}"]
        as_root = ["OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1"]
        enter = ["nsenter", "--target", self.first_process, *spaces, "env", *as_root]
        return [str(word) for word in (*enter, *command)]

    def run(self, *command, folder="/", **options):
        return execute(self.on_head(command, folder), **options)

    def output(self, *command, folder="/"):
        result = self.run(*command, folder=folder)
        assert result.exit_code == 0, result
        return result.stdout.decode().strip()

    def kill_on(self, node, *names):
        """Kills the node's processes that have one of those names."""
        script = """for id in $(ip netns pids "$0"); do
            case " $* " in *" $(cat /proc/$id/comm) "*) kill -9 $id ;; esac
        done; true"""
        self.output("sh", "-c", script, node, *names)

    def set_reachable(self, node, is_reachable):
        """ssh from the head to a node that is cut off fails at once."""
        address = f"10.77.0.{node[1:]}"
        self.output("ip", "link", "set", f"to-{node}", "up" if is_reachable else "down")
        self.output("ip", "route", "del" if is_reachable else "add", "unreachable", address)


def real_cluster():
    """The body of a fixture."""
    # The cluster ends with its stdin, and so with this process.
    command = [ROOT / "scripts/test-cluster", "sh", "-c", "echo ready; exec cat"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:
        if not process.stdout.readline():
            _, cause = process.communicate(timeout=60)
            if process.returncode == CANNOT_START:
                pytest.skip(cause.strip())
            pytest.fail(cause)
        yield Cluster(int(execute(["pgrep", "--parent", str(process.pid)]).stdout))
