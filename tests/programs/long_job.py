"""`yoke bench` on emulated devices, as a job that a test can strike in mid-run."""

import json

from launch import BIN
from started import wait_until

ITEMS, PASSES = 100, 400
CHECKSUM = b"checksum %d\n" % (PASSES * sum(i * i for i in range(ITEMS)))


class LongJob:
    """It takes two minutes, but an attempt that starts after release() ends at once."""

    def __init__(self, folder):
        self.folder = folder
        self.scenario = folder / "scenario.toml"
        self.set_speed(50)
        self.command = [BIN / "yoke", "bench", self.scenario, f"--yoke-report={folder / 'report'}"]

    def set_speed(self, speed):
        """Of each of seven devices, which are spread over the ranks."""
        self.scenario.write_text(
            f"workload = {{items = {ITEMS}, iterations = {PASSES}}}\n"
            f"checkpoint = {{dir = '{self.folder / 'saved'}', every_seconds = 0.3}}\n"
            f"emulate = [{{speed = {speed}, count = 7}}]\n"
            "faults.rank_timeout_seconds = 3\n"
        )

    def release(self):
        self.set_speed(1e6)

    def await_checkpoint(self):
        """Waits for two more, the second of which has work that was done since this call."""

        def newest():
            return max(self.folder.glob("*/*.manifest"), default=self.folder)

        def await_another(before):
            wait_until(lambda: newest() not in (before, self.folder))

        for _ in range(2):
            await_another(newest())

    def report(self):
        """Of the last attempt."""
        return json.loads((self.folder / "report").read_text())

    def hosts(self):
        """Of the last attempt's ranks, in their order."""
        by_rank = {device["rank"]: device["host"] for device in self.report()["timeline"]}
        return [by_rank[rank] for rank in sorted(by_rank)]

    def resumed_items(self):
        return sum(job.get("resumed_items", 0) for job in self.report()["jobs"])

    def check_resumed(self, result):
        assert (result.exit_code, result.stdout) == (0, CHECKSUM), result.stderr
        assert self.resumed_items() > 0
